//! Files, held by descriptor from the decision to the effect.

mod encoding;
mod failure;
mod locate;
mod places;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unix.rs")]
mod platform;
mod read;
mod walk;
mod write;

use std::io;

use async_trait::async_trait;
use writgate_core::{Call, Capability, Driver, Effect, Places, Prepared, Refusal};

pub use self::places::places;
use self::{locate::Workspace, read::Read, write::Write};
use crate::offer;

/// Reads and writes files: `file.read` and `file.write`.
///
/// It prepares any path, inside the root or not. Where a call may go is the policy's to say.
#[derive(Debug)]
pub struct FileDriver {
    workspace: Workspace,
    capabilities: Vec<Capability>,
}

impl FileDriver {
    /// The most bytes that one call reads or writes.
    pub const MAX_BYTES: usize = 32 << 20;

    /// Opens the root of `places`, from which every relative path then resolves.
    pub fn new(places: Places) -> io::Result<Self> {
        let capabilities = offer::capabilities(&[
            ("file.read", Effect::Read, "Read a file"),
            ("file.write", Effect::Modify, "Create or replace a file"),
        ]);
        Ok(Self { workspace: Workspace::open(places)?, capabilities })
    }
}

#[async_trait]
impl Driver for FileDriver {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        match call.capability().as_str() {
            "file.read" => Ok(Box::new(Read::prepare(&self.workspace, call)?)),
            "file.write" => Ok(Box::new(Write::prepare(&self.workspace, call)?)),
            _ => Err(offer::not_offered(call)),
        }
    }
}
