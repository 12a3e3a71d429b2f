//! Derives a command's sandbox from the policy that admitted it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use writgate_core::{Access, Fault, Label, Labels};
use writgate_sandbox::Profile;

use super::commondir::{self, Commondir};
use super::environment::{self, Environment, PROXY_PORT};
use super::job::Job;
use super::judge::{Judge, Level};
use super::landmarks::{ANY_NAME, PathRole};
use super::line::Text;
use super::survey::Named;
use super::view::{Rule, View};
use super::{Egress, git, glob};

/// No program starts without these, so a rule on all of one is not carried into the sandbox.
const ESSENTIAL: &[&str] =
    &["/usr/bin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64", "/etc"];
/// The sandbox has its own.
const VIRTUAL: &[&str] = &["/proc", "/dev", "/sys"];
/// These run later only from a home folder, and elsewhere are not worth a placeholder.
const HOME_SETTINGS: &str = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gitconfig";
const STARTUP: &str = "/dev/shm/.writgate/startup";

/// The sandbox for `job`, the labels of what the command may read in it unnamed, and the files
/// to look for once it ends.
pub(super) fn derive(
    job: &Job,
    judge: &Judge<'_>,
    judges_each: bool,
) -> Result<(Profile, Labels, Vec<Commondir>), Fault> {
    let landmarks = (!judges_each).then_some(&*job.shell.landmarks);
    let mut plan = Plan {
        job,
        judge,
        root: Path::new(job.shell.places.root()),
        environment: Environment::new(&job.shell),
        view: View::new(judge, landmarks, job.survey.runs(&["git"])),
        profile: Profile::new(&job.survey.cwd).read_system(),
        shown: BTreeMap::new(),
        tops: Vec::new(),
    };
    plan.add_programs();
    plan.add_opened();
    plan.add_admitted();
    plan.walk()?;
    let (labels, commondirs) = (plan.labels(), plan.commondirs());
    Ok((plan.finish(), labels, commondirs))
}

struct Plan<'a> {
    job: &'a Job,
    judge: &'a Judge<'a>,
    root: &'a Path,
    environment: Environment,
    view: View<'a>,
    profile: Profile,
    /// What is granted whole, without a walk.
    shown: BTreeMap<PathBuf, Level>,
    /// What is walked.
    tops: Vec<PathBuf>,
}

