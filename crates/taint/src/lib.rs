//! Labels, tool declarations and argument provenance.

mod paths;
mod scan;
mod tracker;

pub use tracker::TaintTracker;
