use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use writgate_adapters::hook::LOCAL_POLICY;
use writgate_audit::{Archive, Report, Verification};
use writgate_forensics::RemoteLog;
use writgate_runtime::core::Ledger;
use writgate_runtime::{Builder, Home, Kernel, Keys, PolicyChoice, Preset};

use crate::error::Error;

/// The flags that all commands share.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
pub(crate) struct Settings {
    /// A policy file or a preset [default: ./writgate.yaml once trusted; else assistant for mcp,
    /// workspace-assistant for hook and exec, and safe for the rest]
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

    /// What another `writgate` needs in order to act as this one, from any folder and with any
    /// environment. Each is the name of a flag, and its value.
    pub(crate) fn pinned(&self) -> Result<Vec<(&'static str, String)>, Error> {
        let is_preset = matches!(self.policy()?, PolicyChoice::Preset(_));
        let given = [
            ("home", Some(self.home()?.folder().into())),
            ("policy", self.policy.as_ref().map(PathBuf::from)),
            ("root", self.root.clone()),
            ("db", self.db.clone()),
            ("keys", self.keys.clone()),
            ("checkpoint-sink", self.checkpoint_sink.clone()),
        ];
        let pin = |(flag, path): (&'static str, PathBuf)| {
            let is_name = path.to_string_lossy().contains("://") || flag == "policy" && is_preset;
            Ok((flag, text_of(if is_name { path } else { std::path::absolute(path)? })?))
        };
        given.into_iter().filter_map(|(flag, path)| Some((flag, path?))).map(pin).collect()
    }

    /// Loads the policy if one is named. Pinned and broken, it would stop every call.
    pub(crate) fn check_policy(&self) -> Result<(), Error> {
        if self.policy.is_some() {
            self.policy()?.load(&self.rooted().places()?)?;
        }
        Ok(())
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
        if !home.ledger_path().metadata().is_ok_and(|file| file.len() > 0) {
            // A mistyped URL or an emptied file must not get a new ledger for an order to be lost in.
            home.read_ledger()?;
        }
        // Fresh keys would sign checkpoints that the kernel's own keys cannot verify.
        home.existing_keys()?.ok_or_else(|| {
            Error::usage(
                "this ledger's keys are not here; give the kernel's WRITGATE_HOME, and its --keys if any",
            )
        })
    }
}

/// This program, as another's settings name it.
pub(crate) fn program() -> Result<String, Error> {
    text_of(std::env::current_exe()?)
}

fn text_of(path: PathBuf) -> Result<String, Error> {
    path.into_os_string().into_string().map_err(|path| {
        let path = path.display();
        Error::usage(format!("{path} is not UTF-8, so no settings can name it; move or rename it"))
    })
}

/// The variable that stands for `flag`.
pub(crate) fn variable(flag: &str) -> String {
    format!("WRITGATE_{}", flag.to_uppercase().replace('-', "_"))
}

/// The name under which an operator's orders are recorded.
pub(crate) fn operator_name() -> String {
    ["USER", "USERNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or_else(|| "operator".into())
}
