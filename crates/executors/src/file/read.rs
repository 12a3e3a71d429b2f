use std::fs::File;
use std::io::{Cursor, Read as _};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use async_trait::async_trait;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use serde_json::Value;
use writgate_core::{Call, Effect, Facts, Fault, Payload, Permit, Prepared, Refusal};

use super::FileDriver;
use super::arguments::Arguments;
use super::encoding::Encoding;
use super::failure::Failure;
use super::hard_links::HardLinks;
use super::locate::{Located, Workspace};
use super::range::Range;
use super::screen::Screen;
use super::walk::Node;
use crate::blocking::off_thread;

/// Up to this size, handing a read to another thread costs more than the read.
const QUICK_BYTES: u64 = 128 << 10;

/// A prepared `file.read`.
pub(super) struct Read {
    workspace: Arc<Workspace>,
    located: Located,
    encoding: Option<Encoding>,
    range: Option<Range>,
    /// The call, if its file has other names to be judged.
    linked: Option<Call>,
}

impl Read {
    pub(super) fn prepare(workspace: &Arc<Workspace>, call: &Call) -> Result<Self, Refusal> {
        let located = workspace.locate(call.text("path")?, Effect::Read)?;
        let encoding = Encoding::of(call).map_err(|refusal| located.refuse(refusal))?;
        let range = Range::of(&mut Arguments::of(call, &[]));
        let range = range.map_err(|refusal| located.refuse(refusal))?;
        let linked = located.target.found.iter().flatten().any(HardLinks::has_several);
        let linked = linked.then(|| call.clone());
        Ok(Self { workspace: workspace.clone(), located, encoding, range, linked })
    }

    fn node(&self) -> Result<&Node, Failure> {
        let found = self.located.target.found.as_ref();
        Ok(found
            .ok_or(Failure::NotRegular(FileType::Directory))?
            .as_ref()
            .map_err(|error| *error)?)
    }

    fn result(&self) -> Result<Value, Failure> {
        let (target, node) = (&self.located.target, self.node()?);
        Failure::unless_regular(node.kind())?;
        let name = target.rest.last().filter(|_| !self.located.is_spelt_as_folder());
        let file = target.folder.open_file(name.ok_or(Errno::NOTDIR)?, node, OFlags::RDONLY)?;
        let (encoding, fields) = match self.range {
            Some(range) => self.part(&file, node.size(), range)?,
            None => self.whole(&all_bytes(&file, node.size())?)?,
        };
        let named = encoding != Encoding::UTF_8 || self.encoding == Some(Encoding::Base64);
        let path = [("path", self.located.path.as_str().into())];
        let encoding = named.then(|| ("encoding", encoding.name().into()));
        Ok(path.into_iter().chain(fields).chain(encoding).collect())
    }

    fn whole(&self, bytes: &[u8]) -> Result<(Encoding, Fields), Failure> {
        let masker = &self.workspace.masker;
        let has_secret = |text| !masker.mask(text).cuts.is_empty();
        let encoding = match Encoding::for_file(self.encoding, bytes) {
            // Text with a secret stays text even if base64 is asked for, so that it is masked.
            Encoding::Base64 if str::from_utf8(bytes).is_ok_and(has_secret) => Encoding::UTF_8,
            encoding => encoding,
        };
        let content = encoding.decode(bytes)?;
        masker.check_reading(bytes, if encoding == Encoding::Base64 { "" } else { &content })?;
        Ok((encoding, vec![("content", content.into())]))
    }

    fn part(&self, file: &File, size: u64, range: Range) -> Result<(Encoding, Fields), Failure> {
        let (masker, mut start) = (&self.workspace.masker, [0; 3]);
        let length = file.read_at(&mut start, 0)?;
        let encoding = Encoding::for_file(self.encoding, start.get(..length).unwrap_or_default());
        if encoding == Encoding::Base64 || encoding == Encoding::UTF_8 {
            return Ok((encoding, range.read(file, size, encoding, masker)?));
        }
        let bytes = all_bytes(file, size)?;
        let text = encoding.decode(&bytes)?;
        masker.check_reading(&bytes, &text)?;
        Ok((encoding, range.read(Cursor::new(&text), text.len() as u64, Encoding::UTF_8, masker)?))
    }

    fn screened(&self, screen: &Screen) -> Result<Payload, Failure> {
        let target = &self.located.target;
        let mut links = HardLinks::of_one(&self.workspace, &target.folder);
        screen.show(&links.clear(screen, &target.real_name(), self.node()?)?);
        Ok(screen.payload(self.result()?))
    }
}

type Fields = Vec<(&'static str, Value)>;

/// All of `file`, which claims `size` bytes.
pub(super) fn all_bytes(file: &File, size: u64) -> Result<Vec<u8>, Failure> {
    let size = usize::try_from(size).ok().filter(|size| *size <= FileDriver::MAX_BYTES);
    let mut bytes = Vec::with_capacity(size.ok_or(Failure::TooLarge)? + 1);
    file.take(FileDriver::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > FileDriver::MAX_BYTES { Err(Failure::TooLarge) } else { Ok(bytes) }
}

#[async_trait]
impl Prepared for Read {
    fn facts(&self) -> &Facts {
        &self.located.facts
    }

    async fn execute(mut self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        let linked = match self.linked.take() {
            Some(call) => Some((permit.sieve().await?, call)),
            None => None,
        };
        // Files that the system makes up as they are read claim to be empty.
        let small = self.node().is_ok_and(|node| (1..=QUICK_BYTES).contains(&node.size()));
        let quick = small && linked.is_none();
        let read = move || {
            match linked {
                Some((sieve, call)) => self.screened(&Screen::new(sieve, call, &self.located)),
                None => self.result().map(Payload::new),
            }
            .map_err(|why| why.fault("read", &self.located.path))
        };
        if quick { read() } else { off_thread(read).await }
    }
}
