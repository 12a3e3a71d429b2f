//! The policy author's tools, on the real kernel.
#![expect(clippy::unwrap_used, reason = "tests may unwrap")]

mod analyze;
mod explain;
mod learn;
mod presets;
mod scenarios;
mod schema;
mod shadows;
mod starter;

use writgate_runtime::PolicyChoice;

fn policy(yaml: &str) -> PolicyChoice {
    PolicyChoice::Text(yaml.into())
}
