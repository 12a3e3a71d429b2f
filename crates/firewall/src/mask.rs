//! Replacing secrets by `[REDACTED:<detector>]`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::bytes::{after, head};

pub(crate) const OPENING: &str = "[REDACTED:";
const LONGEST_NAME: usize = 40;

/// Where a secret is, and which detector found it.
pub(crate) struct Span<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) detector: &'a str,
    /// Goes around the mask where it replaces a number in JSON text, which must stay valid.
    pub(crate) quote: &'a str,
    /// Whether only its label gave it away. A detector that knows its form names it better.
    pub(crate) by_label: bool,
}

impl<'a> Span<'a> {
    pub(crate) fn new(range: Range<usize>, detector: &'a str) -> Self {
        Self { range, detector, quote: "", by_label: false }
    }

    pub(crate) fn labelled(range: Range<usize>, detector: &'a str) -> Self {
        Self { by_label: true, ..Self::new(range, detector) }
    }
}

/// How many secrets each detector masked.
#[derive(Default)]
pub(crate) struct Tally<'a>(BTreeMap<&'a str, usize>);

impl<'a> Tally<'a> {
    /// Counts one secret, and gives its mask.
    pub(crate) fn mask(&mut self, detector: &'a str) -> String {
        *self.0.entry(detector).or_default() += 1;
        [OPENING, detector, "]"].concat()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(detector, count)| {
            format!("masked {count} secret{} ({detector})", if *count == 1 { "" } else { "s" })
        })
    }
}

/// `text` with `spans` masked, or `None` if they hold nothing but earlier masks.
pub(crate) fn apply<'a>(
    text: &str,
    mut spans: Vec<Span<'a>>,
    tally: &mut Tally<'a>,
) -> Option<String> {
    spans.retain(|span| !span.range.is_empty());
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
                    span.detector = next.detector;
                }
            }
        }
        if !span.detector.is_empty() {
            let kept = text.get(copied..span.range.start).unwrap_or_default();
            masked.extend([kept, span.quote, &tally.mask(span.detector), span.quote]);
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
