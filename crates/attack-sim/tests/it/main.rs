//! The policy author's tools, on the real kernel.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests may panic")]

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
