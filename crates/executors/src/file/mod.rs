//! Files, held by descriptor from the decision to the effect.

mod arguments;
mod delete;
mod edit;
mod encoding;
mod failure;
mod glob;
mod hard_links;
mod job;
mod list;
mod locate;
mod mask;
mod places;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unix.rs")]
mod platform;
mod range;
mod read;
mod rename;
mod screen;
mod search;
mod texts;
mod tree;
mod walk;
mod write;
mod write_back;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use writgate_core::{Call, Capability, Driver, Effect, Facts, Firewall, Places, Prepared, Refusal};

pub use self::places::{places, real_name};
#[cfg(feature = "retrieval")]
pub(crate) use self::{
    arguments::Arguments, failure::Failure, job::Job, locate::Located, screen::Screen, texts::Texts,
};
use self::{locate::Workspace, mask::Masker, read::Read};
use crate::offer;

/// Reads, writes, edits, lists, searches, moves and deletes files.
///
/// It prepares any path, inside the root or not. Where a call may go is the policy's to say.
#[derive(Debug)]
pub struct FileDriver {
    pub(crate) workspace: Arc<Workspace>,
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
            ("file.edit", Effect::Modify, "Replace text in a file"),
            ("file.list", Effect::Read, "List a folder"),
            ("file.search", Effect::Read, "Find text in files"),
            ("file.move", Effect::Modify, "Move or rename a file or folder"),
            ("file.delete", Effect::Delete, "Delete a file or folder"),
        ]);
        Ok(Self { workspace: Workspace::open(places)?.into(), capabilities })
    }

    /// Masks a file with `firewall` before a part of it is cut out, searched or edited. Give it the
    /// gate's own: without it, a caller can fetch a secret in pieces too small to be recognised.
    #[must_use]
    pub fn with_firewall(mut self, firewall: Arc<dyn Firewall>) -> Self {
        Arc::make_mut(&mut self.workspace).masker = Masker::new(firewall);
        self
    }

    /// Also looks in `paths`, the kernel's own files, for the other names of a hard link.
    #[must_use]
    pub fn with_protected(mut self, paths: &[PathBuf]) -> Self {
        Arc::make_mut(&mut self.workspace).protected.extend_from_slice(paths);
        self
    }
}

#[async_trait]
impl Driver for FileDriver {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let prepare = match call.capability().as_str() {
            "file.read" => return Ok(Box::new(Read::prepare(&self.workspace, call)?)),
            "file.write" => write::prepare,
            "file.edit" => edit::prepare,
            "file.list" => list::prepare,
            "file.search" => search::prepare,
            "file.move" => rename::prepare,
            "file.delete" => delete::prepare,
            _ => return Err(offer::not_offered(call)),
        };
        Ok(Box::new(prepare(&self.workspace, call)?))
    }

    async fn facts(&self, call: &Call) -> Result<Facts, Refusal> {
        // A host that writes the file itself may have options of its own, such as `append`.
        if call.capability().as_str() == "file.write" {
            return write::locate(&self.workspace, call).map(|(located, _)| located.facts);
        }
        self.prepare(call).await.map(|prepared| prepared.facts().clone())
    }
}
