#![doc = include_str!("../README.md")]

mod app;
mod ari;
mod attendance;
mod body;
mod console;
mod control;
mod credentials;
mod entries;
mod error;
mod failure;
mod fields;
mod intake;
mod metrics;
mod net;
mod openapi;
mod origin;
mod outbound;
mod principals;
mod probes;
mod readiness;
mod reload;
mod route;
mod routes;
mod sidecar;
mod throttle;
mod v1;
mod webhook;

pub use attendance::Approvers;
pub use credentials::Credentials;
pub use error::Error;
pub use net::{Listen, Tls};
pub use origin::Proxy;
pub use sidecar::{Options, Sidecar};
pub use throttle::Rate;
pub use webhook::Webhook;
use writgate_runtime::core::internal::lock;

/// What the `writgate` command needs. It is no promise: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::attendance::note_operator;
    pub use crate::control::{ControlPlane, Follower, Leader, Publisher, Rules};
    pub use crate::reload::Reloader;
    pub use crate::v1::approvals::describe_held;
    pub use crate::v1::wire::describe_run;
}
