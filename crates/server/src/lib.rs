#![doc = include_str!("../README.md")]

mod ari;
pub mod control;
mod credentials;
mod error;
mod failure;
mod fields;
mod intake;
mod openapi;
mod origin;
mod principals;
mod route;
mod routes;
mod sidecar;
mod v1;

pub use credentials::Credentials;
pub use error::Error;
pub use intake::MAX_BODY;
pub use sidecar::Sidecar;
pub use v1::approvals::describe_held;
pub use v1::wire::describe_run;
