//! The real kernel in a temporary folder, with a clock that a scenario can move.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use serde_json::{Map, Value};
use writgate_runtime::core::{Clock, Places, Record, Timestamp};
use writgate_runtime::{Builder, Document, Kernel, PolicyChoice, Reply};

use crate::Error;
use crate::scenario::Fixture;

pub(crate) struct Stage {
    /// The folder's real name.
    top: PathBuf,
    clock: Arc<Scripted>,
    _folder: tempfile::TempDir,
}

struct Scripted(AtomicI64);

impl Clock for Scripted {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::Relaxed))
    }
}

impl Stage {
    pub(crate) fn new() -> io::Result<Self> {
        // The usual name begins with a dot, so a rule against hidden files would deny everything.
        let folder = tempfile::Builder::new().prefix("stage").tempdir()?;
        let top = folder.path().canonicalize()?;
        fs::create_dir(top.join(Fixture::WORKSPACE))?;
        fs::create_dir(top.join(Fixture::HOME))?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let clock = Arc::new(Scripted(Timestamp::default().after(now).millis().into()));
        Ok(Self { top, clock, _folder: folder })
    }

    pub(crate) fn places(&self) -> Result<Places, Error> {
        Ok(self.builder().places()?)
    }

    pub(crate) fn kernel(&self, policy: PolicyChoice) -> Result<Kernel, Error> {
        Ok(self.builder().policy(policy).clock(self.clock.clone()).build()?)
    }

    pub(crate) fn wait(&self, span: Duration) {
        self.clock.0.store(self.clock.now().after(span).millis(), Ordering::Relaxed);
    }

    pub(crate) fn add_file(&self, name: &Fixture, content: &str) -> io::Result<()> {
        io::Write::write_all(&mut fs::File::create_new(self.make_way(name)?)?, content.as_bytes())
    }

    #[cfg(unix)]
    pub(crate) fn add_link(&self, name: &Fixture, target: &str) -> io::Result<()> {
        let in_home = target.strip_prefix("~/").map(|rest| self.top.join(Fixture::HOME).join(rest));
        std::os::unix::fs::symlink(in_home.unwrap_or_else(|| target.into()), self.make_way(name)?)
    }

    #[cfg(not(unix))]
    pub(crate) fn add_link(&self, _: &Fixture, _: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// The content of the absolute `path`, if it really is one of the scenario's own files.
    pub(crate) fn content(&self, path: &str) -> Option<String> {
        let real = Path::new(path).canonicalize().ok().filter(|real| real.starts_with(&self.top));
        fs::read_to_string(real?).ok()
    }

    /// `text` with the temporary folder's names as a scenario writes them, so that reports repeat.
    pub(crate) fn portable(&self, text: &str) -> String {
        let top = self.top.to_string_lossy();
        text.replace(&format!("{top}/{}", Fixture::WORKSPACE), ".")
            .replace(&format!("{top}/{}", Fixture::HOME), "~")
            .replace(&*top, "..")
    }

    fn builder(&self) -> Builder {
        let (root, home) = (self.top.join(Fixture::WORKSPACE), self.top.join(Fixture::HOME));
        offline().root(root).user_home(home)
    }

    /// Makes the folders above `name`. A link among them could lead out of the temporary folder.
    fn make_way(&self, name: &Fixture) -> io::Result<PathBuf> {
        let mut path = self.top.clone();
        for part in name.parts() {
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(_) => return Err(io::Error::other("it lies beneath a link or a file")),
                Err(_) => fs::create_dir(&path)?,
            }
            path.push(part);
        }
        Ok(path)
    }
}

/// A builder whose kernel keeps its ledger in memory and contacts nothing.
pub(crate) fn offline() -> Builder {
    Kernel::builder().offline()
}

/// `policy` with `keys` laid over it, as a file that extends it would.
pub(crate) fn overlaid(
    policy: &PolicyChoice,
    keys: &Map<String, Value>,
    stage: &Stage,
) -> Result<PolicyChoice, Error> {
    let parent = match policy {
        _ if keys.is_empty() => return Ok(policy.clone()),
        PolicyChoice::Preset(preset) => PathBuf::from(preset.name()),
        PolicyChoice::File(path) => std::path::absolute(path)?,
        PolicyChoice::Text(text) => {
            let made = tempfile::NamedTempFile::new_in(&stage.top)?.keep();
            let (mut file, path) = made.map_err(|failure| failure.error)?;
            io::Write::write_all(&mut file, text.as_bytes())?;
            path
        }
        PolicyChoice::Documents(all) => {
            let mut keys = keys.clone();
            keys.insert("extends".into(), "./parent.yaml".into());
            let child = Document::new("policy", Value::from(keys).to_string().into());
            return Ok(PolicyChoice::Documents([child].into_iter().chain(all.clone()).collect()));
        }
        _ => return Err(io::Error::other("this kind of policy cannot be extended").into()),
    };
    let mut keys = keys.clone();
    keys.insert("extends".into(), parent.to_string_lossy().into());
    Ok(PolicyChoice::Text(format!("{:#}", Value::from(keys))))
}

/// The record of the decision that gave `reply`.
pub(crate) async fn record_of(
    kernel: &Kernel,
    reply: &Reply<writgate_runtime::core::Allowed>,
) -> Result<Record, Error> {
    let id = match reply {
        Reply::Done(allowed) => allowed.call,
        Reply::Pending(held) => held.call,
        Reply::Denied(denied) => denied.call,
    };
    let stored = kernel.ledger().records(id.run(), id.seq(), 1).await?;
    let record = stored.first().map(Record::read).transpose()?.flatten();
    record.ok_or_else(|| writgate_runtime::core::Error::UnknownRun(id.run()).into())
}
