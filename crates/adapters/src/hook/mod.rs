//! Hooks for coding agents: a host's event in, that host's answer out.
//!
//! A host's tools become the kernel's own capabilities, so one policy governs every host. The host
//! carries each call out itself, so a decision here is advisory.

mod action;
mod answer;
mod before;
mod event;
mod facts;
mod guard;
mod host;
mod install;
mod orders;
mod patches;
mod prompts;
mod results;
mod session;
mod settings;
mod state;
mod trail;
mod wrapped;
mod write_back;

use std::path::PathBuf;

use writgate_runtime::core::{Declaration, Effect, Places};
use writgate_runtime::{Builder, Kernel, Run};

use self::answer::Answer;
pub use self::answer::Response;
pub use self::event::Event;
use self::event::Moment;
pub use self::host::Host;
pub use self::session::first_folder;
#[doc(hidden)]
pub use self::{host::Scope, install::Installation, settings::Installed, wrapped::Wrapped};
use crate::Error;

/// The policy that a hook finds in a project.
#[doc(hidden)]
pub const LOCAL_POLICY: &str = "writgate.yaml";

/// Answers one event of a host.
pub struct Hook<'a> {
    event: &'a Event,
    kernel: Kernel,
    places: Places,
    /// The words that start `writgate exec`, if commands are to run under it.
    wrapper: Option<Vec<String>>,
    operator: String,
    policy_file: Option<PathBuf>,
    installed: bool,
}

impl<'a> Hook<'a> {
    /// A hook for `event`, on the kernel that `builder` makes. Give every event of a session the
    /// same root; see [`first_folder`].
    pub fn new(event: &'a Event, mut builder: Builder) -> Result<Self, Error> {
        if let Some(capability) = event.tool().and_then(|tool| tool.action.harmless()) {
            builder = builder.declare(&capability, Declaration::from(Effect::Read));
        }
        let places = builder.places()?;
        let (kernel, operator) = (builder.build()?, "writgate".into());
        Ok(Self {
            event,
            kernel,
            places,
            wrapper: None,
            operator,
            policy_file: None,
            installed: false,
        })
    }

    /// Has the host run each command under `wrapper`: the words of a `writgate exec` with this
    /// kernel's settings.
    #[doc(hidden)]
    #[must_use]
    pub fn sandboxed(self, wrapper: Vec<String>) -> Self {
        Self { wrapper: Some(wrapper), ..self }
    }

    /// Sets what a person types to reach this kernel, where `writgate` alone would not.
    #[doc(hidden)]
    #[must_use]
    pub fn operated_by(self, command: String) -> Self {
        Self { operator: command, ..self }
    }

    /// Names the policy's file, so that a search of its folder is not denied for passing over it.
    #[must_use]
    pub fn with_policy_file(self, path: PathBuf) -> Self {
        Self { policy_file: Some(dunce::canonicalize(&path).unwrap_or(path)), ..self }
    }

    /// Promises that the host sends every event that `hook install` asks for.
    #[doc(hidden)]
    #[must_use]
    pub fn installed(self) -> Self {
        Self { installed: true, ..self }
    }

    /// Decides and records the event. An error must reach the host as [`Response::failure`].
    pub async fn answer(&self) -> Result<Response, Error> {
        let answer = match &self.event.moment {
            Moment::Prompt(prompt) => self.brief(prompt).await?,
            Moment::Before(tool) => self.before(&self.run().await?, tool).await?,
            Moment::After(tool, outcome) => self.after(&self.run().await?, tool, outcome).await?,
            Moment::Other => Answer::NoObjection,
        };
        let mut response = Response::of(self.event, answer);
        if self.kernel.observes() {
            response.stderr +=
                "Writgate is in OBSERVE MODE: it records, and stops almost nothing\n";
        }
        Ok(response)
    }

    async fn run(&self) -> Result<Run, Error> {
        let principal = crate::principal::of(&self.event.host.to_string(), self.places.root())?;
        Ok(self.kernel.named(principal, &self.event.session).await?)
    }
}
