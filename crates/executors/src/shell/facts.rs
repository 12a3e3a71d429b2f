//! From what a line's text shows to the real files that it would touch.

use std::path::{Path, PathBuf};

use serde_json::json;
use writgate_core::{
    Access, Call, Code, CommandFact, Concern, Driver, Effect, Fact, Facts, FileFact, Label,
    Refusal, Source,
};
use writgate_inspect::shell::{Analysis, FileUse, Picks};

use super::beneath::{self, may_be_split, standing_out};
use super::environment::Environment;
use super::landmarks::PathRole;
use super::line::Line;
use super::survey::{Named, Survey};
use super::{Shell, git_settings, glob, scratch};
use crate::blocking::off_thread;

/// The most facts that one pattern or folder adds. The gate judges 1,024 in all.
pub(super) const MAX_MATCHES: usize = 256;

/// Programs that run no code of the workspace's, and touch only what their words name.
const PLAIN: &str = "\
    cd pushd true false : exit set test [ [[ echo printf pwd sleep seq date basename dirname tr \
    env timeout time nice command sh bash xargs cat tac head tail wc nl cut paste sort uniq diff \
    cmp ls tree du stat file realpath readlink grep egrep fgrep rg find sed awk jq base64 md5sum \
    sha256sum tee touch mkdir rmdir rm cp mv chmod truncate";

pub(super) async fn survey(shell: &Shell, line: &Line, sandboxed: bool) -> Result<Survey, Refusal> {
    let found = analysis(shell, line, sandboxed);
    let mut survey = Survey {
        facts: Facts::new(Effect::Execute),
        cwd: shell.places.root().into(),
        named: Vec::new(),
        spellings: Vec::new(),
        is_plain: found.commands.iter().all(is_plain),
        lists_by_pattern: false,
        writes_scratch: false,
    };
    // Code on the line is no likelier to fetch than code in a file, unless it shows a sign of it.
    let fetches = found.reaches_network()
        || found.commands.iter().any(|command| command.any_program)
        || line.mentions(&["://", "http", "socket", "request", "urllib", "fetch", "curl", "wget"]);
    for command in found.commands.iter().filter(|command| command.networked && fetches) {
        let program = command.words.first().filter(|_| !command.opaque);
        let origin = found.hosts.first().map(|host| &host.name).or(program);
        survey.facts.labels.insert(Label::new(Source::Web, origin.map_or("shell", String::as_str)));
    }
    // The gate asks about such a line anyway, but cannot tell why the whole of it was given up.
    let is_lost = !sandboxed && found.commands.iter().all(|one| one.opaque && one.steered);
    if let Some(why) = found.reasons.first().filter(|_| is_lost) {
        let reason = format!("{why}, so split it or write it more plainly");
        survey.facts.concerns.push(Concern::new(Code::OpaqueCommand, reason));
    }
    survey.facts.touches.extend(found.commands.into_iter().map(Fact::Command));
    survey.facts.touches.extend(found.hosts.into_iter().map(Fact::Host));

    let mut surveyor = Surveyor {
        shell,
        sandboxed,
        survey,
        refusal: line.objection(),
        room_to_match: glob::MAX_ENTRIES,
        room_to_walk: beneath::MAX_ENTRIES,
    };
    if let Some(cwd) = &line.cwd {
        surveyor.start_in(cwd).await;
    }
    for file in &found.files {
        if !surveyor.is_after_failed_cd(file, &found.files) {
            surveyor.add(file).await;
            surveyor.add_gained(file).await;
        }
    }
    for config in git_settings::changed(&surveyor.survey, &shell.places) {
        let files = surveyor.locate(&config.to_string_lossy(), Access::Write).await;
        files.into_iter().for_each(|file| surveyor.name(Named::exact(file)));
    }
    if sandboxed {
        scratch::leave_out(shell, &mut surveyor.survey);
    }
    match surveyor.refusal {
        Some(refusal) => Err(refusal.with_facts(surveyor.survey.facts)),
        None => Ok(surveyor.survey),
    }
}

