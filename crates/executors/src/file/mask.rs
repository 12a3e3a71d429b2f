//! Masks a text before it is cut, searched or edited, as the firewall knows only whole secrets.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use writgate_core::Firewall;

use super::failure::Failure;

pub(super) const OPENING: &str = "[REDACTED:";

/// The firewall, if the driver was given one.
#[derive(Clone, Default)]
pub(super) struct Masker(Option<Arc<dyn Firewall>>);

/// A text as the caller may see it, and where that departs from the original.
pub(super) struct Masked<'a> {
    pub(super) shown: Cow<'a, str>,
    pub(super) cuts: Vec<Cut>,
}

/// One secret.
pub(super) struct Cut {
    /// Where it is in the original.
    pub(super) hidden: Range<usize>,
    /// What stands for it in the shown text.
    pub(super) mask: Range<usize>,
}

impl Masker {
    pub(super) fn new(firewall: Arc<dyn Firewall>) -> Self {
        Self(Some(firewall))
    }

    pub(super) fn mask<'a>(&self, text: &'a str) -> Masked<'a> {
        let shown = self.0.as_ref().map_or(text.into(), |firewall| firewall.redact_text(text));
        let cuts = match &shown {
            Cow::Borrowed(_) => Vec::new(),
            Cow::Owned(shown) => {
                align(text, shown).unwrap_or_else(|| vec![difference(text, shown)])
            }
        };
        Masked { shown, cuts }
    }

    /// Fails if `bytes` hold a secret that is not masked when they are read as `text`: ASCII read
    /// as UTF-16 is a cipher that any model can undo, and so is the reverse.
    pub(super) fn check_reading(&self, bytes: &[u8], text: &str) -> Result<(), Failure> {
        if bytes == text.as_bytes() && !bytes.contains(&0) {
            return Ok(());
        }
        let mut secrets = self.beginnings(&as_text(bytes));
        if bytes.contains(&0) {
            secrets.extend(self.beginnings(&as_text(bytes).replace('\0', "")));
        }
        if secrets.is_empty() || secrets.is_subset(&self.beginnings(text)) {
            return Ok(());
        }
        Err(Self::disguised())
    }

    /// Which of `bytes` belong to the secrets that [`Self::check_reading`] guards.
    pub(super) fn hidden_bytes(&self, bytes: &[u8]) -> Vec<bool> {
        let (text, mut hidden) = (as_text(bytes), vec![false; bytes.len()]);
        for cut in self.mask(&text).cuts {
            hidden.get_mut(cut.hidden).unwrap_or_default().fill(true);
        }
        if bytes.contains(&0) {
            let mut cuts = self.mask(&text.replace('\0', "")).cuts.into_iter().peekable();
            let narrow = hidden.iter_mut().zip(bytes).filter(|(_, byte)| **byte != 0);
            for (at, (hidden, _)) in narrow.enumerate() {
                while cuts.next_if(|cut| cut.hidden.end <= at).is_some() {}
                *hidden |= cuts.peek().is_some_and(|cut| cut.hidden.start <= at);
            }
        }
        hidden
    }

    /// Whether `new` has a mask that stands for a secret of `old`, beyond those that `old` spells.
    pub(super) fn copies_a_mask(&self, old: &str, new: &str) -> bool {
        let Masked { shown, cuts } = self.mask(old);
        let mask = |cut: Cut| part(&shown, cut.mask).trim_matches(['"', '\\']);
        let masks: HashSet<_> = cuts.into_iter().map(mask).filter(|m| !m.is_empty()).collect();
        masks.into_iter().any(|mask| new.matches(mask).count() > old.matches(mask).count())
    }

    pub(super) fn disguised() -> Failure {
        Failure::because(
            "it holds a secret that could not be masked in that encoding; read it as text in the \
             encoding that it is written in",
        )
    }

    /// The start of each secret in `text`, in the characters that all encodings agree on.
    fn beginnings(&self, text: &str) -> HashSet<Vec<u8>> {
        let start = |cut: Cut| {
            part(text, cut.hidden).bytes().filter(u8::is_ascii_alphanumeric).take(8).collect()
        };
        self.mask(text).cuts.into_iter().map(start).collect()
    }
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Masker").field(&self.0.is_some()).finish()
    }
}

