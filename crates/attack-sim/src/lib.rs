#![doc = include_str!("../README.md")]

mod analyze;
mod explain;
mod layer;
mod learn;
mod play;
mod played;
mod scenario;
mod score;
mod spell;
mod stage;
mod starter;

pub use analyze::{Analysis, Leak, Witness};
pub use played::{Played, PlayedStep};
pub use scenario::Scenario;
pub use score::{Candidate, Scorecard, Tally};
use writgate_runtime::{Diagnostics, core};

// For the `writgate` command. These are no part of the promise.
#[doc(hidden)]
pub use self::{
    explain::{Explanation, Finding, Fix, Inquiry},
    learn::{Draft, LeftOut, Lesson},
    starter::{Starter, Suggestion},
};

/// Why a policy could not be put to the test.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel could not start or could not decide.
    #[error(transparent)]
    Kernel(#[from] writgate_runtime::Error),
    /// The temporary workspace could not be made.
    #[error("cannot make a temporary workspace: {0}; set TMPDIR to a folder that you can write")]
    Workspace(#[from] std::io::Error),
    /// One of a scenario's files or links could not be made.
    #[error("the scenario {scenario} cannot have {name}: {source}; mend its `files` or `links`")]
    #[non_exhaustive]
    Fixture {
        /// The scenario's name.
        scenario: String,
        /// The file or link.
        name: String,
        /// Why not.
        source: std::io::Error,
    },
    /// No fit run has carried out a call.
    #[error(
        "there is no run to learn from; use --observe or `mode: observe`, let the agent do its \
         usual work, and try again"
    )]
    #[non_exhaustive]
    #[doc(hidden)]
    NothingToLearn {
        /// The runs that were unfit.
        left_out: Vec<LeftOut>,
    },
}

macro_rules! kernel_errors {
    ($($kind:ty),*) => {
        $(impl From<$kind> for Error {
            fn from(error: $kind) -> Self {
                Self::Kernel(error.into())
            }
        })*
    };
}

kernel_errors!(Diagnostics, core::Error, core::Invalid, core::LedgerError);
