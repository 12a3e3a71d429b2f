use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use writgate_audit::MemoryLedger;
use writgate_core::internal::Checker;
use writgate_core::{
    Approver, Args, Capability, Clock, Declaration, Driver, Fault, Firewall, Gate, Ledger,
    LedgerKey, Parts, Places, PolicyEngine, Sink, Timestamp, TokenProvider,
};
use writgate_policy_engine::Preset;
use writgate_taint::TaintTracker;

use crate::drivers::{self, Setup};
use crate::engines::{NO_RULES, Narrowed, NoObjection};
use crate::registry::Registry;
use crate::sinks::Tee;
use crate::spellings::Spellings;
use crate::{Error, Function, Home, Kernel, Keys, LoadedPolicy, PolicyChoice};

/// Chooses the parts of a [`Kernel`]. Every part has a default.
#[derive(Default)]
#[must_use]
pub struct Builder {
    policy: Option<PolicyChoice>,
    only_if_trusted: bool,
    engine: Option<Arc<dyn PolicyEngine>>,
    root: Option<PathBuf>,
    user_home: Option<PathBuf>,
    home: Option<Home>,
    keys: Option<Keys>,
    ledger: Option<Arc<dyn Ledger>>,
    drivers: Vec<Arc<dyn Driver>>,
    fallbacks: Vec<Arc<dyn Driver>>,
    other_roots: Vec<PathBuf>,
    declared: Vec<(String, Declaration)>,
    servers: Vec<(String, String)>,
    observe: bool,
    offline: bool,
    checker: Option<Arc<dyn Checker>>,
    predecessor: Option<Kernel>,
    sinks: Vec<Arc<dyn Sink>>,
    tokens: Option<Arc<dyn TokenProvider>>,
    firewall: Option<Arc<dyn Firewall>>,
    clock: Option<Arc<dyn Clock>>,
    approver: Option<Arc<dyn Approver>>,
    protected: Vec<PathBuf>,
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    databases: Vec<(String, String)>,
    #[cfg(feature = "shell")]
    foreground: Option<writgate_executors::shell::Foreground>,
}

impl Builder {
    /// Uses a preset as the policy. The default is [`Preset::Safe`].
    pub fn preset(self, preset: Preset) -> Self {
        self.policy(preset.into())
    }

    /// Uses a preset, a file or text as the policy.
    pub fn policy(self, policy: PolicyChoice) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// Refuses the policy unless the [`home`](Self::home) trusts it. Use this for a file that was
    /// found and not named, so that a cloned repository cannot loosen its own guard.
    pub fn only_if_trusted(self) -> Self {
        Self { only_if_trusted: true, ..self }
    }

    /// Adds an engine of your own, which can only narrow the policy. If no policy is chosen, it
    /// takes the place of the rules, and sequences, quarantine and the root still hold.
    pub fn engine(self, engine: impl PolicyEngine + 'static) -> Self {
        Self { engine: Some(Arc::new(engine)), ..self }
    }

    /// Sets the workspace, against which relative paths resolve. The default is the working
    /// directory.
    pub fn root(self, root: impl Into<PathBuf>) -> Self {
        Self { root: Some(root.into()), ..self }
    }

    /// Sets what `~` means. The default is the home of the user who runs the kernel.
    pub fn user_home(self, folder: impl Into<PathBuf>) -> Self {
        Self { user_home: Some(folder.into()), ..self }
    }

    /// Keeps the ledger, keys and checkpoints on disk. Without this they are in memory, and a
    /// quarantine ends with the process.
    pub fn home(self, home: Home) -> Self {
        Self { home: Some(home), ..self }
    }

    /// Uses these keys instead of the home's or fresh ones.
    pub fn keys(self, keys: Keys) -> Self {
        Self { keys: Some(keys), ..self }
    }

    /// Uses this ledger instead of the home's or one in memory. Kernels that share a ledger need
    /// the same [`keys`](Self::keys).
    pub fn ledger(self, ledger: Arc<dyn Ledger>) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    /// Adds a driver. It replaces a built-in one for the capabilities that it offers.
    pub fn driver(mut self, driver: impl Driver + 'static) -> Self {
        self.drivers.push(Arc::new(driver));
        self
    }

