use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

use crate::Error;

/// A Unix socket, whose file goes when it does.
pub(super) struct Socket {
    listener: UnixListener,
    path: PathBuf,
}

/// Takes the place of a socket that a dead process left, and of nothing else.
pub(super) fn bind(path: &Path, mode: u32) -> Result<Socket, Error> {
    let fail = |why: io::Error| {
        Error::Setting(format!("cannot listen on {}: {why}; choose another path", path.display()))
    };
    let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    let refused = |why: io::Error| why.kind() == ErrorKind::ConnectionRefused;
    if is_socket && std::os::unix::net::UnixStream::connect(path).is_err_and(refused) {
        fs::remove_file(path).map_err(fail)?;
    }
    let socket = Socket { listener: UnixListener::bind(path).map_err(fail)?, path: path.into() };
    fs::set_permissions(path, Permissions::from_mode(mode)).map_err(fail)?;
    Ok(socket)
}

impl Socket {
    pub(super) async fn accept(&self) -> io::Result<UnixStream> {
        Ok(self.listener.accept().await?.0)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // One that stays is replaced at the next start.
        drop(fs::remove_file(&self.path));
    }
}
