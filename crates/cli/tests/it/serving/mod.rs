//! The sidecar in production, and its console.
