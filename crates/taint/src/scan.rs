//! Wording that looks like an injection. It is a label for reports, and no defence.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::lexicon::INJECTION;

static MATCHER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    // The kind that is quickest to build, as a hook's process lives for one call.
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    let phrases = INJECTION.entries().map(|(_, phrase)| phrase);
    AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(phrases).ok()
});

/// Whether `text` holds one of the phrases.
pub(crate) fn is_suspect(text: &str) -> bool {
    MATCHER.as_ref().is_some_and(|matcher| matcher.is_match(text))
}
