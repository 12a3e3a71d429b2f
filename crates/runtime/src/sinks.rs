//! Copies of committed records, for sinks that may fail or stall.

mod backlog;
mod courier;
mod feed;
#[cfg(feature = "otel")]
mod otlp;
mod redacting;
mod settings;
mod tee;

#[cfg(feature = "otel")]
pub use otlp::OtlpSink;
pub use redacting::RedactingSink;
pub(crate) use settings::{check, files, from_policy};
pub(crate) use tee::Tee;

/// The error by which a sink says that it will never take these records. After any other, they
/// are offered again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Rejected(pub String);
