//! Labels, tool declarations and argument provenance for Writgate.
