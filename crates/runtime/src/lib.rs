#![doc = include_str!("../README.md")]

mod approvals;
#[doc(hidden)]
pub mod bounded;
mod builder;
mod drivers;
mod engines;
mod error;
mod frames;
mod function;
mod home;
mod kernel;
mod orders;
mod pipeline;
mod policy;
mod registry;
mod replay;
mod run;
pub mod sinks;
mod spellings;
mod standing;

pub use builder::Builder;
pub use error::Error;
pub use frames::weaver;
pub use function::Function;
pub use home::{Home, Keys};
pub use kernel::Kernel;
pub use policy::{LoadedPolicy, PolicyChoice};
pub use replay::{Divergence, Replay};
pub use run::Run;
/// The vocabulary and the traits.
pub use writgate_core as core;
pub use writgate_core::{Capability, Frame, Mode, Page, Principal, Reply, Request};
/// Loading and explaining policies.
pub use writgate_policy_engine as policy_engine;
#[doc(hidden)]
pub use writgate_policy_engine::yaml;
pub use writgate_policy_engine::{Diagnostic, Diagnostics, Document, Policy, Preset};