    /// Offers a closure as a capability.
    pub fn function<F>(
        self,
        capability: Capability,
        work: impl Fn(Args) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, Fault>> + Send + 'static,
    {
        self.driver(Function::new(capability, work))
    }

    /// Adds a driver that is tried when those before it fail. It may offer only reads.
    pub fn fallback(mut self, driver: impl Driver + 'static) -> Self {
        self.fallbacks.push(Arc::new(driver));
        self
    }

    /// Says what the tool `capability` does, unless the policy declares it.
    pub fn declare(mut self, capability: &str, declaration: Declaration) -> Self {
        self.declared.push((capability.into(), declaration));
        self
    }

    /// Gives the MCP server `name` the shipped declarations of `like`: `filesystem`, `git` or
    /// `fetch`. A server of such a name has them already.
    #[doc(hidden)]
    pub fn mcp_server(mut self, name: &str, like: &str) -> Self {
        self.servers.push((name.into(), like.into()));
        self
    }

    /// Counts another folder as part of the workspace.
    pub fn other_root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.other_roots.push(folder.into());
        self
    }

    /// Lets through what the policy would stop, hard rules aside, and records what the verdict
    /// would have been. This is for drafting a policy, and protects against little.
    pub fn observe(self) -> Self {
        Self { observe: true, ..self }
    }

    /// For simulations: the policy's sinks are not fed, its credentials are not loaded, and its
    /// external checks are taken to have no objection.
    #[doc(hidden)]
    pub fn offline(self) -> Self {
        Self { offline: true, ..self }.checker(NoObjection)
    }

    /// Runs the policy's external checks with this instead of in the sandbox.
    #[doc(hidden)]
    pub fn checker(self, checker: impl Checker + 'static) -> Self {
        Self { checker: Some(Arc::new(checker)), ..self }
    }

    /// Takes over the ledger, the keys and the [added](Self::sink) sinks of `kernel`, as when the
    /// policy is loaded again. Both kernels can serve the same runs, and [recover](Kernel::recover)
    /// what the other left open.
    pub fn succeeding(self, kernel: &Kernel) -> Self {
        Self { predecessor: Some(kernel.clone()), ..self }
    }

