//! The text files beneath a path whose content a run may be shown.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rustix::fs::OFlags;
use writgate_core::internal::Masked;
use writgate_core::{Access, Decided, Labels};

use super::encoding::Encoding;
use super::failure::Failure;
use super::glob::Filter;
use super::hard_links::HardLinks;
use super::locate::{Located, Workspace};
use super::mask::Masker;
use super::read::all_bytes;
use super::screen::Screen;
use super::tree::{Entry, Next, Tree};
use super::write::is_draft;

/// Finds them, leaving out links, and denied and secret files.
pub(crate) struct Texts<'a> {
    workspace: &'a Workspace,
    located: &'a Located,
    screen: &'a Screen,
    /// How many files and folders were left out that the caller may know of.
    pub(super) withheld: usize,
}

/// A file that may be shown, and has not been opened yet.
pub(crate) struct Text<'a> {
    entry: &'a Entry<'a>,
    masker: &'a Masker,
    /// What showing it would bring to the run.
    pub(crate) labels: Labels,
}

/// Takes each file, and says whether it wants more.
type Reader<'a> = dyn FnMut(&Text<'_>) -> Result<bool, Failure> + 'a;

impl<'a> Texts<'a> {
    pub(crate) fn new(workspace: &'a Workspace, located: &'a Located, screen: &'a Screen) -> Self {
        Self { workspace, located, screen, withheld: 0 }
    }

    /// Gives `reader` every file, and says whether that was cut short.
    #[cfg(feature = "retrieval")]
    pub(crate) fn all(mut self, reader: &mut Reader<'_>) -> Result<bool, Failure> {
        self.picked(&Filter::default(), reader)
    }

    pub(super) fn picked(
        &mut self,
        filter: &Filter,
        reader: &mut Reader<'_>,
    ) -> Result<bool, Failure> {
        let Self { workspace, located, screen, .. } = *self;
        screen.check_open()?;
        let mut links = HardLinks::of_many(workspace, &located.target.folder);
        let mut visit = |entry: &Entry<'_>| {
            let mut finding = screen.beneath(located, entry.relative, Access::Read);
            if finding.decided == Decided::Deny {
                return Ok(Next::Skip);
            }
            let real = entry.folder.name.join(entry.name);
            // A folder with a secret's name may hold files that are none, as a `.env` of Python's.
            let open = screen.passes(&finding) && (entry.node.is_folder() || !finding.secret);
            let Some(more) = open.then(|| links.clear(screen, &real, entry.node).ok()).flatten()
            else {
                self.withheld += 1;
                return Ok(Next::Skip);
            };
            finding.labels.join(&more);
            let text = Text { entry, masker: &workspace.masker, labels: finding.labels };
            Ok(if entry.node.is_folder() || reader(&text)? { Next::Enter } else { Next::Stop })
        };
        if located.target.found.is_some() {
            let (folder, name) = located.entry()?;
            let node = &folder.look(name)?;
            Failure::unless_regular(node.kind())?;
            return Ok(visit(&Entry { folder, name, node, relative: "", depth: 0 })? == Next::Stop);
        }
        let tree = Tree::visit(&located.target.folder, &mut |entry| {
            let file =
                entry.node.is_file() && !is_draft(entry.name) && filter.includes(entry.relative);
            let wanted = file || entry.node.is_folder() && !entry.is_history();
            if wanted && !filter.excludes(entry.relative) { visit(entry) } else { Ok(Next::Skip) }
        })?;
        Ok(tree.cut_short)
    }
}

impl Text<'_> {
    /// Its path from where the search began. It is empty if that was the file itself.
    pub(crate) fn relative(&self) -> &str {
        self.entry.relative
    }

    #[cfg(feature = "retrieval")]
    pub(crate) fn stat(&self) -> &rustix::fs::Stat {
        &self.entry.node.stat
    }

    /// Its content with the secrets masked, or `None` if it is not text.
    #[cfg(feature = "retrieval")]
    pub(crate) fn masked(&self) -> Result<Option<String>, Failure> {
        self.look(|_, masked| masked.shown.to_string())
    }

    /// Shows `look` the text and its masked form, unless it is not text.
    pub(super) fn look<T>(
        &self,
        look: impl FnOnce(&str, &Masked<'_>) -> T,
    ) -> Result<Option<T>, Failure> {
        let Entry { folder, name, node, .. } = self.entry;
        let file = folder.open_file(name, node, OFlags::RDONLY)?;
        if begins_as_binary(&file)? {
            return Ok(None);
        }
        let bytes = all_bytes(&file, node.size())?;
        // Older text is most often Latin-1, and in any other such encoding its ASCII is still found.
        let text = Encoding::for_file(None, &bytes).decode(&bytes).unwrap_or_else(|_| {
            encoding_rs::WINDOWS_1252.decode_without_bom_handling(&bytes).0.into_owned()
        });
        if text.contains('\0') || self.masker.check_reading(&bytes, &text).is_err() {
            return Ok(None);
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        Ok(Some(look(text, &self.masker.mask(text))))
    }
}

fn begins_as_binary(file: &File) -> Result<bool, Failure> {
    let mut start = [0; 4096];
    let length = file.read_at(&mut start, 0)?;
    let start = start.get(..length).unwrap_or_default();
    let is_utf8 = Encoding::for_file(None, start) == Encoding::UTF_8;
    Ok(is_utf8 && start.contains(&0) || start.starts_with(b"%PDF-"))
}
