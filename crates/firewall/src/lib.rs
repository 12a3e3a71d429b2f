#![doc = include_str!("../README.md")]

mod allowed;
mod budget;
mod bytes;
mod checksum;
mod detector;
mod error;
mod find;
mod firewall;
mod judge;
mod mask;
mod page;
mod plain;
mod scanner;
mod shape;
mod sieve;
mod stream;
mod summary;
mod table;
mod treatment;
mod walk;
mod words;

pub use budget::Budget;
pub use checksum::Checksum;
pub use detector::Detector;
pub use error::Error;
pub use firewall::ContextFirewall;
pub use stream::Stream;
pub use treatment::Treatment;
