//! Replicas and the control plane.