    /// Lets calls reach a database as `name`. `location` is a SQLite file or a PostgreSQL URL.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn database(mut self, name: impl Into<String>, location: impl Into<String>) -> Self {
        self.databases.push((name.into(), location.into()));
        self
    }

    /// Adds a sink.
    pub fn sink(mut self, sink: impl Sink + 'static) -> Self {
        self.sinks.push(Arc::new(sink));
        self
    }

    /// Signs tokens with this instead of HMAC under the kernel's keys.
    pub fn tokens(self, tokens: impl TokenProvider + 'static) -> Self {
        Self { tokens: Some(Arc::new(tokens)), ..self }
    }

    /// Replaces the firewall.
    pub fn firewall(self, firewall: impl Firewall + 'static) -> Self {
        Self { firewall: Some(Arc::new(firewall)), ..self }
    }

    /// Has [`Run::call`](crate::Run::call) and [`Run::check`](crate::Run::check) put a held call to
    /// `approver`, and decide it again on the answer. Without one they reply that it is pending.
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Arc::new(approver)), ..self }
    }

    /// Replaces the system's clock.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// Denies a file or folder to every call, as the ledger, the keys and the policy are.
    pub fn protect(mut self, path: impl Into<PathBuf>) -> Self {
        self.protected.push(path.into());
        self
    }

    /// Runs commands as a person's own: on this process's standard streams, with no timeout, and
    /// only in a sandbox. Never use it in a kernel that serves an agent.
    #[cfg(feature = "shell")]
    #[doc(hidden)]
    pub fn foreground(self, foreground: writgate_executors::shell::Foreground) -> Self {
        Self { foreground: Some(foreground), ..self }
    }

    /// The folders that relative paths and `~` will resolve against.
    #[doc(hidden)]
    pub fn places(&self) -> Result<Places, Error> {
        let root = self.root.as_deref().unwrap_or(Path::new("."));
        let home = self.user_home.clone().or_else(std::env::home_dir);
        let places = writgate_executors::file::places(root, home.as_deref());
        let places = places.map_err(|unusable| Error::Driver(unusable.into()))?;
        self.other_roots.iter().try_fold(places, |places, other| {
            let real = dunce::canonicalize(other).map_err(Error::io("use as a root", other))?;
            Ok(places.with_other_root(&real.to_string_lossy()))
        })
    }

    /// Loads the policy, opens the ledger and assembles the kernel.
    pub fn build(mut self) -> Result<Kernel, Error> {
        let places = self.places()?;
        let LoadedPolicy { policy, files, .. } = self.load_policy(&places)?;
        self.protected.extend(files);
        self.protected.extend(self.home.iter().flat_map(|home| home.own_paths(&places)));
        self.protected.extend(crate::sinks::files(&policy, &places));
        #[cfg(feature = "shell")]
        if self.checker.is_none() && !policy.provisions().checks.is_empty() {
            let checker = writgate_executors::check::SandboxedChecker::new(places.clone());
            self.protected
                .extend(policy.provisions().checks.iter().flat_map(|one| checker.files(one)));
            self.checker = Some(Arc::new(checker));
        }
        let firewall = self.firewall.take().map_or_else(|| crate::frames::firewall(&policy), Ok)?;
        let mut spellings = Spellings::default();
        let built_in = drivers::built_in(&mut Setup {
            places: &places,
            policy: &policy,
            #[cfg(feature = "http")]
            offline: self.offline,
            #[cfg(any(feature = "sqlite", feature = "postgres"))]
            databases: &self.databases,
            protected: &mut self.protected,
            #[cfg(feature = "shell")]
            spellings: &mut spellings,
            firewall: &firewall,
            #[cfg(feature = "shell")]
            has_own_engine: self.engine.is_some(),
            #[cfg(feature = "shell")]
            foreground: self.foreground.take(),
        })?;
        let registry =
            Registry::new(take(&mut self.drivers), built_in, take(&mut self.fallbacks), &policy)?;
        let sinks =
            if self.offline { Vec::new() } else { crate::sinks::from_policy(&policy, &places)? };
        let Stores { tee, key, tokens } = self.stores()?;
        let tee = tee.with_sinks(take(&mut self.sinks), sinks);
        let ledger = tee.ledger();
        let mut tracking = policy.tracking().clone();
        for (tool, declaration) in self.declared {
            tracking.tools.entry(tool).or_insert(declaration);
        }
        let (servers, tracker) = (self.servers.iter(), TaintTracker::new(tracking));
        let tracker =
            Arc::new(servers.fold(tracker, |own, (name, like)| own.with_server(name, like)));
        let policy: Arc<dyn PolicyEngine> = match self.engine {
            Some(engine) => Arc::new(Narrowed { engine, policy }),
            None => Arc::new(policy),
        };
        let clock = self.clock.unwrap_or_else(|| Arc::new(SystemClock));
        let tokens = self.tokens.unwrap_or(tokens);
        let mut parts = Parts::new(policy, ledger, firewall, tracker, tokens, clock, key, places);
        parts.protected = spellings.of(&self.protected);
        (parts.checker, parts.observe) = (self.checker, self.observe);
        let gate =
            self.predecessor.iter().fold(Gate::new(parts), |new, old| new.succeeding(&old.0.gate));
        Ok(Kernel::new(gate, registry, tee, self.approver))
    }

    fn stores(&mut self) -> Result<Stores, Error> {
        if let Some(Kernel(old)) = &self.predecessor {
            let Parts { key, tokens, .. } = old.gate.parts().clone();
            return Ok(Stores { tee: old.tee.clone(), key, tokens });
        }
        let keys = match (self.keys.take(), &self.home) {
            (Some(keys), _) => keys,
            (None, Some(home)) => home.keys()?,
            (None, None) => Keys::generate()?,
        };
        let ledger = match (self.ledger.take(), &self.home) {
            (Some(ledger), _) => ledger,
            (None, Some(home)) => home.open_ledger(&keys)?,
            (None, None) => Arc::new(MemoryLedger::new()),
        };
        let (key, tokens) = (keys.ledger_key(), Arc::new(keys.tokens()));
        Ok(Stores { tee: Tee::new(ledger), key, tokens })
    }

    fn load_policy(&self, places: &Places) -> Result<LoadedPolicy, Error> {
        let loaded = match (&self.policy, &self.engine) {
            (Some(choice), _) => choice.load(places),
            (None, Some(_)) => PolicyChoice::Text(NO_RULES.into()).load(places),
            (None, None) => PolicyChoice::Preset(Preset::Safe).load(places),
        }?;
        let trusted = || self.home.as_ref().is_some_and(|home| home.trusts(&loaded));
        match loaded.files.first() {
            Some(path) if self.only_if_trusted && !trusted() => {
                Err(Error::Untrusted { path: path.clone() })
            }
            _ => Ok(loaded),
        }
    }
}

/// The parts that outlive a policy.
struct Stores {
    tee: Tee,
    key: LedgerKey,
    tokens: Arc<dyn TokenProvider>,
}

struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::default().after(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
    }
}
