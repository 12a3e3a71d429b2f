use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use writgate_audit::{Archive, Report, Verification};
use writgate_forensics::RemoteLog;
use writgate_runtime::core::Ledger;
use writgate_runtime::{Builder, Home, Kernel, Keys, PolicyChoice, Preset};

use crate::error::Error;

/// The policy that is used if it is in the working directory and none is named.
pub(crate) const LOCAL_POLICY: &str = "writgate.yaml";

/// The flags that all commands share.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
pub(crate) struct Settings {
    /// A policy file or a preset [default: ./writgate.yaml once trusted, else safe]
    #[arg(long, global = true, value_name = "FILE|PRESET")]
    pub(crate) policy: Option<OsString>,
    /// The workspace, against which relative paths resolve [default: the working directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) root: Option<PathBuf>,
    /// The ledger: a file, or postgres://user@host/name [default: ledger.db in WRITGATE_HOME]
    #[arg(long, global = true, value_name = "PATH|URL")]
    pub(crate) db: Option<PathBuf>,
    /// The folder of keys [default: keys in WRITGATE_HOME]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) keys: Option<PathBuf>,
    /// A file or an HTTP endpoint beyond this machine's reach that also gets every checkpoint
    #[arg(long, global = true, value_name = "PATH|URL")]
    pub(crate) checkpoint_sink: Option<PathBuf>,
    /// Record what the policy would deny or hold, and let it run anyway
    #[arg(long, global = true)]
    pub(crate) observe: bool,
    /// Print JSON on stdout, and nothing else there
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The state folder that an installed hook has pinned, in place of WRITGATE_HOME.
    #[arg(skip)]
    pub(crate) state: Option<PathBuf>,
    /// The process makes a call or two and exits, as a hook's does.
    #[arg(skip)]
    pub(crate) short_lived: bool,
}

impl Settings {
    pub(crate) fn home(&self) -> Result<Home, Error> {
        let mut home = self.state.as_ref().map(Home::at).map_or_else(Home::locate, Ok)?;
        if let Some(db) = &self.db {
            home = home.with_ledger(db);
        }
        if let Some(keys) = &self.keys {
            home = home.with_keys(keys);
        }
        if let Some(sink) = &self.checkpoint_sink {
            home = match RemoteLog::at(sink)? {
                Some(remote) => home.with_checkpoint_sink(Arc::new(remote)),
                None => home.with_checkpoint_copy(sink),
            };
        }
        Ok(if self.short_lived { home.short_lived() } else { home })
    }

    /// A builder that knows the root, and nothing else yet.
    pub(crate) fn rooted(&self) -> Builder {
        self.root.iter().fold(Kernel::builder(), |builder, root| builder.root(root))
    }

    /// The policy to use, whether or not it is trusted.
    pub(crate) fn policy(&self) -> Result<PolicyChoice, Error> {
        self.policy_or(Preset::Safe)
    }

    /// A builder with the root, the home and the policy, which must be trusted if it was found.
    pub(crate) fn governed(&self, default: Preset) -> Result<Builder, Error> {
        let builder = self.rooted().policy(self.policy_or(default)?).home(self.home()?);
        let builder = if self.observe { builder.observe() } else { builder };
        Ok(if self.policy_was_found() { builder.only_if_trusted() } else { builder })
    }

    fn policy_or(&self, default: Preset) -> Result<PolicyChoice, Error> {
        Ok(match &self.policy {
            Some(given) => PolicyChoice::parse(given)?,
            None if self.policy_was_found() => PolicyChoice::File(LOCAL_POLICY.into()),
            None => default.into(),
        })
    }

    /// Whether the policy lies in the working directory and was not named. A dangling link counts,
    /// so that it is an error and not a silent change of policy.
    pub(crate) fn policy_was_found(&self) -> bool {
        self.policy.is_none() && Path::new(LOCAL_POLICY).symlink_metadata().is_ok()
    }

    /// Whether nothing has been recorded yet in the default place.
    pub(crate) fn is_fresh(&self) -> Result<bool, Error> {
        Ok(self.db.is_none() && !self.home()?.has_ledger())
    }

    /// The ledger, for commands that only look.
    pub(crate) fn reader(&self) -> Result<Arc<dyn Ledger>, Error> {
        Ok(self.home()?.read_ledger()?)
    }

    /// The ledger, for signing and pruning. A flush gives `copy` the whole checkpoint log.
    pub(crate) fn archive(&self, copy: Option<&Path>) -> Result<Arc<dyn Archive>, Error> {
        let home = copy.into_iter().fold(self.home()?, Home::with_checkpoint_copy);
        copy.into_iter().try_for_each(|copy| home.gather_checkpoints(copy))?;
        Ok(home.open_archive(&self.ledger_keys()?)?)
    }

    /// Verifies the ledger, even one that cannot be opened.
    pub(crate) async fn verify(&self, how: &Verification) -> Result<Report, Error> {
        Ok(self.home()?.verify_with(how.clone()).await?)
    }

    /// A kernel for an operator's commands, which no policy judges.
    pub(crate) fn operator(&self) -> Result<Kernel, Error> {
        let (home, keys) = (self.home()?, self.ledger_keys()?);
        Ok(Kernel::builder().preset(Preset::DenyAll).root("/").home(home).keys(keys).build()?)
    }

    /// The keys of a ledger that exists.
    pub(crate) fn ledger_keys(&self) -> Result<Keys, Error> {
        let home = self.home()?;
        if !home.has_ledger() {
            let path = home.ledger_path().display();
            return Err(Error::usage(format!(
                "there is no ledger at {path}; give the kernel's --db or WRITGATE_HOME"
            )));
        }
        if !home.ledger_path().exists() {
            // A mistyped URL must not get a new, empty ledger for an order to be lost in.
            home.read_ledger()?;
        }
        // Fresh keys would sign checkpoints that the kernel's own keys cannot verify.
        home.existing_keys()?.ok_or_else(|| {
            Error::usage(
                "this ledger's keys are not here; give the kernel's --keys or WRITGATE_HOME",
            )
        })
    }
}

/// The name under which an operator's orders are recorded.
pub(crate) fn operator_name() -> String {
    ["USER", "USERNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "operator".into())
}
