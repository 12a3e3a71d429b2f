#![doc = include_str!("../README.md")]

mod budget;
mod bytes;
mod detector;
mod error;
mod find;
mod firewall;
mod judge;
mod mask;
mod scanner;
mod sieve;
mod walk;
mod words;

pub use budget::Budget;
pub use detector::Detector;
pub use error::Error;
pub use firewall::ContextFirewall;