fn analysis(shell: &Shell, line: &Line, sandboxed: bool) -> Analysis {
    let mut found = if sandboxed { line.analyse().sandboxed() } else { line.analyse() };
    let start = shell.places.expand(line.cwd.as_deref().unwrap_or(".")).ok();
    // In a sandbox, neither an opaque line nor one that changes things needs a person.
    let start = start.filter(|_| !sandboxed).and_then(|start| dunce::canonicalize(start).ok());
    let is_planted = |found: &Analysis| {
        let start = start.as_deref();
        start.is_some_and(|start| git_settings::may_be_planted(found, start, &shell.places))
    };
    // What is opaque in the text may be clear on the spot.
    if found.is_opaque()
        // A loop that removes its names one by one would pass for single removals.
        && !found.commands.iter().any(|command| command.destructive)
        && let Some(start) = &start
    {
        let closer = line.analyse_in(start.clone());
        // A folder to which a `cd` might stray is cause for a question, but not for a denial.
        let stays = |file: &FileUse| {
            let folder = shell.places.resolve(&start.join(&file.folder).to_string_lossy());
            !file.folder.starts_with('~')
                && folder.is_ok_and(|folder| shell.places.is_in_root(&folder))
        };
        // Planted settings can put the top of the repository anywhere.
        let is_sure = !closer.is_opaque() && !makes_split_name(&closer) && !is_planted(&closer);
        if is_sure && closer.files.iter().all(stays) {
            return closer;
        }
    }
    if is_planted(&found) {
        found
            .commands
            .iter_mut()
            .for_each(|one| one.read_only &= !git_settings::is_git(&one.words));
    }
    if makes_split_name(&found) {
        let handed = found.files.iter_mut().filter_map(|file| file.picks.as_mut());
        handed.for_each(|picks| *picks = Picks::Any);
    }
    found
}

/// Whether the line may itself make a name that `xargs` or a loop then takes for several.
fn makes_split_name(found: &Analysis) -> bool {
    found.files.iter().any(|file| file.access() == Access::Write && may_be_split(&file.path))
}

/// The facts that the file driver gives for `path`.
async fn of_path(shell: &Shell, path: &str, access: Access) -> Result<Facts, Refusal> {
    shell.files.facts(&file_call(path, access)?).await
}

pub(super) fn file_call(path: &str, access: Access) -> Result<Call, Refusal> {
    let call = match access {
        Access::Read => Call::new("file.read", json!({"path": path})),
        Access::Write => Call::new("file.write", json!({"path": path, "content": ""})),
    };
    call.map_err(|error| Refusal::invalid(error.to_string()))
}

struct Surveyor<'a> {
    shell: &'a Shell,
    sandboxed: bool,
    survey: Survey,
    refusal: Option<Refusal>,
    /// Shared by the whole line, which may name one large tree thousands of times.
    room_to_match: usize,
    room_to_walk: usize,
}

