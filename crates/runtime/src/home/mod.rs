//! The state folder.

mod keys;
mod ledger;
#[cfg(feature = "postgres")]
mod postgres;
mod private;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

pub use keys::Keys;
pub(crate) use keys::random;
use ledger::Place;
use writgate_audit::CheckpointSink;
use writgate_core::Places;

use crate::{Error, LoadedPolicy};

/// Where a kernel keeps what must outlive it: the ledger, keys, checkpoints, generated
/// credentials and the digests of trusted policies. What it creates is for the owner only.
#[derive(Debug, Clone)]
pub struct Home {
    folder: PathBuf,
    ledger: Place,
    keys: PathBuf,
    checkpoint_copy: Option<PathBuf>,
    checkpoint_sink: Option<Remote>,
    is_short_lived: bool,
}

#[derive(Clone)]
struct Remote(Arc<dyn CheckpointSink>);

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.name())
    }
}

impl Home {
    /// Keeps everything in `folder`, which is created when first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        let (ledger, keys) = (Place::File(folder.join("ledger.db")), folder.join("keys"));
        Self {
            folder,
            ledger,
            keys,
            checkpoint_copy: None,
            checkpoint_sink: None,
            is_short_lived: false,
        }
    }

    /// `WRITGATE_HOME`, or else `writgate` in the platform's folder for state.
    pub fn locate() -> Result<Self, Error> {
        let var = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let platform = || match env::consts::OS {
            "macos" => Some(env::home_dir()?.join("Library/Application Support")),
            "windows" => var("LOCALAPPDATA"),
            _ => var("XDG_STATE_HOME")
                .filter(|folder| folder.is_absolute())
                .or_else(|| Some(env::home_dir()?.join(".local/state"))),
        };
        let folder = var("WRITGATE_HOME").or_else(|| Some(platform()?.join("writgate")));
        folder.map(Self::at).ok_or(Error::NoHome)
    }

    /// Keeps the ledger in the file `path` instead, or in the database of a `postgres://` URL.
    #[must_use]
    pub fn with_ledger(self, path: impl Into<PathBuf>) -> Self {
        Self { ledger: Place::parse(path.into()), ..self }
    }

    /// Keeps the keys in `folder` instead.
    #[must_use]
    pub fn with_keys(self, folder: impl Into<PathBuf>) -> Self {
        Self { keys: folder.into(), ..self }
    }

    /// Also appends every checkpoint to `path`, which should be beyond this machine's reach.
    #[must_use]
    pub fn with_checkpoint_copy(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint_copy: Some(path.into()), ..self }
    }

    /// Also sends every checkpoint to `sink`.
    #[must_use]
    pub fn with_checkpoint_sink(self, sink: Arc<dyn CheckpointSink>) -> Self {
        Self { checkpoint_sink: Some(Remote(sink)), ..self }
    }

    /// Says that the process makes a call or two and exits, which a ledger in a file can make
    /// cheaper.
    #[must_use]
    #[doc(hidden)]
    pub fn short_lived(self) -> Self {
        Self { is_short_lived: true, ..self }
    }

    /// The state folder itself, with no slash at its end.
    #[doc(hidden)]
    pub fn folder(&self) -> &Path {
        self.folder.components().as_path()
    }

    /// Makes the folder `name` in it, for its owner only.
    #[doc(hidden)]
    pub fn make_folder(&self, name: &str) -> std::io::Result<()> {
        private::folder(&self.folder.join(name))
    }

    /// The folder of signed checkpoints.
    pub fn checkpoint_folder(&self) -> PathBuf {
        self.folder.join("checkpoints")
    }

    /// The keys, which are generated if there are none.
    pub fn keys(&self) -> Result<Keys, Error> {
        Keys::load_or_create(&self.keys)
    }

    /// The keys, if there are any.
    pub fn existing_keys(&self) -> Result<Option<Keys>, Error> {
        Keys::load(&self.keys)
    }

    /// Signs with new keys from the next start on. The old ones are kept for verifying.
    pub fn rotate_keys(&self) -> Result<Keys, Error> {
        Keys::rotate(&self.keys)
    }

    /// The credential in the file `name`, and where that is. One that begins with `prefix` is
    /// generated if there is none.
    #[doc(hidden)]
    pub fn credential(&self, name: &str, prefix: &str) -> Result<(String, PathBuf), Error> {
        let path = self.credential_folder().join(name);
        if !path.exists() {
            let fresh = format!("{prefix}{}\n", hex::encode(random::<24>()?));
            private::create(&path, fresh.as_bytes()).map_err(Error::io("write", &path))?;
        }
        let text = crate::bounded::read_text(&path).map_err(Error::io("read", &path))?;
        Ok((text.trim().into(), path))
    }

    /// Lets `policy` be used when it is found in a working directory, until any of its files
    /// changes.
    pub fn trust(&self, policy: &LoadedPolicy) -> Result<(), Error> {
        let path = self.trust_folder().join(policy.digest.to_string());
        let note: String =
            policy.files.iter().map(|file| format!("{}\n", file.display())).collect();
        private::create(&path, note.as_bytes()).map_err(Error::io("write", &path))
    }

    /// Whether `policy` was trusted in exactly this form.
    pub fn trusts(&self, policy: &LoadedPolicy) -> bool {
        self.trust_folder().join(policy.digest.to_string()).is_file()
    }

    /// Keeps `bytes` as the file `name`, where no call can touch it.
    #[doc(hidden)]
    pub fn keep(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.trust_folder().join(name);
        private::replace(&path, bytes).map_err(Error::io("write", &path))
    }

    /// What was last [kept](Self::keep) as `name`.
    #[doc(hidden)]
    pub fn kept(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.trust_folder().join(name);
        path.exists().then(|| fs::read(&path)).transpose().map_err(Error::io("read", &path))
    }

    /// What no call may touch. A workspace inside the state folder stays usable.
    pub(crate) fn own_paths(&self, places: &Places) -> Vec<PathBuf> {
        let holds_root = dunce::canonicalize(&self.folder)
            .is_ok_and(|f| Path::new(places.root()).starts_with(f));
        let mut paths = vec![self.keys.clone(), self.checkpoint_folder()];
        paths.extend([self.credential_folder(), self.trust_folder()]);
        paths.extend(self.checkpoint_copy.clone());
        paths.extend((!holds_root).then(|| self.folder.clone()));
        #[cfg(feature = "sqlite")]
        if let Place::File(path) = &self.ledger {
            paths.extend(writgate_audit::SqliteLedger::files(path));
        }
        paths
    }

    fn credential_folder(&self) -> PathBuf {
        self.folder.join("credentials")
    }

    fn trust_folder(&self) -> PathBuf {
        self.folder.join("trusted")
    }
}