impl Plan<'_> {
    fn add_programs(&mut self) {
        let mut programs = self.environment.toolchains.clone();
        if let (Some(_), Text::Words(words)) = (&self.job.shell.foreground, &self.job.line.text) {
            let typed =
                words.first().and_then(|word| self.environment.find(word, &self.job.survey.cwd));
            let typed = typed
                .and_then(|path| self.job.shell.places.resolve(path.to_str()?).ok())
                .map(PathBuf::from);
            programs.extend(
                typed.filter(|path| real(path).is_some_and(|real| self.judge.could_read(&real))),
            );
        }
        for path in Profile::system_paths().map(PathBuf::from).chain(programs) {
            // An earlier command could have made a link in the root, to be shown its target.
            let is_outside = |found: &PathBuf| {
                let mut way = path.ancestors().filter(|_| *found != path).filter_map(real);
                found.parent().is_some()
                    && !found.starts_with(self.root)
                    && !way.any(|at| at.starts_with(self.root))
            };
            if let Some(real) = real(&path).filter(is_outside) {
                self.edit(|profile| profile.read(path));
                self.show(real, Level::Read);
            }
        }
    }

    /// Takes the folders that the policy's own patterns lead to.
    fn add_opened(&mut self) {
        let shell = &self.job.shell;
        self.search(self.root);
        for pattern in shell.landmarks.with_role(PathRole::Opens) {
            let base = Path::new(pattern.base());
            if base.starts_with(self.root) || !is_grantable(base) {
                continue;
            }
            let is_bulk = environment::is_cache(base, shell.places.home())
                || self.around(base) > Level::Closed;
            if !is_bulk {
                self.search(base);
            } else if pattern.glob().is_none() {
                self.show(base.into(), self.level(base));
            }
        }
        for pattern in [PathRole::Restricts, PathRole::Secret]
            .into_iter()
            .flat_map(|role| shell.landmarks.with_role(role))
        {
            let base = Path::new(pattern.base());
            let is_essential = ESSENTIAL.iter().any(|path| Path::new(path).starts_with(base));
            if !is_essential && self.around(base) > Level::Closed && is_grantable(base) {
                self.view.unspare(base);
                self.tops.push(base.into());
            }
        }
    }

    /// Opens what the call's own facts name, so that an approved path works.
    fn add_admitted(&mut self) {
        let job = self.job;
        // Nobody but the person who typed the command was asked, and only whether to start it.
        if job.shell.foreground.is_some() {
            return;
        }
        self.add_links();
        for named in &job.survey.named {
            let (path, writes) = (named.path(), named.file.access == Access::Write);
            if writes {
                self.make_room(named);
            }
            let level = if writes { Level::Write } else { Level::Read };
            self.view.need(path, level);
            if !is_grantable(path) || self.around(path) >= level {
                continue;
            }
            if named.recursive { self.search(path) } else { self.tops.push(path.into()) }
        }
    }

    /// Makes the links exist by which the line spells its paths.
    fn add_links(&mut self) {
        let survey = &self.job.survey;
        for spelt in &survey.spellings {
            if let Some(folder) = spelt.ancestors().find(|folder| folder.is_dir()) {
                self.edit(|profile| profile.empty(folder));
            }
            let is_admitted = |real: PathBuf| survey.named.iter().any(|named| named.path() == real);
            if spelt.is_file() && real(spelt).is_some_and(is_admitted) {
                self.edit(|profile| profile.read(spelt));
            }
        }
    }

    /// Lets a write that was admitted happen in a folder that is otherwise closed to writes.
    fn make_room(&mut self, named: &Named) {
        let (survey, path) = (&self.job.survey, named.path());
        let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else { return };
        let is_open = self.view.is_searched(folder) && self.level(folder) == Level::Write;
        if is_open || !is_grantable(folder) || self.around(folder) == Level::Write {
            return;
        }
        if !survey.runs(&["mkdir", "rmdir", "rm", "mv", "sed"]) && !survey.copies_trees() {
            // Only what exists can be granted. If this fails, so does the command, and says why.
            if named.file.missing && (survey.is_plain || !named.guessed) {
                drop(File::create_new(path));
            }
        } else if survey.is_plain {
            // These change the folder itself, which only programs that run no code are given.
            self.view.need(folder, Level::Write);
            self.tops.push(folder.into());
        }
    }

    fn walk(&mut self) -> Result<(), Fault> {
        let mut tops = std::mem::take(&mut self.tops);
        tops.sort();
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        tops.iter().try_for_each(|top| self.view.walk(top, self.around(top)))
    }

    fn labels(&self) -> Labels {
        let survey = &self.job.survey;
        let reads = |named: &&Named| {
            named.recursive && !named.names_only && named.file.access == Access::Read
        };
        let may_read = |path: &Path| {
            let leads_there =
                |named: &Named| survey.follows_links() || path.starts_with(named.path());
            !survey.is_plain || survey.named.iter().filter(reads).any(leads_there)
        };
        let labels = self.view.labels.iter().filter(|(path, _)| may_read(path));
        let placed = |path: &Path, mut label: Label| {
            label.origin = path.to_string_lossy().into();
            label
        };
        labels
            .flat_map(|(path, labels)| labels.iter().map(|label| placed(path, label.clone())))
            .collect()
    }

    /// Those that may not be written, in each repository whose settings or hooks may not be.
    fn commondirs(&self) -> Vec<Commondir> {
        let limited = self.view.rules.iter().filter(|(_, rule)| matches!(rule, Rule::Limit(_)));
        limited
            .filter_map(|(path, _)| Commondir::beside(path))
            .filter(|one| {
                !self.view.is_written(one.path()) && self.level(one.path()) < Level::Write
            })
            .collect()
    }

    /// The names that may not be written, and that code could otherwise create unseen.
    fn reserved(&self) -> Vec<PathBuf> {
        let survey = &self.job.survey;
        // A link that is copied or moved leads elsewhere than the facts say.
        if survey.is_plain && !survey.runs(&["cp", "mv"]) {
            return Vec::new();
        }
        let holds_home =
            self.job.shell.places.home().is_some_and(|home| Path::new(home).starts_with(self.root));
        let names = self.job.shell.landmarks.restricted_names(self.root).into_iter();
        let held = names.filter(|(path, anywhere)| {
            // The first missing name is what gets held, so it must be of no honest use.
            let first = first_missing(path).unwrap_or(path);
            let name = first.file_name().unwrap_or_default().to_string_lossy();
            let is_spare = (name.starts_with('.') && name != ".git")
                || (first == path && !(*anywhere && path.parent() == Some(self.root)));
            is_spare
                && name != commondir::NAME
                && (holds_home || !anywhere || !HOME_SETTINGS.split(' ').any(|own| own == name))
                && self.view.is_searched(path)
                && !self.view.is_written(first)
                && self.level(path) < Level::Write
        });
        held.map(|(path, _)| path).collect()
    }

    fn finish(mut self) -> Profile {
        let Job { shell, survey, .. } = self.job;
        let reserved = self.reserved();
        let mut profile = reserved.iter().fold(self.profile, Profile::reserve);
        // Git would try to clean away a placeholder that it does not ignore.
        let mut withheld: Vec<PathBuf> =
            reserved.iter().filter_map(|path| first_missing(path)).map(PathBuf::from).collect();
        let blanks = survey.takes_blanks();
        let (mut hidden, mut blank) = (Vec::new(), Vec::new());
        let shown = self.shown.into_iter().map(|(path, level)| (path, Rule::Grant(level)));
        for (path, rule) in shown.chain(self.view.rules) {
            profile = match rule {
                Rule::Grant(Level::Write) => profile.write(path),
                Rule::Grant(Level::Read) => profile.read(path),
                Rule::Limit(Level::Read) => profile.read_only(path),
                Rule::Limit(Level::Closed) => {
                    hidden.push(path.clone());
                    if blanks && (!survey.runs(&["git"]) || git::can_blank(&path)) {
                        blank.push(path.clone());
                        profile.blank(path)
                    } else {
                        profile.hide(path)
                    }
                }
                Rule::Grant(Level::Closed) | Rule::Limit(Level::Write) => profile,
            };
        }
        for own in shell.landmarks.with_role(PathRole::Protected) {
            profile = profile.hide(own.base());
        }
        for home in self
            .environment
            .homes
            .iter()
            .filter(|home| !home.starts_with(self.root) && home.parent().is_some())
        {
            profile = profile.scratch(home);
        }
        // Beneath a private folder, a write beside the root would seem to work and be lost.
        profile = [self.root, &survey.cwd]
            .into_iter()
            .chain(self.root.parent())
            // Naming a path makes the links on the way to it.
            .chain(shell.places.root_aliases().map(Path::new))
            .fold(profile, Profile::empty);

        if survey.lists_by_pattern {
            profile = profile.file(STARTUP, glob::unlisted(&hidden)).env("BASH_ENV", STARTUP);
        }
        withheld.append(&mut hidden);
        profile = git::configure(profile, shell.places.home().map(Path::new), &withheld, &blank);
        if survey.is_plain {
            self.environment.run_nothing_from(self.root);
        }
        self.environment.route(shell.egress);
        if shell.egress != Egress::Closed {
            profile = profile.listen(PROXY_PORT);
        }
        self.environment
            .variables
            .iter()
            .fold(profile, |profile, (name, value)| profile.env(name, value))
    }

    fn search(&mut self, folder: &Path) {
        self.view.search(folder);
        self.tops.push(folder.into());
    }

    fn show(&mut self, path: PathBuf, level: Level) {
        if level > self.around(&path) {
            self.view.spare(&path);
            self.shown.insert(path, level);
        }
    }

    /// The level at which `path` is shown before any walk.
    fn around(&self, path: &Path) -> Level {
        path.ancestors().filter_map(|at| self.shown.get(at)).copied().max().unwrap_or(Level::Closed)
    }

    fn level(&self, path: &Path) -> Level {
        self.judge.level(&if path.is_dir() { path.join(ANY_NAME) } else { path.into() }).0
    }

    fn edit(&mut self, change: impl FnOnce(Profile) -> Profile) {
        self.profile = change(std::mem::replace(&mut self.profile, Profile::new("/")));
    }
}

/// The outermost part of `path` that does not exist.
fn first_missing(path: &Path) -> Option<&Path> {
    path.ancestors().take_while(|at| at.symlink_metadata().is_err()).last()
}

fn real(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok()
}

/// Whether `path` exists under this very name, and is not all of the machine.
fn is_grantable(path: &Path) -> bool {
    path.parent().is_some()
        && !VIRTUAL.iter().any(|own| path.starts_with(own))
        && real(path).as_deref() == Some(path)
}