impl Surveyor<'_> {
    async fn start_in(&mut self, cwd: &str) {
        let ends = match of_path(self.shell, cwd, Access::Read).await {
            Ok(facts) => facts.files().cloned().collect(),
            Err(refusal) => {
                let reason = refusal.denial().reason.replace("`path`", "`cwd`");
                self.refusal.get_or_insert(Refusal::new(refusal.denial().code, reason));
                Vec::new()
            }
        };
        self.survey.cwd = ends.first().map_or(self.survey.cwd.clone(), |end| (&end.path).into());
        // Naming the root says no more than leaving it out.
        for file in ends.into_iter().filter(|end| end.path != self.shell.places.root()) {
            self.name(Named { file, recursive: true, names_only: true, guessed: false });
        }
    }

    /// The folder from which `text` counts, and the rest of it.
    fn start_of<'t>(&self, text: &'t str) -> Option<(PathBuf, &'t str)> {
        match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => Some((self.shell.places.home()?.into(), rest)),
            None if text.starts_with('/') => Some(("/".into(), text)),
            None => Some((self.survey.cwd.clone(), text)),
        }
    }

    /// With no sandbox to hold them, the names that a pattern or `folder/.` copies are facts too.
    async fn add_gained(&mut self, target: &FileUse) {
        let Some(pattern) = target.gains.clone().filter(|_| !self.sandboxed) else { return };
        let (mut source, mut folder) = (target.clone(), target.clone());
        (source.path, source.glob) = (pattern, true);
        if target.glob {
            (folder.path, folder.glob) = (".".into(), false);
        }
        let (source, into) = (source.joined(), folder.joined());
        let (Some((from, pattern)), Some((start, into))) =
            (self.start_of(&source), self.start_of(&into))
        else {
            return;
        };
        let into = start.join(into.trim_start_matches('/'));
        let patterns = match pattern.strip_suffix("/.") {
            Some(whole) => vec![format!("{whole}/*"), format!("{whole}/.*")],
            None => vec![pattern.into()],
        };
        folder.picks = None;
        for pattern in patterns {
            let found = glob::expand(&from, &pattern, glob::MAX_ENTRIES, &mut self.room_to_match);
            let Some(mut paths) = found else { return self.doubt() };
            paths.retain(|path| path.symlink_metadata().is_ok());
            let mut names = Vec::from_iter(paths.iter().filter_map(|path| path.file_name()));
            if names.len() > MAX_MATCHES {
                let stands_out =
                    |name, is_dir| self.shell.landmarks.stands_out(&into, name, is_dir);
                names.retain(|name| stands_out(name, false) || stands_out(name, true));
            }
            if names.len() > MAX_MATCHES {
                return self.doubt();
            }
            for name in names {
                self.add_path(&into.join(name), &folder, false).await;
            }
        }
    }

    async fn add(&mut self, used: &FileUse) {
        let text = used.joined();
        let Some((start, rest)) = self.start_of(&text) else { return self.doubt() };
        if !used.glob {
            return self
                .add_path(&start.join(rest.trim_start_matches('/')), used, used.recursive)
                .await;
        }
        let lists = self.sandboxed && used.names_only;
        let folder = glob::folder(&start, rest).filter(|_| self.sandboxed);
        let room = &mut self.room_to_match;
        let matches =
            (!lists || folder.is_none()).then(|| glob::expand(&start, rest, MAX_MATCHES, room));
        match (matches.flatten(), folder) {
            (Some(paths), _) => {
                let is_option = |path: &PathBuf| {
                    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"-"))
                };
                if !used.path.contains('/') && paths.iter().any(is_option) {
                    self.doubt();
                }
                for path in paths {
                    self.add_path(&path, used, used.recursive).await;
                }
            }
            // The sandbox leaves out whatever in the folder the policy does not allow.
            (None, Some(folder)) => {
                self.survey.lists_by_pattern |= lists;
                self.add_path(&folder, used, true).await;
            }
            (None, None) => self.doubt(),
        }
    }

    async fn add_path(&mut self, path: &Path, used: &FileUse, recursive: bool) {
        let access = used.access();
        let sign = if access == Access::Read { Some(path) } else { path.parent() };
        if used.guessed && sign.is_none_or(|sign| sign.symlink_metadata().is_err()) {
            return;
        }
        if used.guessed && access == Access::Write && !sign.is_some_and(Path::is_dir) {
            return;
        }
        // In the sandbox these are the command's own, and show nothing of this machine.
        if self.sandboxed
            && ["/proc", "/dev/shm"].iter().any(|own| path.starts_with(own))
            && !path.ends_with("environ")
        {
            // Links there lead back into the workspace.
            self.survey.is_plain = false;
            return;
        }
        let Some(text) = path.to_str() else { return self.doubt() };
        for file in self.locate(text, access).await {
            self.survey.spellings.extend((path != Path::new(&file.path)).then(|| path.into()));
            if self.is_installed_program(used, &file) {
                continue;
            }
            let recursive = recursive && Path::new(&file.path).is_dir();
            let mut file = self.listed_folder(used, &file).unwrap_or(file);
            file.removes = used.removed;
            // An old link may lead to the folder in which the line makes a new one.
            let is_wide = access == Access::Write && (used.glob || recursive);
            if is_wide && !self.sandboxed && file.asked.is_some() && self.survey.runs(&["ln"]) {
                self.doubt();
            }
            if recursive && !used.names_only && !self.sandboxed {
                self.add_beneath(&file.path, used).await;
            }
            self.name(Named {
                file,
                recursive,
                names_only: used.names_only,
                guessed: used.guessed,
            });
        }
    }

    /// `test -f .env` shows no more of a secret in the root than `ls -la` of its folder does, so
    /// it is judged as that. A sandbox hides the file, and would give a false answer.
    fn listed_folder(&self, used: &FileUse, file: &FileFact) -> Option<FileFact> {
        let is = |role| self.shell.landmarks.with_role(role).any(|pattern| pattern.matches(file));
        let path = Path::new(&file.path);
        let is_listed = used.glanced
            && !self.sandboxed
            && file.asked.is_none()
            && self.shell.places.is_in_root(&file.path)
            && !path.is_dir()
            && is(PathRole::Secret)
            && !is(PathRole::Restricts)
            && !is(PathRole::Protected);
        let folder = path.parent().filter(|_| is_listed)?;
        Some(FileFact::new(folder.to_str()?, Access::Read))
    }

    /// After `cd docs; cat ../a`, the analysis also lists the `../a` of a `cd` that failed. Where
    /// that is nothing, lies outside the root and cannot be made, nobody need be asked.
    fn is_after_failed_cd(&self, used: &FileUse, all: &[FileUse]) -> bool {
        let (cwd, places) = (&self.survey.cwd, &self.shell.places);
        let is_further = |other: &FileUse| {
            other.path == used.path
                && other.folder.len() > used.folder.len()
                && cwd.join(&other.folder).is_dir()
        };
        let is_nothing = |path: &String| !places.is_in_root(path) && !Path::new(path).exists();
        (self.sandboxed || used.access() == Access::Read)
            && !used.glob
            && used.path.starts_with("../")
            && places
                .resolve(&cwd.join(used.joined()).to_string_lossy())
                .is_ok_and(|path| is_nothing(&path))
            && all.iter().take(MAX_MATCHES).any(is_further)
    }

    /// Any sandbox lets installed programs start, so naming one by its path asks for no more than
    /// naming it bare. A virtual environment's `python` is a link to such a one.
    fn is_installed_program(&self, used: &FileUse, file: &FileFact) -> bool {
        self.sandboxed
            && file.access == Access::Read
            && !self.shell.places.is_in_root(&file.path)
            && self.survey.facts.commands().any(|one| one.words.first() == Some(&used.path))
            && Environment::new(self.shell).is_installed(file.path.as_ref())
    }

    /// With no sandbox to hide them, the files in `folder` that stand out are facts too.
    async fn add_beneath(&mut self, folder: &str, used: &FileUse) {
        let (follows, access, used) = (self.survey.follows_links(), used.access(), used.clone());
        let (shell, folder) = (self.shell.clone(), PathBuf::from(folder));
        let (mut room, removes) = (self.room_to_walk, used.removed);
        let walk = move || Ok((standing_out(&shell, &folder, follows, &used, &mut room), room));
        let (paths, room) = off_thread(walk).await.unwrap_or_default();
        self.room_to_walk = room;
        let Some(paths) = paths else { return self.doubt() };
        for path in paths {
            for mut file in self.locate(&path.to_string_lossy(), access).await {
                file.removes = removes;
                self.name(Named::exact(file));
            }
        }
    }

    async fn locate(&mut self, path: &str, access: Access) -> Vec<FileFact> {
        let facts = of_path(self.shell, path, access).await.or_else(|refusal| {
            let facts = refusal.facts().cloned().ok_or(());
            if refusal.denial().code.counts_toward_quarantine() {
                self.refusal.get_or_insert(refusal);
            } else {
                self.doubt();
            }
            facts
        });
        facts.iter().flat_map(Facts::files).cloned().collect()
    }

    fn name(&mut self, named: Named) {
        let fact = Fact::File(named.file.clone());
        // Past the gate's limit the call is refused anyway, and the search would only grow.
        if self.survey.facts.touches.len() > 2048 || !self.survey.facts.touches.contains(&fact) {
            self.survey.facts.touches.push(fact);
        }
        self.survey.named.push(named);
    }

    /// The files that the line touches are not all known.
    fn doubt(&mut self) {
        self.survey.is_plain = false;
        for fact in &mut self.survey.facts.touches {
            if let Fact::Command(command) = fact {
                (command.opaque, command.read_only) = (true, false);
            }
        }
    }
}

pub(super) fn is_plain(command: &CommandFact) -> bool {
    let Some((program, rest)) = command.words.split_first() else { return false };
    let runs_a_file =
        ["sh", "bash"].contains(&program.as_str()) && rest.first().is_none_or(|word| word != "-c");
    !command.opaque
        && !command.networked
        && !runs_a_file
        && PLAIN.split(' ').any(|name| name == program)
}
