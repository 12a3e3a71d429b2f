//! Finds the operator's secrets in whatever a server sends back.
//!
//! Only a whole secret is masked. An agent can have a server echo its guesses, so a mask that
//! answered to part of one would give the rest away, a character at a time.

mod views;

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use zeroize::Zeroizing;

use self::views::{View, join};

/// What stands where a secret stood.
pub(super) const MARK: &str = "[REDACTED]";
/// How many layers of escaping are undone, as for a URL in HTML in JSON.
const LAYERS: usize = 4;
/// Fewer letters and digits than this turn up by chance once punctuation is ignored.
const MIN_SKELETON: usize = 8;
/// The most bytes that one byte of a secret is taken to fill once it is escaped.
const MAX_GROWTH: usize = 16;

/// The secrets to hide.
#[derive(Clone, Default)]
pub(super) struct Mask {
    secrets: Vec<Zeroizing<String>>,
    /// The forms as they are, and as skeletons. Built on first use.
    finders: OnceLock<Option<(Finder, Finder)>>,
}

impl Mask {
    pub(super) fn add(&mut self, secret: &str) {
        self.secrets.push(Zeroizing::new(secret.into()));
        self.finders.take();
    }

    /// `text` with [`MARK`] for each secret.
    pub(super) fn hide(&self, text: String) -> String {
        let spans = self.find(text.as_bytes());
        if spans.is_empty() {
            return text;
        }
        let between = |from, to| String::from_utf8_lossy(part(text.as_bytes(), from..to));
        let (mut shown, mut at) = (String::with_capacity(text.len()), 0);
        for span in spans {
            shown.extend([&between(at, span.start), MARK]);
            at = span.end;
        }
        shown + &between(at, text.len())
    }

    /// Overwrites each secret in place, so that wide characters stay aligned.
    pub(super) fn blot(&self, bytes: &mut [u8]) {
        for span in self.find(bytes) {
            let secret = bytes.get_mut(span).into_iter().flatten();
            secret.filter(|byte| **byte != 0).for_each(|byte| *byte = b'*');
        }
    }

    /// How much to drop from the end of a text that was cut, whatever it holds, so that it cannot
    /// end in the first part of a secret.
    pub(super) fn reach(&self) -> usize {
        self.secrets.iter().map(|secret| secret.len() * MAX_GROWTH).max().unwrap_or(0)
    }

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        let build = || {
            let forms: Vec<Form> = self.secrets.iter().flat_map(|one| Form::all(one)).collect();
            let skeletons: Vec<Form> = forms.iter().filter_map(Form::skeleton).collect();
            Finder::new(&forms).zip(Finder::new(&skeletons))
        };
        match self.finders.get_or_init(build) {
            Some(finders) => search(finders, text, LAYERS),
            // What cannot be searched is not shown.
            None => std::iter::once(0..text.len()).collect(),
        }
    }
}

fn search(finders: &(Finder, Finder), text: &[u8], layers: usize) -> Vec<Range<usize>> {
    let (exact, skeletal) = finders;
    let mut spans = exact.find(text);
    spans.extend(View::Skeleton.search(text, |skeleton| skeletal.find(skeleton)));
    if layers > 0 {
        spans.extend(View::Unescaped.search(text, |plain| {
            if plain.len() == text.len() { Vec::new() } else { search(finders, plain, layers - 1) }
        }));
    }
    spans.sort_by_key(|span| span.start);
    spans.into_iter().fold(Vec::new(), join)
}

fn part(bytes: &[u8], span: Range<usize>) -> &[u8] {
    bytes.get(span).unwrap_or_default()
}

/// One spelling of a secret.
struct Form {
    bytes: Vec<u8>,
    /// Whether the characters before and after it hold some of the secret's bits too.
    ragged: (bool, bool),
}

impl Form {
    fn all(secret: &str) -> Vec<Self> {
        let bytes = secret.as_bytes();
        let decimal = bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
        // The last is what is left when a secret that itself looks escaped is unescaped.
        let whole =
            [bytes.into(), hex::encode(bytes).into(), decimal.into(), View::Unescaped.of(bytes)];
        let whole = whole.into_iter().filter(|form| form.len() * 2 > bytes.len());
        let mut forms: Vec<_> = whole.map(|bytes| Self { bytes, ragged: (false, false) }).collect();
        for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            // Inside a longer text, base64 depends on where in a group of three the secret begins.
            forms.extend([0, 1, 2].map(|shift| {
                let encoded = alphabet.encode([vec![0; shift].as_slice(), bytes].concat());
                let (from, to) = (shift * 8, (shift + bytes.len()) * 8);
                Self {
                    bytes: part(encoded.as_bytes(), from.div_ceil(6)..to / 6).into(),
                    ragged: (!from.is_multiple_of(6), !to.is_multiple_of(6)),
                }
            }));
        }
        forms
    }

    fn skeleton(&self) -> Option<Self> {
        let bytes = View::Skeleton.of(&self.bytes);
        (bytes.len() >= MIN_SKELETON).then_some(Self { bytes, ragged: self.ragged })
    }
}

#[derive(Clone)]
struct Finder {
    forms: AhoCorasick,
    ragged: Vec<(bool, bool)>,
}

impl Finder {
    fn new(forms: &[Form]) -> Option<Self> {
        let ragged = forms.iter().map(|form| form.ragged).collect();
        let forms = forms.iter().map(|form| &form.bytes);
        // Header names and hosts arrive in lower case, and hex comes in both.
        let forms = AhoCorasick::builder().ascii_case_insensitive(true).build(forms).ok()?;
        Some(Self { forms, ragged })
    }

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let is_base64 = |at: Option<usize>| {
            let byte = at.and_then(|at| text.get(at));
            byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte))
        };
        let spans = self.forms.find_overlapping_iter(text).map(|found| {
            let (before, after) =
                self.ragged.get(found.pattern().as_usize()).unwrap_or(&(true, true));
            let before = *before && is_base64(found.start().checked_sub(1));
            let after = *after && is_base64(Some(found.end()));
            found.start() - usize::from(before)..found.end() + usize::from(after)
        });
        spans.fold(Vec::new(), join)
    }
}
