//! Commands: judged by what their text shows, and contained by the operating system.

mod beneath;
mod commondir;
mod environment;
mod facts;
mod foreground;
mod git;
mod git_settings;
mod glob;
mod job;
mod judge;
mod landmarks;
mod line;
mod profile;
mod proxy;
mod scratch;
mod settings;
mod survey;
mod view;

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use writgate_core::{
    Call, Capability, Driver, Effect, Facts, PathPattern, Places, Prepared, Refusal,
};

pub use self::foreground::Foreground;
use self::job::Job;
use self::landmarks::Landmarks;
pub use self::landmarks::PathRole;
use self::line::Line;
pub use self::settings::Settings;
use crate::file::FileDriver;
use crate::{offer, unheeded};

/// Other tools' names for `cwd`.
const FOLDERS: &[&str] = &["workdir", "workingDirectory", "working_directory", "directory", "dir"];
const UNHEEDED: &[(&[&str], &str)] = &[
    (FOLDERS, "give `cwd`"),
    (&["env", "environment"], "set variables in `command`, as in `CI=1 make`"),
    (&["stdin", "input"], "pipe it in within `command`, or redirect a file"),
];

/// Runs commands: `shell.exec`.
///
/// Each runs in a sandbox that shows what the call's permit would let it touch. Where the system
/// has none, its facts say so, and the policy decides whether it runs without.
pub struct ShellDriver {
    shell: Shell,
    capabilities: Vec<Capability>,
}

/// What all calls share.
#[derive(Clone)]
struct Shell {
    places: Places,
    files: Arc<FileDriver>,
    settings: Arc<Settings>,
    landmarks: Arc<Landmarks>,
    /// Only the landmarks tell files apart. Otherwise any file may be judged unlike its neighbours.
    no_other_paths: bool,
    egress: Egress,
    foreground: Option<Foreground>,
    may_sandbox: bool,
}

/// Whether sandboxed commands are offered a proxy. The policy decides each connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Egress {
    /// They are not.
    Closed,
    /// They are, and `localhost` is the sandbox's own.
    Proxied,
    /// They are, also for `localhost`, which is then this machine.
    ProxiedWithLoopback,
}

impl ShellDriver {
    /// A driver for the root of `places`. It probes nothing until the first call.
    pub fn new(places: Places, settings: Settings) -> io::Result<Self> {
        if let Some((_, why)) = settings.mistake() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let shell = Shell {
            files: Arc::new(FileDriver::new(places.clone())?),
            settings: Arc::new(settings),
            landmarks: Arc::new(Landmarks::new(&places, [])),
            places,
            no_other_paths: false,
            egress: Egress::Closed,
            foreground: None,
            may_sandbox: true,
        };
        let capabilities = offer::capabilities(&[("shell.exec", Effect::Execute, "Run a command")]);
        Ok(Self { shell, capabilities })
    }

    /// Names the policy's path patterns. They say where to look; the permit says what is allowed.
    #[must_use]
    pub fn with_paths(mut self, paths: impl IntoIterator<Item = (PathRole, PathPattern)>) -> Self {
        self.shell.landmarks = Arc::new(Landmarks::new(&self.shell.places, paths));
        self
    }

    /// Promises that only those patterns and the root tell files apart, unless a call is narrowed.
    /// Without this, every file of the workspace is judged before each command.
    #[doc(hidden)]
    #[must_use]
    pub fn with_no_other_paths(mut self) -> Self {
        self.shell.no_other_paths = true;
        self
    }

    /// Sets whether commands are offered a proxy.
    #[must_use]
    pub fn with_egress(mut self, egress: Egress) -> Self {
        self.shell.egress = egress;
        self
    }

    /// Runs commands as a person's own. For `writgate exec`, and no promise.
    #[doc(hidden)]
    #[must_use]
    pub fn in_foreground(mut self, foreground: Foreground) -> Self {
        self.shell.foreground = Some(foreground);
        self
    }

    /// Acts as on a system that has no sandbox.
    #[must_use]
    pub fn dangerous_without_sandbox(mut self) -> Self {
        self.shell.may_sandbox = false;
        self
    }

    fn line(&self, call: &Call) -> Result<Line, Refusal> {
        if call.capability().as_str() != "shell.exec" {
            return Err(offer::not_offered(call));
        }
        Line::of(call).map_err(|refusal| refusal.with_facts(Facts::new(Effect::Execute)))
    }
}

#[async_trait]
impl Driver for ShellDriver {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let line = self.line(call)?;
        let sandboxed = self.shell.may_sandbox && writgate_sandbox::support().is_available();
        let survey = facts::survey(&self.shell, &line, sandboxed).await?;
        if let Err(refusal) = unheeded::refuse(call, UNHEEDED) {
            return Err(refusal.with_facts(survey.facts));
        }
        if self.shell.foreground.is_some() && !sandboxed {
            let refusal = Refusal::invalid("there is no sandbox here; see `writgate doctor`");
            return Err(refusal.with_facts(survey.facts));
        }
        let (shell, call) = (self.shell.clone(), call.clone());
        Ok(Box::new(Job { shell, call, line, survey, sandboxed, halt: Default::default() }))
    }

    async fn facts(&self, call: &Call) -> Result<Facts, Refusal> {
        let mut facts = facts::survey(&self.shell, &self.line(call)?, false).await?.facts;
        // The host may heed such a folder or pass it over, so the command is judged both ways.
        for folder in FOLDERS.iter().filter_map(|name| call.arg(name)?.as_str()) {
            let mut args = call.args().clone();
            args.insert("cwd".into(), folder.into());
            let moved = Call::new("shell.exec", args.into());
            let moved = moved.map_err(|why| Refusal::invalid(why.to_string()))?;
            let there = facts::survey(&self.shell, &self.line(&moved)?, false).await?.facts;
            facts.touches.extend(there.touches);
            facts.labels.join(&there.labels);
        }
        Ok(facts)
    }
}
