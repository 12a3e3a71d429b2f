//! Writgate's HTTP sidecar.
