//! Masks a text before it is cut, searched or edited, as the firewall knows only whole secrets.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use writgate_core::internal::{Cut, Masked};
use writgate_core::{Firewall, Restored};

use super::encoding::Encoding;
use super::failure::Failure;

/// The firewall, if the driver was given one.
#[derive(Clone, Default)]
pub(super) struct Masker(Option<Arc<dyn Firewall>>);

impl Masker {
    pub(super) fn new(firewall: Arc<dyn Firewall>) -> Self {
        Self(Some(firewall))
    }

    pub(super) fn mask<'a>(&self, text: &'a str) -> Masked<'a> {
        Masked::new(
            text,
            self.0.as_ref().map_or(text.into(), |firewall| firewall.redact_file(text)),
        )
    }

    /// `new` with the secrets of `old` back in their places, unless there is no firewall.
    pub(super) fn restore(&self, old: &str, new: &str) -> Result<Option<Restored>, Failure> {
        let restored = self.0.as_ref().map(|firewall| firewall.restore(old, new)).transpose();
        restored.map_err(|why| Failure::because(why.to_string()))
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

    /// Fails unless the `secrets` of `text` are also masked in `bytes`, which hold it in
    /// `encoding`. The next read may use another, in which the same bytes spell something else.
    pub(super) fn check_hidden(
        &self,
        (text, encoding, bytes): (&str, Encoding, &[u8]),
        secrets: &[Range<usize>],
    ) -> Result<(), Failure> {
        if secrets.is_empty() || bytes == text.as_bytes() && !bytes.contains(&0) {
            return Ok(());
        }
        let hidden = self.hidden_bytes(bytes);
        let is_hidden = |at: usize| bytes.get(at) == Some(&0) || hidden.get(at) == Some(&true);
        let stays = encoding.places(text, secrets).into_iter().flatten().all(is_hidden);
        if stays { Ok(()) } else { Err(Self::unmasking()) }
    }

    pub(super) fn unmasking() -> Failure {
        Failure::because(
            "the change would unmask a secret; keep the name and quotes around it, or replace its \
             mask too",
        )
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
