#![doc = include_str!("../README.md")]

mod chain;
mod diagnostic;
mod document;
mod entitlement;
mod index;
mod matcher;
mod policy;
mod preset;
mod read;
mod rules;
mod sequence;
mod spelling;
pub mod yaml;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use document::Document;
pub use policy::Policy;
pub use preset::Preset;
