//! One place that tells many sidecars their policy, and when to halt.
//!
//! A [`ControlPlane`] signs what it says as a bundle. A [`Follower`] beside each kernel verifies
//! it, keeps it for an outage, and never goes back to an earlier one.

mod bundle;
mod decision;
mod follower;
mod orders;
mod plane;
mod routes;
mod taint;

pub use bundle::Rules;
pub use follower::{Follower, Leader};
pub use plane::{ControlPlane, Publisher};
