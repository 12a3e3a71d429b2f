//! Keeps a session in the folder where it began.
//!
//! A host's working directory follows the agent's `cd`. If the root did too, the agent could choose
//! its own workspace and policy, and leave its run behind.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use writgate_runtime::Home;
use writgate_runtime::core::Digest;

use super::{Error, Event};

const VERSION: &str = "1\n";

/// The folder of the first event of `event`'s session, which `home` remembers.
pub fn first_folder(home: &Home, event: &Event) -> Result<PathBuf, Error> {
    let name =
        Digest::of("session", &[event.host.to_string().as_bytes(), event.session.as_bytes()]);
    let path = state(home, "sessions").join(name.to_string());
    let known = || {
        let text = fs::read_to_string(&path)?;
        let newer = || io::Error::other("it is damaged, or from a later Writgate; remove it");
        text.strip_prefix(VERSION).map(PathBuf::from).ok_or_else(newer)
    };
    match known() {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        known => return known.map_err(Error::io("read", &path)),
    }
    let folder = event.folder().unwrap_or(Path::new("."));
    let real = dunce::canonicalize(folder).map_err(Error::io("work in", folder))?;
    // Another event of the session may get there first, and then its folder is the one.
    create(&path, format!("{VERSION}{}", real.display()).as_bytes())
        .and_then(|()| known())
        .map_err(Error::io("write", &path))
}

/// The folder `name` in the state folder.
pub(super) fn state(home: &Home, name: &str) -> PathBuf {
    home.checkpoint_folder().with_file_name(name)
}

/// Makes the file whole and for its owner only, unless it is there.
pub(super) fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        Ok(_) | Err(_) => Ok(()),
    }
}
