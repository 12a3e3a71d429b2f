#![doc = include_str!("../README.md")]

mod child;
mod command;
mod error;
mod output;
mod profile;
mod support;
mod unsandboxed;

// The seccomp filter knows the system calls of these two architectures.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;

pub use child::{Child, Exit, Handle, Signal};
pub use command::{Command, Stdio};
pub use error::{Error, Step};
pub use output::Output;
pub use profile::{Limits, Profile};
pub use support::{Check, Finding, Mechanism, Support, support};
