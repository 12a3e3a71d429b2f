//! A part of a file, which may be too large to hold.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::time::Instant;

use base64::Engine;
use serde_json::{Value, json};
use writgate_core::{FaultKind, Refusal};

use super::FileDriver;
use super::arguments::Arguments;
use super::encoding::{BASE64, Encoding};
use super::failure::Failure;
use super::mask::{Masker, as_text};
use super::tree::MAX_TIME;

/// How much on each side of a range of a huge file is masked with it. The longest private keys take
/// a quarter.
const MARGIN: u64 = 64 << 10;
const MOST: u64 = FileDriver::MAX_BYTES as u64;
/// A file of up to this size is masked whole. An edit, or a write that restores secrets, can leave
/// such a file, and could have pushed a secret further from its name than any margin.
const WHOLE: u64 = 2 * MOST;

/// The part that a read asks for.
#[derive(Clone, Copy)]
pub(super) enum Range {
    Bytes { offset: u64, length: u64 },
    Lines { first: u64, count: u64 },
}

impl Range {
    pub(super) fn of(arguments: &mut Arguments<'_>) -> Result<Option<Self>, Refusal> {
        let offset = arguments.count(&["offset"])?;
        let byte = arguments.count(&["byteOffset", "startByte"])?;
        let length = arguments.count(&["length", "bytes", "maxBytes"])?;
        let first = arguments.count(&["startLine", "fromLine", "lineStart", "line"])?;
        let last = arguments.count(&["endLine", "toLine", "lineEnd"])?;
        let count = arguments.count(&["limit", "lineCount", "maxLines", "head"])?;
        // To coding agents, `offset` with `limit` counts lines.
        let (offset, first) = match (offset, first, count) {
            (Some(line), None, Some(_)) => (byte, Some(line.max(1))),
            _ => (offset.or(byte), first),
        };
        match (offset.or(length), first.or(last).or(count)) {
            (None, None) => Ok(None),
            (Some(_), None) => Ok(Some(Self::Bytes {
                offset: offset.unwrap_or(0),
                length: length.unwrap_or(MOST),
            })),
            (Some(_), Some(_)) => Err(Refusal::invalid(
                "ask for bytes (`offset`, `length`) or for lines (`startLine`, `endLine`), not both",
            )),
            (None, Some(_)) => {
                let (first, last) = (first.unwrap_or(1), last.unwrap_or(u64::MAX));
                if first == 0 || last < first {
                    let reason = "`startLine` counts from 1, and `endLine` cannot come before it";
                    return Err(Refusal::invalid(reason));
                }
                let count = count.unwrap_or(u64::MAX).min(last - first + 1);
                Ok(Some(Self::Lines { first, count }))
            }
        }
    }

    /// Reads it from `source`, which claims `size` bytes, as UTF-8 or base64.
    pub(super) fn read(
        self,
        mut source: impl Read + Seek,
        size: u64,
        encoding: Encoding,
        masker: &Masker,
    ) -> Result<Vec<(&'static str, Value)>, Failure> {
        let (offset, length) = match self {
            // Files that the system makes up as they are read claim to be empty.
            Self::Bytes { offset, length } => {
                (offset.min(if size > 0 { size } else { MOST }), length)
            }
            Self::Lines { first, count } => {
                source.rewind()?;
                let mut lines = BufReader::with_capacity(64 << 10, &mut source);
                (pass_lines(&mut lines, first - 1)?, pass_lines(&mut lines.take(MOST), count)?)
            }
        };
        let margin = if size <= WHOLE { size.max(MARGIN) } else { MARGIN };
        let (before, length) = (offset.min(margin), length.min(MOST));
        let mut window = Vec::new();
        source.seek(SeekFrom::Start(offset - before))?;
        source.take(before + length + margin).read_to_end(&mut window)?;

        let text = as_text(&window);
        masker.check_reading(&window, &text)?;
        let masked = masker.mask(&text);
        let place = |at: u64| match usize::try_from(at).unwrap_or(usize::MAX).min(window.len()) {
            at if encoding == Encoding::Base64 => at,
            // Both ends move back, so that consecutive ranges join up.
            at => text.floor_char_boundary(at),
        };
        let (start, end) = (place(before), place(before + length));
        let bytes = window.get(start..end).unwrap_or_default();
        let content = if encoding != Encoding::Base64 {
            str::from_utf8(bytes).map_err(|_| Failure::NotText)?;
            masked.slice(start..end).to_owned()
        } else if masked.cuts.iter().any(|cut| cut.hidden.start < end && start < cut.hidden.end) {
            return Err(Masker::disguised());
        } else {
            BASE64.encode(bytes)
        };
        let extent = match self {
            Self::Bytes { .. } => {
                [("offset", offset - before + start as u64), ("length", bytes.len() as u64)]
            }
            Self::Lines { first, .. } => {
                let lines = bytes.split_inclusive(|byte| *byte == b'\n').count() as u64;
                [("startLine", first), ("endLine", (first - 1).saturating_add(lines))]
            }
        };
        let mut fields = vec![("content", content.into())];
        fields.extend(extent.map(|(name, number)| (name, json!(number))));
        fields.extend([("size", json!(size)), ("eof", json!(end == window.len()))]);
        Ok(fields)
    }
}

/// Passes `count` lines, or all that there are, and says how many bytes they took.
fn pass_lines(source: &mut impl BufRead, mut count: u64) -> Result<u64, Failure> {
    let (mut passed, deadline) = (0, Instant::now() + MAX_TIME);
    while count > 0 {
        let mut buffer = source.fill_buf()?;
        let held = buffer.len();
        if held == 0 {
            break;
        } else if Instant::now() > deadline {
            let cause = "that line is too far in to count to; ask by `offset` and `length`";
            return Err(Failure::Other(FaultKind::Timeout, cause.into()));
        }
        let ends_line = buffer.ends_with(b"\n");
        while count > 0 && !buffer.is_empty() {
            buffer.skip_until(b'\n')?;
            count -= u64::from(ends_line || !buffer.is_empty());
        }
        let used = held - buffer.len();
        source.consume(used);
        passed += used as u64;
    }
    Ok(passed)
}