impl Masked<'_> {
    /// What is shown for `range` of the original. Any part of a secret gives its whole mask.
    pub(super) fn slice(&self, range: Range<usize>) -> &str {
        let place = |at: usize, edge: fn(&Cut) -> usize| {
            let before = self.cuts.partition_point(|cut| cut.hidden.start < at);
            match before.checked_sub(1).and_then(|last| self.cuts.get(last)) {
                Some(cut) if at < cut.hidden.end => edge(cut),
                Some(cut) => cut.mask.end + (at - cut.hidden.end),
                None => at,
            }
        };
        if range.is_empty() {
            return "";
        }
        part(
            &self.shown,
            place(range.start, |cut| cut.mask.start)..place(range.end, |cut| cut.mask.end),
        )
    }

    /// Where the place `at` of the shown text is in the original, unless it is inside a mask.
    pub(super) fn original(&self, at: usize) -> Option<usize> {
        let before = self.cuts.partition_point(|cut| cut.mask.start < at);
        match before.checked_sub(1).and_then(|last| self.cuts.get(last)) {
            Some(cut) => at.checked_sub(cut.mask.end).map(|past| cut.hidden.end + past),
            None => Some(at),
        }
    }
}

/// `bytes` as text of the same length, with `?` for each byte that is not UTF-8.
pub(super) fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        text.into()
    })
}

pub(super) fn part(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// How many bytes two texts share at the start, and then how many at the end.
pub(super) fn shared_ends(one: &str, other: &str) -> (usize, usize) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(same, _)| same.len_utf8()).sum()
    }
    let start = shared(one.chars().zip(other.chars()));
    let (one, other) = (part(one, start..one.len()), part(other, start..other.len()));
    (start, shared(one.chars().rev().zip(other.chars().rev())))
}

/// Finds in `text` what `shown` has kept between its masks. Only `shown` is ever given out, so a
/// wrong guess here can misplace a range and cannot reveal anything.
fn align(text: &str, shown: &str) -> Option<Vec<Cut>> {
    let mut masks = shown.match_indices(OPENING).filter_map(|(at, _)| {
        let name = shown.as_bytes().get(at + OPENING.len()..)?;
        let length = name.iter().position(|b| !b.is_ascii_alphanumeric() && *b != b'-')?;
        (name.get(length) == Some(&b']')).then(|| at..at + OPENING.len() + length + 1)
    });
    let mut next = masks.next();
    let mut at = 0;
    let mut kept = 0..next.as_ref()?.start;
    let mut open: Option<(usize, usize)> = None;
    let mut cuts = Vec::new();
    loop {
        let rest = text.get(at..)?;
        let find = |piece: &str| match (open, &next) {
            (None, _) => rest.starts_with(piece).then_some(0),
            (_, None) => rest.strip_suffix(piece).map(str::len),
            _ => rest.find(piece),
        };
        // A number in JSON gains quotes with its mask.
        let quotes = |piece: &str| ["\\\"", "\""].into_iter().find(|q| piece.starts_with(q));
        let piece = part(shown, kept.clone());
        let front = open.and(quotes(piece)).map_or(0, str::len);
        let back = ["\\\"", "\""].into_iter().find(|q| piece.ends_with(q)).map_or(0, str::len);
        let trimmed = [(0, 0), (front, 0), (0, back), (front, back)].into_iter();
        let (found, piece) = trimmed
            .map(|(a, b)| kept.start + a..kept.end - b)
            .find_map(|piece| Some((at + find(shown.get(piece.clone())?)?, piece)))?;
        if let Some((hidden, mask)) = open {
            let cut = Cut { hidden: hidden..found, mask: mask..piece.start };
            // A mask that was there before hides nothing.
            if part(text, cut.hidden.clone()) != part(shown, cut.mask.clone()) {
                cuts.push(cut);
            }
        }
        at = found + piece.len();
        open = Some((at, piece.end));
        let Some(mask) = next else { return (at == text.len()).then_some(cuts) };
        next = masks.next();
        kept = mask.end..next.as_ref().map_or(shown.len(), |next| next.start);
    }
}

/// All that differs, as one cut: for a firewall whose masks look otherwise.
fn difference(text: &str, shown: &str) -> Cut {
    let (start, end) = shared_ends(text, shown);
    Cut { hidden: start..text.len() - end, mask: start..shown.len() - end }
}
