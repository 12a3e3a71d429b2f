//! The firewall that a policy asks for, and its handles.

use std::sync::Arc;

use writgate_core::Firewall;
use writgate_policy_engine::{Diagnostics, Policy};

pub(crate) fn firewall(_: &Policy) -> Result<Arc<dyn Firewall>, crate::Error> {
    Ok(Arc::new(writgate_firewall::ContextFirewall::new()))
}

pub(crate) fn check(_: &Policy) -> Result<(), Diagnostics> {
    Ok(())
}
