//! Replaces text as the caller sees it, masks included, so that an edit tells no more than a read.

use std::ops::Range;
use std::sync::Arc;

use rustix::fs::OFlags;
use serde_json::json;
use writgate_core::internal::{Cut, Masked};
use writgate_core::{Access, Call, Effect, Fact, Payload, Refusal};

use super::FileDriver;
use super::arguments::Arguments;
use super::encoding::Encoding;
use super::failure::Failure;
use super::hard_links::HardLinks;
use super::job::Job;
use super::locate::{Located, Workspace};
use super::mask::{Masker, part};
use super::read::all_bytes;
use super::screen::Screen;
use super::write::rewrite;

const OLD: &[&str] = &["oldText", "old", "oldString", "oldStr", "find", "search"];
const NEW: &[&str] = &["newText", "new", "newString", "newStr", "replace", "replacement"];

struct Edit {
    old: String,
    new: String,
    all: bool,
    encoding: Option<Encoding>,
}

/// Prepares a `file.edit`.
pub(super) fn prepare(workspace: &Arc<Workspace>, call: &Call) -> Result<Job, Refusal> {
    let mut located = workspace.locate(call.text("path")?, Effect::Modify)?;
    add_reads(&mut located);
    let edit = Edit::of(call, &mut located).map_err(|refusal| located.refuse(refusal))?;
    let (workspace, call) = (workspace.clone(), call.clone());
    Ok(Job::sifting(located.facts.clone(), move |sieve| {
        let screen = Screen::new(sieve, call, &located);
        edit.apply(&workspace, &located, &screen).map_err(|why| why.fault("edit", &located.path))
    }))
}

/// Adds a read of each file that `located` writes.
pub(super) fn add_reads(located: &mut Located) {
    let mut reads: Vec<_> = located.facts.files().cloned().collect();
    reads.iter_mut().for_each(|file| file.access = Access::Read);
    located.facts.touches.extend(reads.into_iter().map(Fact::File));
}

impl Edit {
    fn of(call: &Call, located: &mut Located) -> Result<Self, Refusal> {
        let mut arguments = Arguments::of(call, &["path", "encoding"]);
        let texts = [arguments.find(OLD)?, arguments.find(NEW)?].into_iter().flatten();
        located.facts.content_args = texts.map(|(name, _)| name.into()).collect();
        let (old, new) = (arguments.needed(OLD)?, arguments.needed(NEW)?);
        let all = arguments.flag(&["all", "replaceAll", "global"])?.unwrap_or(false);
        arguments.finish()?;
        let encoding = Encoding::of(call)?;
        if old.is_empty() {
            return Err(Refusal::invalid("`oldText` is empty; to make a file, use file.write"));
        } else if encoding == Some(Encoding::Base64) {
            return Err(Refusal::invalid(
                "file.edit changes text; to change bytes, use file.write",
            ));
        }
        Ok(Self { old: old.into(), new: new.into(), all, encoding })
    }

    fn apply(
        &self,
        workspace: &Workspace,
        located: &Located,
        screen: &Screen,
    ) -> Result<Payload, Failure> {
        // An entitlement to write covers an edit, and says nothing of reading.
        if !screen.passes(&screen.plain(located.fact("", Access::Read), &located.path)) {
            let reason =
                "an edit reads the file, which the policy does not allow here; use file.write";
            return Err(Failure::Forbidden(reason.into()));
        }
        let _alone = workspace.changes.write();
        let (folder, name) = located.entry()?;
        let node = folder.look(name)?;
        Failure::unless_regular(node.kind())?;
        let real = located.target.real_name();
        screen.show(&HardLinks::of_one(workspace, folder).clear(screen, &real, &node)?);

        let bytes = all_bytes(&folder.open_file(name, &node, OFlags::RDONLY)?, node.size())?;
        let encoding = Encoding::for_file(self.encoding, &bytes);
        let text = encoding.decode(&bytes)?;
        workspace.masker.check_reading(&bytes, &text)?;
        if encoding.encode(&text).ok().is_none_or(|again| again != bytes) {
            return Err(Failure::because(
                "writing it in that encoding would change other text too",
            ));
        }
        let (edited, replacements) = self.replace(&text, &workspace.masker)?;
        let written = encoding.encode(&edited.text);
        let written = written.map_err(|cause| Failure::because(format!("`newText` {cause}")))?;
        edited.check_bytes(&workspace.masker, encoding, &text, [&bytes, &written])?;
        rewrite(folder, name, &node, &written)?;
        let result = json!({"path": located.path, "replacements": replacements, "bytesWritten": written.len()});
        Ok(screen.payload(result))
    }

