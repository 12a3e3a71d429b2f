use crate::diagnostic::{Mistake, Source, Span};
use crate::{Diagnostic, Diagnostics};

/// The bytes of a YAML or JSON file, and the name under which its mistakes are shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    name: String,
    bytes: Vec<u8>,
}

impl Document {
    /// The most bytes that a document may hold.
    pub const MAX_BYTES: usize = 16 * 1024 * 1024;

    /// `name` is the path as it should be shown.
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The bytes as they were given.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The text, from UTF-8 or UTF-16, without its byte order mark.
    pub(crate) fn decode(&self) -> Result<Source, Diagnostics> {
        if self.bytes.len() > Self::MAX_BYTES {
            let message = format!("the file is larger than {} MiB", Self::MAX_BYTES >> 20);
            return Err(Diagnostics::about(&self.name, message, "check that it is the right file"));
        }
        // YAML 1.2, section 5.2: a document starts with a mark or with an ASCII character.
        let (text, whole) = match self.bytes.as_slice() {
            all @ ([0xFF, 0xFE, ..] | [1..=0x7F, 0, ..]) => utf16(all, u16::from_le_bytes),
            all @ ([0xFE, 0xFF, ..] | [0, 1..=0x7F, ..]) => utf16(all, u16::from_be_bytes),
            all => (String::from_utf8_lossy(all).into_owned(), str::from_utf8(all).is_ok()),
        };
        let text = with_line_feeds(text.trim_start_matches('\u{FEFF}'));
        let stray = |c: char| c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r');
        let bad = text.find(|c| stray(c) || !whole && c == char::REPLACEMENT_CHARACTER);
        let source = Source::new(&self.name, &text);
        let Some(at) = bad else { return Ok(source) };
        let mistake = Mistake::new(Span::at_byte(&text, at), "this is not UTF-8 or UTF-16 text")
            .help("remove the character, or save the file as UTF-8");
        Err(Diagnostic::new(&source, mistake).into())
    }
}

/// The text, and whether all of it could be read.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, bool) {
    let (pairs, rest) = bytes.as_chunks();
    let mut units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    // Half a unit means that the file was cut short. A lone surrogate marks the place.
    units.extend(rest.first().map(|_| 0xD800));
    (String::from_utf16_lossy(&units), String::from_utf16(&units).is_ok())
}

/// YAML ends a line at a lone carriage return, and whatever shows a diagnostic must agree.
fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
