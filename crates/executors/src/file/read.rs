use std::io::Read as _;

use async_trait::async_trait;
use base64::Engine;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use serde_json::{Value, json};
use writgate_core::{Call, Effect, Facts, Fault, Payload, Permit, Prepared, Refusal};

use super::FileDriver;
use super::encoding::{BASE64, Encoding};
use super::failure::Failure;
use super::locate::{Located, Workspace};
use crate::blocking::off_thread;

/// Up to this size, handing a read to another thread costs more than the read.
const QUICK_BYTES: usize = 128 << 10;

/// A prepared `file.read`.
pub(super) struct Read {
    located: Located,
    encoding: Encoding,
}

impl Read {
    pub(super) fn prepare(workspace: &Workspace, call: &Call) -> Result<Self, Refusal> {
        let located = workspace.locate(call.text("path")?, Effect::Read)?;
        let encoding = Encoding::of(call).map_err(|refusal| located.refuse(refusal))?;
        Ok(Self { located, encoding })
    }

    fn size(&self) -> usize {
        let node = self.located.target.found.iter().flatten().next();
        node.map_or(0, |node| node.stat.st_size.try_into().unwrap_or(usize::MAX))
    }

    fn bytes(&self) -> Result<Vec<u8>, Failure> {
        let target = &self.located.target;
        let (Some(found), Some(name)) = (&target.found, target.rest.last()) else {
            return Err(Failure::NotRegular(FileType::Directory));
        };
        let node = found.as_ref().map_err(|error| *error)?;
        Failure::unless_regular(node.kind())?;
        if self.located.is_spelt_as_folder() {
            return Err(Errno::NOTDIR.into());
        }
        if self.size() > FileDriver::MAX_BYTES {
            return Err(Failure::TooLarge);
        }
        let file = target.folder.open_file(name, node, OFlags::RDONLY)?;
        let mut bytes = Vec::with_capacity(self.size() + 1);
        file.take(FileDriver::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > FileDriver::MAX_BYTES { Err(Failure::TooLarge) } else { Ok(bytes) }
    }

    fn result(&self) -> Result<Value, Failure> {
        // Text stays text even if base64 is asked for, or asking would get round redaction.
        let (content, encoding) = match (String::from_utf8(self.bytes()?), self.encoding) {
            (Ok(text), Encoding::Utf8) => (text, None),
            (Ok(text), Encoding::Base64) => (text, Some("utf-8")),
            (Err(binary), Encoding::Base64) => (BASE64.encode(binary.as_bytes()), Some("base64")),
            (Err(_), Encoding::Utf8) => return Err(Failure::NotText),
        };
        let fields = [("path", json!(self.located.path)), ("content", content.into())];
        Ok(fields.into_iter().chain(encoding.map(|name| ("encoding", name.into()))).collect())
    }
}

#[async_trait]
impl Prepared for Read {
    fn facts(&self) -> &Facts {
        &self.located.facts
    }

    async fn execute(self: Box<Self>, _permit: Permit<'_>) -> Result<Payload, Fault> {
        // Files that the system makes up as they are read claim to be empty.
        let quick = (1..=QUICK_BYTES).contains(&self.size());
        let read = move || self.result().map_err(|why| why.fault("read", &self.located.path));
        if quick { read() } else { off_thread(read).await }.map(Payload::new)
    }
}
