//! Reads the policy, the principals and the certificates again: on SIGHUP, when an operator asks,
//! when a file changes, and when a control plane says so.
//! Each is replaced only if it loads, whatever becomes of the others, so
//! that a broken policy cannot keep a key from being withdrawn.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep};
use writgate_runtime::PolicyChoice;
use writgate_server::{Reloader, Tls};

use super::recipe::Recipe;
use crate::Error;

/// A file must look the same twice, this far apart: half a policy may well be a valid one.
const LOOK: Duration = Duration::from_millis(500);
/// What failed is tried again this often, as its cure may lie in a file that is not watched.
const RETRY: Duration = Duration::from_secs(5);

pub(super) struct Reloading {
    policy: Part,
    principals: Part,
    certificates: Part,
    hangups: Hangups,
}

impl Reloading {
    /// Call it before the files are first read, so that no change goes unseen.
    pub(super) fn new(recipe: &Recipe<'_>) -> Result<Self, Error> {
        Ok(Self {
            policy: Part::of(recipe.policy_files()),
            principals: Part::of(recipe.args.principals.clone()),
            certificates: Part::of(recipe.args.listen.tls.files().cloned().collect()),
            hangups: Hangups::new()?,
        })
    }

    /// Runs for ever. It blocks its thread while it loads, so requests must be served on others.
    pub(super) async fn run(
        mut self,
        mut recipe: Recipe<'_>,
        mut reloader: Reloader,
        tls: Option<Tls>,
        mut policies: UnboundedReceiver<PolicyChoice>,
    ) {
        let mut tried = Instant::now();
        loop {
            let told = tokio::select! {
                () = self.hangups.next() => true,
                () = reloader.requested() => true,
                Some(policy) = policies.recv() => {
                    recipe.policy = policy;
                    true
                }
                () = sleep(LOOK), if !recipe.args.no_watch => false,
            };
            let retry = tried.elapsed() >= RETRY;
            let due = [&mut self.policy, &mut self.principals, &mut self.certificates]
                .map(|part| part.is_due(retry) || told);
            let [policy, principals, certificates] = due;
            if policy {
                self.policy = Part::of(recipe.policy_files());
                let kernel = recipe.kernel(Some(&reloader.kernel()));
                self.policy.loaded(kernel.map(|kernel| reloader.replace_kernel(kernel)));
            }
            if principals {
                let credentials = recipe.credentials();
                self.principals
                    .loaded(credentials.and_then(|new| Ok(reloader.replace_credentials(new)?)));
            }
            if certificates {
                self.certificates.loaded(tls.iter().try_for_each(|tls| Ok(tls.reload()?)));
            }
            if due.contains(&true) {
                let parts = [&self.policy, &self.principals, &self.certificates];
                let errors: Vec<_> =
                    parts.iter().filter_map(|part| part.error.as_deref()).collect();
                reloader.conclude(if errors.is_empty() { Ok(()) } else { Err(errors.join("; ")) });
                tried = Instant::now();
            }
        }
    }
}

/// Enough to tell that a file changed, or that a link now leads to another.
type Stamp = Option<(SystemTime, u64, Option<PathBuf>)>;

/// Files that load together.
struct Part {
    files: Vec<PathBuf>,
    loaded: Vec<Stamp>,
    seen: Vec<Stamp>,
    error: Option<String>,
}

impl Part {
    fn of(files: Vec<PathBuf>) -> Self {
        let seen = stamps(&files);
        Self { files, loaded: seen.clone(), seen, error: None }
    }

    fn is_due(&mut self, retry: bool) -> bool {
        let before = std::mem::replace(&mut self.seen, stamps(&self.files));
        before == self.seen && (self.seen != self.loaded || retry && self.error.is_some())
    }

    fn loaded(&mut self, outcome: Result<(), Error>) {
        self.loaded.clone_from(&self.seen);
        self.error = outcome.err().map(|error| error.to_string());
    }
}

fn stamps(files: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |path: &PathBuf| {
        let file = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((file.modified().ok()?, file.len(), path.canonicalize().ok()))
    };
    files.iter().map(stamp).collect()
}

struct Hangups(#[cfg(unix)] tokio::signal::unix::Signal);

impl Hangups {
    fn new() -> std::io::Result<Self> {
        Ok(Self(
            #[cfg(unix)]
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?,
        ))
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        if self.0.recv().await.is_some() {
            return;
        }
        std::future::pending().await
    }
}
