//! Keeps the agent from switching its guard off, under every policy.

use std::path::{Path, PathBuf};

use writgate_inspect::shell::{Analysis, FileUse, analyse};
use writgate_runtime::core::{
    Access, Code, CommandFact, Effect, Fact, Facts, FileFact, PathPattern, Refusal,
};

use super::action::Action;
use super::event::Tool;
use super::facts::Translated;
use super::orders::{self, begins};
use super::{Hook, Host, LOCAL_POLICY};

/// An administrator's settings for the hosts.
const MANAGED: &[&str] = &[
    "/etc/claude-code",
    "/etc/codex",
    "/etc/cursor",
    "/etc/gemini-cli",
    "/library/application support/claudecode",
    "/library/application support/cursor",
    "/library/application support/geminicli",
];

impl Hook<'_> {
    pub(super) fn guard(&self, tool: &Tool, call: &mut Translated) {
        let line = match &tool.action {
            Action::Command { line, .. } => line.as_str(),
            _ => "",
        };
        let facts = &mut call.facts;
        if matches!(tool.action, Action::Command { .. } | Action::Search { .. }) {
            // Neither file is a secret, and a search of the project must not be denied for them.
            facts.touches.retain(|fact| !matches!(fact, Fact::File(f) if self.is_passed(f, line)));
        }
        let is_opaque = facts.commands().any(|command| command.opaque && !command.sandboxed);
        let reason = (orders::forbidden(facts, line, is_opaque).map(String::from)).or_else(|| {
            let file = self.own_file(facts, line).or(named_in(line).filter(|_| is_opaque));
            file.as_deref().map(part_of_guard)
        });
        reason.into_iter().for_each(|why| call.refuse(Refusal::new(Code::ProtectedPath, why)));
    }

    /// The same for files that a call writes without naming them.
    pub(super) fn guard_files(&self, call: &mut Translated) {
        if let Some(file) = self.own_file(&call.facts, "") {
            call.refuse(Refusal::new(Code::ProtectedPath, part_of_guard(&file)));
        }
    }

    /// How an honest agent goes on, if the call is denied for touching the policy in force.
    pub(super) fn advice(&self, facts: &Facts) -> &'static str {
        let is_policy =
            |file: &FileFact| self.policy_file.as_deref() == Some(Path::new(&file.path));
        if !facts.files().any(is_policy) {
            return "";
        }
        ". It is the policy in force: the user can paste the part that matters, or copy it to \
         another name for you to work on, and `writgate policy explain` says how a call is decided"
    }

    /// Whether `file` is a setting that is read only because it lies in a folder that is, or of
    /// which the line uses only the name, as `git add` does.
    fn is_passed(&self, file: &FileFact, line: &str) -> bool {
        let path = Path::new(&file.path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let only_names = || {
            let found = analyse(line);
            let is_name = |used: &FileUse| used.names_only && used.access() == Access::Read;
            let mut uses = found.files.iter().filter(|used| used.path.contains(&*name)).peekable();
            !found.is_opaque() && uses.peek().is_some() && uses.all(is_name)
        };
        file.access == Access::Read
            && (is_setting(&file.path) || self.policy_file.as_deref() == Some(path))
            && (!line.contains(&*name) || only_names())
    }

    /// Whether the line only removes files, and unpacks an archive or a patch in the root. Nothing in
    /// it says that the unpacking reaches a setting, so the policy's rules on such files decide.
    fn only_unpacks(&self, facts: &Facts, writes: &[FileUse]) -> bool {
        let unpacks = |one: &CommandFact| !one.opaque && begins(one, &["tar", "unzip", "patch"]);
        let is_root =
            |file: &FileFact| file.access == Access::Write && file.path == self.places.root();
        let fits = |one: &CommandFact| {
            one.read_only || (unpacks(one) && !one.destructive) || begins(one, &["rm"])
        };
        writes.iter().any(|used| !used.removed)
            && writes.iter().all(|used| used.removed || used.joined() == ".")
            && facts.commands().all(fits)
            && facts.files().any(is_root)
    }

    fn own_file(&self, facts: &Facts, line: &str) -> Option<String> {
        let has_writes = facts.files().any(|file| file.access == Access::Write);
        let found =
            if has_writes && !line.is_empty() { analyse(line) } else { Analysis::default() };
        // The driver looks around, so it may know of writes that the text alone does not show.
        let (is_whole, mut writes) = (!found.is_opaque(), found.files);
        writes.retain(|used| used.access() == Access::Write);
        let only_unpacks = is_whole && self.only_unpacks(facts, &writes);
        let is_meant =
            |file: &&FileFact| !only_unpacks || file.access == Access::Read || file.removes;
        if let Some(file) = facts.files().filter(is_meant).find(|file| file.names().any(is_setting))
        {
            return Some(file.path.clone());
        }
        if !has_writes {
            return None;
        }
        let own = self.own_files();
        let runs = |programs: &[&str]| {
            let names = facts.commands().filter_map(|one| one.words.first()?.rsplit('/').next());
            names.into_iter().any(|name| programs.contains(&name))
        };
        let removes = facts.effect == Effect::Delete
            || runs(&["rm"])
            || facts
                .commands()
                .any(|one| one.destructive && !one.sandboxed && begins(one, &["find"]));
        // `find . -name '*.pyc' -delete` removes nothing but what has such a name.
        let spares = |file: &FileFact, name: &str, rest: &Path| {
            let picks_none = |used: &FileUse| {
                let mut names = rest.iter().map(|name| name.to_string_lossy());
                used.picks.as_ref().is_some_and(|picks| !names.any(|name| picks.may_name(&name)))
            };
            // In `rm -r build && git checkout .` the root is written, but is not what is removed.
            let is_another = |used: &FileUse| {
                let path = PathPattern::fold(used.path.trim_end_matches('/'));
                let end = path.rsplit(['/', '*', '?', ']', '\\']).next().unwrap_or_default();
                let is_named = !end.trim_matches(['.', '~']).is_empty();
                is_whole && file.asked.is_none() && is_named && !name.ends_with(end)
            };
            let mut trees = writes.iter().filter(|used| used.recursive);
            !writes.is_empty() && trees.all(|used| picks_none(used) || is_another(used))
        };
        // A tool that modifies a folder moves it.
        let moves =
            facts.effect == Effect::Modify || runs(&["mv", "ln", "chmod", "chown", "unlink"]);
        let copies = runs(&["cp", "rsync", "tar", "unzip", "git"]);
        let reaches = |file: &FileFact, name: &str, own: &PathBuf| {
            let (name, text) = (PathPattern::fold(name), own.to_string_lossy());
            let folded = PathPattern::fold(&text);
            let is_hosts = Host::ALL.iter().any(|host| Path::new(&*name).ends_with(host.folder()));
            let Ok(rest) = Path::new(&*folded).strip_prefix(&*name) else { return false };
            rest.as_os_str().is_empty()
                || (removes && own.exists() && (is_hosts || !spares(file, &name, rest)))
                || (is_hosts && (moves || (copies && file.missing)))
        };
        let hit = |file: &&FileFact| {
            file.names().any(|name| own.iter().any(|own| reaches(file, name, own)))
        };
        let mut written =
            facts.files().filter(|file| file.access == Access::Write).filter(is_meant);
        written.find(hit).map(|file| file.path.clone())
    }

    /// What may not be written, by the name that the host uses and by its real one.
    fn own_files(&self) -> Vec<PathBuf> {
        let root = Path::new(self.places.root());
        let mut own = Host::all_settings(root, self.places.home().map(Path::new));
        own.push(root.join(LOCAL_POLICY));
        // Settings are often links into a repository of dotfiles.
        let real = own.iter().filter(|path| path.exists()).flat_map(dunce::canonicalize);
        let real: Vec<PathBuf> = real.collect();
        own.extend(real.into_iter().chain(std::env::current_exe()));
        own
    }
}

fn part_of_guard(file: &str) -> String {
    format!(
        "{file} is part of this guard (a host's hook settings, the policy or Writgate itself), \
         which no policy opens; the user can show or change it themselves"
    )
}

/// Whether `path` is a host's hook settings, for any user or project.
pub(super) fn is_setting(path: &str) -> bool {
    let path = PathPattern::fold(path);
    let mut parts = path.rsplit('/');
    let (file, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    Host::ALL.iter().any(|host| host.folder() == folder && host.files().contains(&file))
        || MANAGED.iter().any(|managed| Path::new(&*path).starts_with(managed))
}

/// A setting that `line` spells out.
fn named_in(line: &str) -> Option<String> {
    let of = |host: &Host| {
        let folder = host.folder();
        host.files().iter().map(move |file| format!("{folder}/{file}"))
    };
    Host::ALL.iter().flat_map(of).chain([LOCAL_POLICY.into()]).find(|name| line.contains(name))
}
