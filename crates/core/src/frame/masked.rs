use std::borrow::Cow;
use std::ops::Range;

/// A text as a caller may see it, and where that departs from the original.
#[derive(Debug)]
#[non_exhaustive]
pub struct Masked<'a> {
    /// The text with its masks.
    pub shown: Cow<'a, str>,
    /// The secrets, in order.
    pub cuts: Vec<Cut>,
}

/// Where one text departs from another.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cut {
    /// The place in the original.
    pub hidden: Range<usize>,
    /// What stands for it in the shown text.
    pub mask: Range<usize>,
}

impl<'a> Masked<'a> {
    /// How every mask begins.
    pub const OPENING: &'static str = "[REDACTED:";

    /// Lines `text` up with `shown`, which is what a firewall made of it.
    pub fn new(text: &str, shown: Cow<'a, str>) -> Self {
        let cuts = match &shown {
            Cow::Borrowed(_) => Vec::new(),
            Cow::Owned(shown) => {
                align(text, shown).unwrap_or_else(|| vec![Cut::between(text, shown)])
            }
        };
        Self { shown, cuts }
    }

    /// What is shown for `range` of the original. Any part of a secret gives its whole mask.
    pub fn slice(&self, range: Range<usize>) -> &str {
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
    pub fn original(&self, at: usize) -> Option<usize> {
        let before = self.cuts.partition_point(|cut| cut.mask.start < at);
        match before.checked_sub(1).and_then(|last| self.cuts.get(last)) {
            Some(cut) => at.checked_sub(cut.mask.end).map(|past| cut.hidden.end + past),
            None => Some(at),
        }
    }
}

impl Cut {
    /// All that lies between the start and the end that `text` and `shown` share.
    pub fn between(text: &str, shown: &str) -> Self {
        fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
            pairs.take_while(|(a, b)| a == b).map(|(same, _)| same.len_utf8()).sum()
        }
        let start = shared(text.chars().zip(shown.chars()));
        let (one, other) = (part(text, start..text.len()), part(shown, start..shown.len()));
        let end = shared(one.chars().rev().zip(other.chars().rev()));
        Self { hidden: start..text.len() - end, mask: start..shown.len() - end }
    }
}

pub(super) fn part(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// Where the masks of `text` are.
pub(super) fn masks(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(Masked::OPENING).filter_map(|(at, opening)| {
        let name = text.as_bytes().get(at + opening.len()..)?;
        let length = name.iter().position(|b| !b.is_ascii_alphanumeric() && *b != b'-')?;
        (name.get(length) == Some(&b']')).then(|| at..at + opening.len() + length + 1)
    })
}

/// Finds in `text` what `shown` has kept between its masks. Only `shown` is ever given out, so a
/// wrong guess here can misplace a range and cannot reveal anything.
fn align(text: &str, shown: &str) -> Option<Vec<Cut>> {
    let mut masks = masks(shown);
    let mut next = masks.next();
    let mut at = 0;
    let mut kept = 0..next.as_ref()?.start;
    let mut open: Option<(usize, usize)> = None;
    let (mut cuts, mut gained) = (Vec::new(), 0);
    loop {
        let (rest, start) = (text.get(at..)?, kept.start + gained);
        let piece = shown.get(start..kept.end)?;
        let offset;
        (offset, gained) = match next {
            Some(_) => locate(rest, piece).filter(|(offset, _)| open.is_some() || *offset == 0)?,
            None => (rest.strip_suffix(piece)?.len(), 0),
        };
        let (found, piece) = (at + offset, start..kept.end - gained);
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

/// Where `piece`, which a mask follows, first stands in `text`. A number in JSON gains quotes with
/// its mask, so this also gives the length of a last quote that `text` lacks.
fn locate(text: &str, piece: &str) -> Option<(usize, usize)> {
    let key = piece.strip_suffix('"').map(|open| open.trim_end_matches('\\'));
    let Some(key) = key.filter(|key| key.trim_end().ends_with(':')) else {
        return Some((text.find(piece)?, 0));
    };
    let quote = part(piece, key.len()..piece.len());
    text.match_indices(key).find_map(|(at, _)| match part(text, at + key.len()..text.len()) {
        value if value.starts_with(quote) => Some((at, 0)),
        value if value.starts_with(|c: char| c.is_ascii_digit() || "-+.tfn".contains(c)) => {
            Some((at, quote.len()))
        }
        _ => None,
    })
}
