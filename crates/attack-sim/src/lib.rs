#![doc = include_str!("../README.md")]

mod play;
mod scenario;

pub use play::{Played, PlayedStep};
pub use scenario::Scenario;

/// Why a scenario could not be played.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel could not start or could not decide.
    #[error(transparent)]
    Kernel(#[from] writgate_runtime::Error),
    /// The temporary workspace could not be made.
    #[error("cannot make a temporary workspace: {0}")]
    Workspace(#[from] std::io::Error),
}
