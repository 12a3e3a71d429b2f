//! Lines of bounded length.

use std::mem::take;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::message::{Message, Unreadable};

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    line: Vec<u8>,
    skipping: bool,
}

pub(super) enum Line {
    Whole(Vec<u8>),
    /// The start of a line that is past the limit. It comes at once, as the end may never come.
    Head(Vec<u8>),
}

impl Line {
    pub(super) fn message(self) -> Result<Message, Unreadable> {
        match self {
            Self::Whole(line) => Message::parse(&line),
            Self::Head(head) => Err(Unreadable::too_long(&head)),
        }
    }
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(reader: R, limit: usize) -> Self {
        let reader = BufReader::with_capacity(64 << 10, reader);
        Self { reader, limit, line: Vec::new(), skipping: false }
    }

    /// The next line that is not blank, or `None` once the stream has ended or failed.
    pub(super) async fn next(&mut self) -> Option<Line> {
        loop {
            let chunk = self.reader.fill_buf().await.unwrap_or_default();
            let is_over = chunk.is_empty();
            let part = chunk.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
            let (length, ends) = (part.len(), is_over || part.ends_with(b"\n"));
            if !self.skipping {
                self.line.extend_from_slice(part);
            }
            self.reader.consume(length);
            self.skipping &= !ends;
            if self.line.strip_suffix(b"\n").unwrap_or(&self.line).len() > self.limit {
                self.skipping = !ends;
                return Some(Line::Head(take(&mut self.line)));
            }
            if ends && !self.line.trim_ascii().is_empty() {
                return Some(Line::Whole(take(&mut self.line)));
            } else if is_over {
                return None;
            } else if ends {
                self.line.clear();
            }
        }
    }
}
