//! Files of JSON lines that many processes append to, and that a crash may leave torn.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::{Duration, Instant};

/// How long another program may keep a lock before its waiter gives up.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// A file that no other writer touches until this is dropped, and that ends with a whole line.
pub(crate) struct Appender<'a>(&'a File);

impl<'a> Appender<'a> {
    /// Locks `file`, whose lines begin with `opening`, and mends its end.
    pub(crate) fn lock(mut file: &'a File, opening: &[u8]) -> io::Result<Self> {
        lock_patiently(file)?;
        let locked = Self(file);
        let (whole, len) = whole_len(file, opening)?;
        if whole < len {
            file.set_len(whole)?;
        } else if !ends_line(file, len)? {
            file.write_all(b"\n")?;
        }
        Ok(locked)
    }

    /// Appends whole lines.
    pub(crate) fn append(&mut self, mut lines: impl Read) -> io::Result<()> {
        io::copy(&mut lines, &mut self.0).map(drop)
    }
}

impl Drop for Appender<'_> {
    fn drop(&mut self) {
        // Closing the file would release it too.
        drop(self.0.unlock());
    }
}

/// Takes the exclusive lock on `file`, unless another keeps it for too long.
pub(crate) fn lock_patiently(file: &File) -> io::Result<()> {
    let since = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if since.elapsed() < PATIENCE => pause(since),
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(io::ErrorKind::TimedOut, "it stayed locked"));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// Waits a little for a lock, and longer the longer it has been wanted.
pub(crate) fn pause(since: Instant) {
    let span = since.elapsed() / 4;
    std::thread::sleep(span.clamp(Duration::from_micros(50), Duration::from_millis(2)));
}

/// The length of `file` without a torn last line, and with it.
///
/// Only what an interrupted append can leave counts as torn: the start of one of our lines, or
/// the zeros of a block that was never written. Other text is somebody's, and stays.
pub(crate) fn whole_len(file: &File, opening: &[u8]) -> io::Result<(u64, u64)> {
    let len = file.metadata()?.len();
    if ends_line(file, len)? {
        return Ok((len, len));
    }
    let (start, line) = line_before(file, len)?;
    let written = line.split(|byte| *byte == 0).next().unwrap_or_default();
    let torn = (written.starts_with(opening) || opening.starts_with(written))
        && serde_json::from_slice::<serde::de::IgnoredAny>(&line).is_err();
    Ok((if torn { start } else { len }, len))
}

fn ends_line(file: &File, len: u64) -> io::Result<bool> {
    Ok(len == 0 || read_at(file, len - 1, 1)? == b"\n")
}

/// The line that ends at the offset `end`, and where it starts. Of a line that is longer than any
/// of ours, only the last part is returned.
pub(crate) fn line_before(file: &File, end: u64) -> io::Result<(u64, Vec<u8>)> {
    const LONGEST: u64 = 128 << 20;
    let mut span = 2048;
    loop {
        let start = end.saturating_sub(span);
        let mut bytes = read_at(file, start, end - start)?;
        let line = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
        match line.iter().rposition(|byte| *byte == b'\n') {
            Some(at) => return Ok((start + at as u64 + 1, bytes.split_off(at + 1))),
            None if start == 0 || span >= LONGEST => return Ok((start, bytes)),
            None => span *= 4,
        }
    }
}

fn read_at(mut file: &File, start: u64, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(len).unwrap_or(0));
    file.seek(SeekFrom::Start(start))?;
    file.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}
