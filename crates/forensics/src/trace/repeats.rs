//! Notices a key that stands twice in one JSON object. Readers disagree on which of the two counts,
//! so a signed file could show another program what was never signed.

use std::collections::BTreeSet;
use std::io::{self, Read};

/// Deeper than any JSON that parses.
const MAX_DEPTH: usize = 256;

/// Passes JSON through, and watches its keys.
pub(super) struct Repeats<R> {
    inner: R,
    /// The keys so far of each object that is open.
    open: Vec<BTreeSet<String>>,
    /// The latest string, with its quotes.
    text: Vec<u8>,
    in_text: bool,
    escaped: bool,
    /// The first key that stood twice.
    pub(super) found: Option<String>,
}

impl<R> Repeats<R> {
    pub(super) fn new(inner: R) -> Self {
        let (open, text) = Default::default();
        Self { inner, open, text, in_text: false, escaped: false, found: None }
    }

    fn watch(&mut self, byte: u8) {
        if self.in_text {
            self.text.push(byte);
            self.in_text = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        match byte {
            b'"' => (self.text, self.in_text) = (vec![byte], true),
            b'{' if self.open.len() < MAX_DEPTH => self.open.push(BTreeSet::new()),
            b'}' => drop(self.open.pop()),
            b':' => {
                let key = serde_json::from_slice::<String>(&self.text).ok();
                let known = key.zip(self.open.last_mut()).and_then(|(key, all)| all.replace(key));
                self.found = self.found.take().or(known);
            }
            _ => {}
        }
    }
}

impl<R: Read> Read for Repeats<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(into)?;
        into.iter().take(read).for_each(|byte| self.watch(*byte));
        Ok(read)
    }
}
