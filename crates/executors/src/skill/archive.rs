//! Reads archives entry by entry. The format is told by content, since a URL need not name it.

use std::fmt::Display;
use std::io::{self, Cursor, Read};

use flate2::bufread::{GzDecoder, MultiGzDecoder};
use tar::EntryType;
use zip::ZipArchive;

use super::Error;
use super::contents::{Contents, MAX_ENTRIES, MAX_TOTAL, not_plain, too_large, too_many};

/// The tar crate reads long names and extended headers whole, so the stream has a limit too.
const MAX_TAR: u64 = MAX_TOTAL + MAX_ENTRIES as u64 * 4096;

pub(super) fn read(bytes: &[u8]) -> Result<Contents, Error> {
    match bytes {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => read_zip(bytes),
        // BSD tar pads what it writes to a pipe, and the padding is no second member.
        [0x1f, 0x8b, ..] if bytes.ends_with(&[0; 10]) => read_tar(GzDecoder::new(bytes)),
        [0x1f, 0x8b, ..] => read_tar(MultiGzDecoder::new(bytes)),
        _ if bytes.get(257..262) == Some(b"ustar") => read_tar(bytes),
        _ => Err(Error::refused("this is not a .tar.gz, .tar or .zip archive")),
    }
}

fn read_tar(stream: impl Read) -> Result<Contents, Error> {
    let mut stream = stream.take(MAX_TAR);
    let contents = tar_entries(&mut stream).and_then(|contents| {
        // gzip's own checksum comes last.
        io::copy(&mut stream, &mut io::sink()).map_err(damaged)?;
        Ok(contents)
    });
    if stream.limit() == 0 { Err(too_large()) } else { contents }
}

fn tar_entries(stream: impl Read) -> Result<Contents, Error> {
    let (mut archive, mut contents) = (tar::Archive::new(stream), Contents::default());
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let name = String::from_utf8(entry.path_bytes().into_owned())
            .map_err(|_| Error::refused("a name in the archive is not UTF-8"))?;
        match entry.header().entry_type() {
            EntryType::Directory => contents.add_folder(&name)?,
            EntryType::Regular if name.ends_with('/') => contents.add_folder(&name)?,
            EntryType::Regular | EntryType::Continuous => {
                let (mode, size) = (entry.header().mode().unwrap_or(0), entry.size());
                if contents.add_file(&name, mode, entry, damaged)? != size {
                    return Err(damaged(format!("it ends within {name}")));
                }
            }
            // `git archive` notes its commit in one.
            EntryType::XGlobalHeader => contents.count()?,
            EntryType::Symlink | EntryType::Link => return Err(not_plain(&name, "a link")),
            _ => return Err(not_plain(&name, "a device, a FIFO or another special file")),
        }
    }
    Ok(contents)
}

fn read_zip(bytes: &[u8]) -> Result<Contents, Error> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if archive.len() > MAX_ENTRIES {
        return Err(too_many());
    } else if archive.has_duplicate_names() {
        return Err(Error::refused("a name in the archive is there twice"));
    }
    let mut contents = Contents::default();
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        let mode = entry.unix_mode().unwrap_or(0);
        // The type bits of a Unix mode, which other systems leave empty.
        match mode >> 12 & 0o17 {
            0o12 => return Err(not_plain(&name, "a link")),
            0o04 => contents.add_folder(&name)?,
            0 | 0o10 if name.ends_with(['/', '\\']) => contents.add_folder(&name)?,
            0 | 0o10 => drop(contents.add_file(&name, mode, entry, damaged)?),
            _ => return Err(not_plain(&name, "a device, a FIFO or another special file")),
        }
    }
    Ok(contents)
}

fn damaged(why: impl Display) -> Error {
    Error::refused(format!("the archive cannot be read: {why}"))
}
