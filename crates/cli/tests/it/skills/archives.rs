//! Archives, among them some that no honest tool would write.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;

pub(super) const MANIFEST: &str = "---\nname: tidy\ndescription: Tidies notes.\n---\nSort them.\n";

/// A tar of `entries`, each set-user-ID and under exactly the name given.
pub(super) fn tar(entries: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, kind, content) in entries {
        let mut header = Header::new_gnu();
        header.as_old_mut().name.iter_mut().zip(name.bytes()).for_each(|(to, byte)| *to = byte);
        header.set_entry_type(*kind);
        header.set_mode(if name.ends_with(".sh") { 0o6777 } else { 0o4666 });
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

/// A tar of a valid `SKILL.md` and `more`.
pub(super) fn skill(more: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    tar(&[&[("SKILL.md", EntryType::Regular, MANIFEST.as_bytes())], more].concat())
}

pub(super) fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

/// A zip of `files`. One named `link` is a link.
pub(super) fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    for (name, content) in files {
        if *name == "link" {
            writer.add_symlink(*name, *content, options).unwrap();
        } else {
            let mode = if name.ends_with(".sh") { 0o755 } else { 0o644 };
            writer.start_file(*name, options.unix_permissions(mode)).unwrap();
            writer.write_all(content.as_bytes()).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}