    fn replace(&self, text: &str, masker: &Masker) -> Result<(Edited, usize), Failure> {
        let masked = masker.mask(text);
        let (old, new) = self.in_line_endings_of(&masked.shown);
        let count = masked.shown.matches(&old).count();
        if count == 0 {
            return Err(Failure::because(
                "`oldText` is not in it; copy it exactly as file.read shows it, spaces included",
            ));
        } else if count > 1 && !self.all {
            return Err(Failure::because(format!(
                "`oldText` is in it {count} times; add the text around the one that you mean, or \
                 set `all`"
            )));
        }
        let growth = new.len().saturating_sub(old.len()).saturating_mul(count);
        if growth.saturating_add(text.len()) > FileDriver::MAX_BYTES {
            return Err(Failure::TooLarge);
        }
        // What both texts share stays as it is in the file, so a mask there keeps its secret.
        let Cut { hidden: taken, mask: put, .. } = Cut::between(&old, &new);
        let put = part(&new, put);
        let mut edited = Edited::default();
        for (at, _) in masked.shown.match_indices(&old) {
            let changed = at + taken.start..at + taken.end;
            let (from, to) = (masked.original(changed.start), masked.original(changed.end));
            let (Some(from), Some(to)) = (from, to) else { return Err(around_the_mask()) };
            if part(text, from..to) != part(&masked.shown, changed) && put.contains("[REDACTED") {
                let whole = masked.shown.replace(&old, &new);
                return Ok((Edited::restored(text, &whole, masker)?, count));
            }
            edited.keep(text, &masked, from);
            edited.text.push_str(put);
            edited.copied = to;
        }
        edited.keep(text, &masked, text.len());
        edited.check_secrets(masker)?;
        keep_hosts(text, &masked.shown, &masked.shown.replace(&old, &new), masker)?;
        Ok((edited, count))
    }

    /// The two texts, with the line endings that the file has at that place.
    fn in_line_endings_of(&self, text: &str) -> (String, String) {
        let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
        let mostly = text.matches("\r\n").count() * 2 > text.matches('\n').count();
        if text.contains(&crlf(&self.old)) && (mostly || !text.contains(&self.old)) {
            return (crlf(&self.old), crlf(&self.new));
        }
        (self.old.clone(), self.new.clone())
    }
}

/// Refuses a change of `shown` to `edited` that would send the secret in a URL to another host.
fn keep_hosts(text: &str, shown: &str, edited: &str, masker: &Masker) -> Result<(), Failure> {
    let in_url = |line: &&str| line.contains("://") && line.contains(Masked::OPENING);
    if !shown.lines().filter(in_url).eq(edited.lines().filter(in_url)) {
        masker.restore(text, edited)?;
    }
    Ok(())
}

/// The new text as it grows.
#[derive(Default)]
struct Edited {
    text: String,
    /// How much of the old text is dealt with.
    copied: usize,
    /// Where the old text's secrets now stand.
    secrets: Vec<Range<usize>>,
    /// Where each of them stood.
    origins: Vec<Range<usize>>,
}

impl Edited {
    /// `new` with its secrets back, for an edit that changes the text on both sides of a mask.
    fn restored(old: &str, new: &str, masker: &Masker) -> Result<Self, Failure> {
        let restored = masker.restore(old, new)?.filter(|restored| restored.left == 0);
        let restored = restored.ok_or_else(around_the_mask)?;
        let (origins, secrets) = restored.secrets.into_iter().unzip();
        Ok(Self { text: restored.text, copied: old.len(), secrets, origins })
    }

    fn keep(&mut self, old: &str, masked: &Masked<'_>, until: usize) {
        let first = masked.cuts.partition_point(|cut| cut.hidden.start < self.copied);
        let kept = masked.cuts.iter().skip(first).take_while(|cut| cut.hidden.end <= until);
        self.origins.extend(kept.clone().map(|cut| cut.hidden.clone()));
        let moved = |at: usize| at - self.copied + self.text.len();
        self.secrets.extend(kept.map(|cut| moved(cut.hidden.start)..moved(cut.hidden.end)));
        self.text.push_str(part(old, self.copied..until));
    }

    /// A secret is often known only by the name before it, and an edit could take that away.
    fn check_secrets(&self, masker: &Masker) -> Result<(), Failure> {
        if self.secrets.is_empty() {
            return Ok(());
        }
        let cuts = masker.mask(&self.text).cuts;
        let is_hidden = |secret: &Range<usize>| {
            let cut = cuts.get(cuts.partition_point(|cut| cut.hidden.end < secret.end));
            secret.is_empty() || cut.is_some_and(|cut| cut.hidden.start <= secret.start)
        };
        if self.secrets.iter().all(is_hidden) { Ok(()) } else { Err(Masker::unmasking()) }
    }

    /// The next read may use another encoding, in which the same bytes spell something else.
    fn check_bytes(
        &self,
        masker: &Masker,
        encoding: Encoding,
        old: &str,
        bytes: [&[u8]; 2],
    ) -> Result<(), Failure> {
        if self.secrets.is_empty() {
            return Ok(());
        }
        let [was, is] = bytes.map(|bytes| masker.hidden_bytes(bytes));
        // Restored secrets may have changed their order.
        let mut sorted = self.origins.clone();
        sorted.sort_by_key(|origin| origin.start);
        let was_at = encoding.places(old, &sorted);
        let place = |origin: &Range<usize>| {
            was_at.get(sorted.partition_point(|one| one.start < origin.start)).cloned()
        };
        let from = self.origins.iter().map(|origin| place(origin).unwrap_or_default());
        let mut places = from.zip(encoding.places(&self.text, &self.secrets));
        let stays_hidden = |(from, to): (Range<usize>, Range<usize>)| {
            from.zip(to).all(|(from, to)| was.get(from) != Some(&true) || is.get(to) == Some(&true))
        };
        if places.all(stays_hidden) { Ok(()) } else { Err(Masker::unmasking()) }
    }
}

fn around_the_mask() -> Failure {
    Failure::because(
        "the change would split or move a masked secret; keep the mask whole and under its name, \
         or replace it",
    )
}
