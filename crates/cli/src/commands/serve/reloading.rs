//! Reads the policy, the principals and the certificates again: on SIGHUP, when an operator asks,
//! when a file changes, and when a control plane says so.
//! Each is replaced only if it loads, whatever becomes of the others, so
//! that a broken policy cannot keep a key from being withdrawn.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep};
use writgate_server::Tls;
use writgate_server::internal::Reloader;

use super::recipe::Recipe;
use super::watched::{LOOK, Watched};
use crate::Error;
use crate::commands::fleet::News;

/// What failed is tried again this often, as its cure may lie in a file that is not watched.
const RETRY: Duration = Duration::from_secs(5);

pub(super) struct Reloading {
    policy: Watched,
    principals: Watched,
    certificates: Watched,
    hangups: Hangups,
}

impl Reloading {
    /// Call it before the files are first read, so that no change goes unseen.
    pub(super) fn new(recipe: &Recipe<'_>) -> Result<Self, Error> {
        Ok(Self {
            policy: Watched::of(recipe.policy_files()),
            principals: Watched::of(recipe.args.principals.clone()),
            certificates: Watched::of(recipe.args.listen.tls.files().cloned().collect()),
            hangups: Hangups::new()?,
        })
    }

    /// Runs for ever. It blocks its thread while it loads, so requests must be served on others.
    pub(super) async fn run(
        mut self,
        mut recipe: Recipe<'_>,
        mut reloader: Reloader,
        tls: Option<Tls>,
        mut fleet: UnboundedReceiver<News>,
    ) {
        let (mut tried, mut behind) = (Instant::now(), None);
        loop {
            let was_behind = behind.clone();
            let told = tokio::select! {
                () = self.hangups.next() => true,
                () = reloader.requested() => true,
                Some(News { policy, trouble }) = fleet.recv() => {
                    behind = trouble;
                    policy.map(|policy| recipe.policy = policy).is_some()
                }
                () = sleep(LOOK), if !recipe.args.no_watch => false,
            };
            let retry = tried.elapsed() >= RETRY;
            let due = [&mut self.policy, &mut self.principals, &mut self.certificates]
                .map(|part| part.is_due(retry) || told);
            let [policy, principals, certificates] = due;
            if policy {
                self.policy = Watched::of(recipe.policy_files());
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
            if due.contains(&true) || behind != was_behind {
                let parts = [&self.policy, &self.principals, &self.certificates];
                let errors = parts.iter().filter_map(|part| part.error.as_deref());
                let errors = Vec::from_iter(errors.chain(behind.as_deref()));
                reloader.conclude(if errors.is_empty() { Ok(()) } else { Err(errors.join("; ")) });
                tried = Instant::now();
            }
        }
    }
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
