//! Systems with no sandbox.

use crate::{Check, Child, Command, Error, Finding, Mechanism, Profile};

pub(crate) fn spawn(_: &Command, _: &Profile) -> Result<Child, Error> {
    Err(Error::Unsupported)
}

pub(crate) fn probe() -> Vec<Check> {
    let finding = Finding::Missing {
        reason: Error::Unsupported.to_string(),
        fix: "run on Linux, for example in a virtual machine".into(),
    };
    vec![Check { mechanism: Mechanism::Namespaces, finding }]
}
