#![doc = include_str!("../README.md")]

mod builder;
mod drivers;
mod engines;
mod error;
mod frames;
mod home;
mod kernel;
mod policy;
mod registry;
mod replay;
mod run;
mod sinks;

pub use builder::Builder;
pub use error::Error;
pub use home::{Home, Keys};
pub use kernel::Kernel;
pub use policy::{LoadedPolicy, PolicyChoice};
pub use replay::{Divergence, Replay};
pub use run::Run;
/// The vocabulary and the traits.
pub use writgate_core as core;
pub use writgate_core::{Frame, Principal, Reply, Request};
pub use writgate_policy_engine::{Diagnostic, Diagnostics, Document, Policy, Preset, yaml};
