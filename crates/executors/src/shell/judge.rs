//! Asks the permit's sieve how far a command may use a file that it did not name.

use std::path::{Path, PathBuf};

use tokio::runtime::Handle;
use writgate_core::internal::{Sieve, Sifted};
use writgate_core::{Access, Decided, Effect, Fact, Facts, FileFact, Labels};

use super::facts;
use super::job::Job;

/// How far a command may use a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Closed,
    Read,
    Write,
}

/// The sieve, for one call. It blocks, so it belongs on a thread of its own.
pub(super) struct Judge<'a> {
    job: &'a Job,
    sieve: Sieve,
    runtime: Handle,
    /// The verdict on the commands alone.
    commands: Decided,
    /// The folders that were admitted with all that is in them.
    whole: Vec<Whole>,
}

struct Whole {
    folder: PathBuf,
    access: Access,
    approved: bool,
    secret: bool,
}

impl<'a> Judge<'a> {
    pub(super) fn new(job: &'a Job, sieve: Sieve, runtime: Handle) -> Self {
        let mut judge = Self { job, sieve, runtime, commands: Decided::Deny, whole: Vec::new() };
        judge.commands = judge.with_commands(Vec::new()).decided;
        if job.shell.foreground.is_none() {
            let whole =
                job.survey.named.iter().filter(|named| named.recursive).filter_map(|named| {
                    let Sifted { decided, secret, .. } =
                        judge.sift(named.path(), named.file.access)?;
                    let (folder, access) = (named.path().into(), named.file.access);
                    Some(Whole { folder, access, approved: decided == Decided::Ask, secret })
                });
            judge.whole = whole.collect();
        }
        judge
    }

    /// The level of `path`, and the labels that reading it would bring.
    pub(super) fn level(&self, path: &Path) -> (Level, Labels) {
        let Some(read) = self.sift(path, Access::Read) else {
            return (Level::Closed, Labels::default());
        };
        let writes = || {
            self.sift(path, Access::Write)
                .is_some_and(|write| self.opens(path, Access::Write, &write))
        };
        let level = match self.opens(path, Access::Read, &read) {
            false => Level::Closed,
            true if writes() => Level::Write,
            true => Level::Read,
        };
        (level, read.labels)
    }

    /// Whether `path` is no secret, and a person could let the command read it.
    pub(super) fn could_read(&self, path: &Path) -> bool {
        self.sift(path, Access::Read)
            .is_some_and(|read| read.decided != Decided::Deny && !read.secret)
    }

    fn opens(&self, path: &Path, access: Access, sifted: &Sifted) -> bool {
        let around = || {
            let covers = move |whole: &&Whole| access == Access::Read || whole.access == access;
            self.whole.iter().filter(covers).filter(|whole| path.starts_with(&whole.folder))
        };
        let allowed = match sifted.decided {
            Decided::Allow => true,
            Decided::Ask => around().any(|whole| whole.approved),
            Decided::Deny => false,
        };
        allowed && (!sifted.secret || around().any(|whole| whole.secret))
    }

    /// The verdict on this very call, had it named `path` too.
    fn sift(&self, path: &Path, access: Access) -> Option<Sifted> {
        let name = path.to_string_lossy();
        let files = vec![Fact::File(FileFact::new(name.as_ref(), access))];
        let mut sifted = self.with_commands(files.clone());
        let is_telling = match self.commands {
            Decided::Allow => true,
            Decided::Ask => sifted.decided == Decided::Deny,
            // The call's own labels have turned the verdict since it was admitted.
            Decided::Deny => false,
        };
        if is_telling {
            return Some(sifted);
        }
        // The commands' verdict covers the file's, so the file is judged by itself.
        let mut alone =
            Facts::new(if access == Access::Read { Effect::Read } else { Effect::Modify });
        alone.touches = files;
        let alone =
            self.runtime.block_on(self.sieve.judge(facts::file_call(&name, access).ok()?, alone));
        sifted.decided = match (alone.decided, self.commands) {
            // No rule picks the file out, so the approval of the commands carries it.
            (Decided::Deny, Decided::Ask) => Decided::Allow,
            (decided, _) => decided,
        };
        Some(sifted)
    }

    fn with_commands(&self, files: Vec<Fact>) -> Sifted {
        let mut facts = Facts::new(Effect::Execute);
        facts
            .touches
            .extend(self.job.survey.facts.commands().cloned().map(Fact::Command).chain(files));
        self.runtime.block_on(self.sieve.judge(self.job.call.clone(), facts))
    }
}
