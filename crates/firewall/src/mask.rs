//! Replacing secrets by `[REDACTED:<detector>]`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::bytes::{after, head};

pub(crate) const OPENING: &str = writgate_core::internal::Masked::OPENING;
const LONGEST_NAME: usize = 40;

/// Where a secret is, and which detector found it.
pub(crate) struct Span<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) detector: &'a str,
    /// Goes around the mask where it replaces a number in JSON text, which must stay valid.
    pub(crate) quote: &'a str,
    /// Whether only its label gave it away. A detector that knows its form names it better.
    pub(crate) by_label: bool,
    pub(crate) personal: bool,
}

impl<'a> Span<'a> {
    pub(crate) fn new(range: Range<usize>, detector: &'a str) -> Self {
        Self { range, detector, quote: "", by_label: false, personal: false }
    }

    pub(crate) fn labelled(range: Range<usize>, detector: &'a str) -> Self {
        Self { by_label: true, ..Self::new(range, detector) }
    }
}

/// What one redaction is to mask beyond secrets or to leave, and what it has masked so far.
#[derive(Default)]
pub(crate) struct Tally<'a> {
    pub(crate) personal: bool,
    except: &'a [String],
    counts: BTreeMap<(bool, &'a str), usize>,
    /// An exception let a secret through.
    pub(crate) unmasked: bool,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(personal: bool, except: &'a [String]) -> Self {
        Self { personal, except, ..Self::default() }
    }

    /// The same choices, with nothing counted.
    pub(crate) fn blank(&self) -> Self {
        Self::new(self.personal, self.except)
    }

    /// Whether what `detector` has found is to be shown after all.
    pub(crate) fn spares(&mut self, detector: &str, personal: bool) -> bool {
        let spared = self.except.iter().any(|name| name == detector);
        self.unmasked |= spared && !personal;
        spared
    }

    /// Counts one secret, and gives its mask.
    pub(crate) fn mask(&mut self, detector: &'a str) -> String {
        self.mask_as(detector, false)
    }

    pub(crate) fn mask_as(&mut self, detector: &'a str, personal: bool) -> String {
        *self.counts.entry((personal, detector)).or_default() += 1;
        [OPENING, detector, "]"].concat()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let masked = self.counts.iter().map(|((personal, detector), count)| {
            let what = if *personal { "personal value" } else { "secret" };
            format!("masked {count} {what}{} ({detector})", if *count == 1 { "" } else { "s" })
        });
        masked.chain(self.unmasked.then(|| "an exception left a secret unmasked".into()))
    }

    /// Drops the spans of excepted detectors, and those that only a label found in the same place.
    fn apply_exceptions(&mut self, spans: &mut Vec<Span<'_>>) {
        if self.except.is_empty() {
            return;
        }
        let mut spared = BTreeSet::new();
        spans.retain(|span| {
            let spares = self.spares(span.detector, span.personal);
            spared.extend((spares && !span.personal).then_some((span.range.start, span.range.end)));
            !spares
        });
        spans
            .retain(|span| !span.by_label || !spared.contains(&(span.range.start, span.range.end)));
    }
}

/// `text` with `spans` masked, or `None` if they hold nothing but earlier masks.
pub(crate) fn apply<'a>(
    text: &str,
    mut spans: Vec<Span<'a>>,
    tally: &mut Tally<'a>,
) -> Option<String> {
    spans.retain(|span| !span.range.is_empty());
    tally.apply_exceptions(&mut spans);
    if spans.is_empty() {
        return None;
    }
    for Span { range, .. } in &mut spans {
        *range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
    }
    // Earlier masks join in without a name, so that each is swallowed whole or left as it is.
    spans.extend(
        text.match_indices(OPENING).filter_map(|(at, _)| {
            Some(Span::new(at..at + length(after(text.as_bytes(), at))?, ""))
        }),
    );
    spans.sort_by_key(|span| {
        (span.range.start, Reverse(span.range.end), !span.detector.is_empty(), span.by_label)
    });

    let (mut masked, mut copied) = (String::new(), 0);
    let mut spans = spans.into_iter().peekable();
    while let Some(mut span) = spans.next() {
        while let Some(next) = spans.next_if(|next| next.range.start < span.range.end) {
            if next.range.end > span.range.end {
                span.range.end = next.range.end;
                if span.detector.is_empty() {
                    (span.detector, span.personal) = (next.detector, next.personal);
                }
            }
        }
        if !span.detector.is_empty() {
            let kept = text.get(copied..span.range.start).unwrap_or_default();
            let mask = tally.mask_as(span.detector, span.personal);
            masked.extend([kept, span.quote, &mask, span.quote]);
            copied = span.range.end;
        }
    }
    (copied > 0).then(|| masked + text.get(copied..).unwrap_or_default())
}

/// The length of the mask at the start of `text`, if there is one.
pub(crate) fn length(text: &[u8]) -> Option<usize> {
    let rest = head(text.strip_prefix(OPENING.as_bytes())?, LONGEST_NAME + 1);
    let end = rest.iter().position(|byte| *byte == b']')?;
    is_name(head(rest, end)).then_some(OPENING.len() + end + 1)
}

pub(crate) fn is_name(name: &[u8]) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}
