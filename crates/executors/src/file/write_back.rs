//! A write of text that was read masked, which must not put a mask in the place of its secret.

use std::collections::BTreeSet;

use encoding_rs::WINDOWS_1252;
use rustix::fs::OFlags;
use serde_json::{Value, json};
use writgate_core::internal::Masked;
use writgate_core::{Access, Decided};

use super::encoding::Encoding;
use super::failure::Failure;
use super::hard_links::HardLinks;
use super::locate::{Located, Workspace};
use super::read::all_bytes;
use super::screen::Screen;
use super::write::write;

/// New content that has a mask in it, or the mark of a cut.
pub(super) struct WriteBack {
    text: String,
    encoding: Encoding,
}

impl WriteBack {
    /// `bytes`, which the caller gave in `asked`, unless they are plainly its own.
    pub(super) fn of(asked: Option<Encoding>, bytes: &[u8]) -> Option<Self> {
        let (text, encoding) = decode(asked, bytes)?;
        let is_marked = text.contains(Masked::OPENING) || cuts(&text).next().is_some();
        is_marked.then_some(Self { text, encoding })
    }

    /// Writes it, with the secrets of the file that it replaces back in their places.
    pub(super) fn write(
        &self,
        workspace: &Workspace,
        located: &Located,
        screen: &Screen,
        as_given: &[u8],
    ) -> Result<Value, Failure> {
        let old = readable(workspace, located, screen).unwrap_or_default();
        let was = decode(Some(self.encoding), &old).map(|(text, _)| text).unwrap_or_default();
        let quoted: BTreeSet<&str> = cuts(&was).map(|(_, mark)| mark).collect();
        if cuts(&self.text).any(|(at, mark)| old.len() > at && !quoted.contains(mark)) {
            return Err(Failure::because(
                "`content` shows where a read of this file was cut, so the rest would be lost; use \
                 file.edit",
            ));
        }
        let (mut bytes, mut counts) = (None, (0, self.text.matches(Masked::OPENING).count()));
        for (old, _) in [Some(self.encoding), None].into_iter().filter_map(|e| decode(e, &old)) {
            let restored = workspace.masker.restore(&old, &self.text)?;
            let Some(restored) = restored.filter(|one| !one.secrets.is_empty()) else { continue };
            let encoded = self.encoding.encode(&restored.text);
            let encoded = encoded.map_err(|cause| Failure::because(format!("a secret {cause}")))?;
            let places: Vec<_> = restored.secrets.into_iter().map(|(_, now)| now).collect();
            workspace.masker.check_hidden((&restored.text, self.encoding, &encoded), &places)?;
            (bytes, counts) = (Some(encoded), (places.len(), restored.left));
            break;
        }
        let bytes = bytes.as_deref().unwrap_or(as_given);
        write(located, bytes)?;
        Ok(json!({
            "path": located.path,
            "bytesWritten": bytes.len(),
            "masksRestored": counts.0,
            "masksLeft": counts.1,
        }))
    }
}

/// The present content, if the caller could have read it. Of any other it must learn nothing.
fn readable(workspace: &Workspace, located: &Located, screen: &Screen) -> Option<Vec<u8>> {
    if screen.plain(located.fact("", Access::Read), &located.path).decided == Decided::Deny {
        return None;
    }
    let (folder, name) = located.entry().ok()?;
    let node = folder.look(name).ok().filter(|node| node.is_file())?;
    HardLinks::of_one(workspace, folder).clear(screen, &located.target.real_name(), &node).ok()?;
    all_bytes(&folder.open_file(name, &node, OFlags::RDONLY).ok()?, node.size()).ok()
}

/// `bytes` as a read in `asked` takes them. What is not UTF-8 is most often Latin-1.
fn decode(asked: Option<Encoding>, bytes: &[u8]) -> Option<(String, Encoding)> {
    let likely = Encoding::for_file(asked.filter(|asked| *asked != Encoding::Base64), bytes);
    let older = Encoding::Text { charset: WINDOWS_1252, marked: false };
    let mut tried = [likely].into_iter().chain((likely == Encoding::UTF_8).then_some(older));
    tried.find_map(|encoding| Some((encoding.decode(bytes).ok()?, encoding)))
}

/// Each mark of a cut in `text`, with its place.
fn cuts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("… [cut: ").filter_map(|(at, opening)| {
        let count = text.get(at + opening.len()..)?;
        let rest = count.trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = rest.strip_prefix(" more characters]")?;
        Some((at, text.get(at..text.len() - rest.len())?))
    })
}
