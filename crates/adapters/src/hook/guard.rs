//! Keeps the agent from switching its guard off, under every policy.

use std::path::{Path, PathBuf};

use writgate_inspect::shell::{FileUse, analyse};
use writgate_runtime::core::{
    Access, Code, CommandFact, Effect, Fact, Facts, FileFact, PathPattern, Refusal,
};

use super::action::Action;
use super::event::Tool;
use super::facts::Translated;
use super::{Hook, Host};

/// The policy that a hook finds in a project.
const LOCAL_POLICY: &str = "writgate.yaml";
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
/// The commands of ours that an agent may run. They change nothing, and show nothing of the ledger
/// but what waits.
const OPEN: &[&str] = &[
    "help",
    "demo",
    "doctor",
    "completions",
    "attack",
    "simulate",
    "policy-test",
    "policy validate",
    "policy list",
    "policy show",
    "policy explain",
    "policy analyze",
    "policy schema",
    "approvals list",
    "runs list",
    "audit verify",
    "exec --",
];
/// In a line that is not understood, these after our name are taken for an operator's command.
const ORDERS: &[&str] = &[
    "approvals",
    "runs",
    "halt",
    "epoch",
    "keys",
    "trust",
    "hook",
    "init",
    "sidecar",
    "prune",
    "mcp",
    "trace",
    "replay",
];
/// These start a program from its package.
const RUNNERS: &[&str] = &[
    "uvx",
    "uv tool run",
    "pipx run",
    "bunx",
    "pnpx",
    "pnpm dlx",
    "yarn dlx",
    "npm exec",
    "npm x",
];
/// The hosts' own commands that change their settings.
const SETTERS: &[&str] = &[
    "claude config set",
    "claude config add",
    "claude config remove",
    "codex features disable",
    "gemini hooks disable",
    "gemini hooks disable-all",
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
        let order = facts.commands().find(|command| is_order(command));
        let is_opaque = facts.commands().any(|command| command.opaque && !command.sandboxed);
        let reason = if order.is_some() || (is_opaque && hides_order(line)) {
            "that is a command for Writgate's operator, which no policy lets an agent run; the user \
             can run it in their own terminal"
                .into()
        } else if facts.commands().any(|command| begins(command, SETTERS)) {
            "that changes the host's settings, which no policy opens; the user can run it in their \
             own terminal"
                .into()
        } else if let Some(file) =
            self.own_file(facts, line).or(named_in(line).filter(|_| is_opaque))
        {
            format!(
                "{file} is part of this guard (a host's hook settings, the policy or Writgate \
                 itself), which no policy opens; the user can change it themselves"
            )
        } else {
            return;
        };
        call.refuse(Refusal::new(Code::ProtectedPath, reason));
    }

    /// Whether `file` is a setting that is read only because it lies in a folder that is.
    fn is_passed(&self, file: &FileFact, line: &str) -> bool {
        let path = Path::new(&file.path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        file.access == Access::Read
            && (is_setting(&file.path) || self.policy_file.as_deref() == Some(path))
            && !line.contains(&*name)
    }

    /// Whether the line's only writes are those of an archive or a patch in the root. Nothing in it
    /// says that they reach a setting, so the policy's rules on such files decide.
    fn only_unpacks(&self, facts: &Facts, writes: &[FileUse]) -> bool {
        let unpacks = |one: &CommandFact| !one.opaque && begins(one, &["tar", "unzip", "patch"]);
        let is_root =
            |file: &FileFact| file.access == Access::Write && file.path == self.places.root();
        !writes.is_empty()
            && writes.iter().all(|used| used.joined() == ".")
            && facts.commands().all(|one| one.read_only || (unpacks(one) && !one.destructive))
            && facts.files().any(is_root)
    }

    fn own_file(&self, facts: &Facts, line: &str) -> Option<String> {
        let mut written = facts.files().filter(|file| file.access == Access::Write).peekable();
        let has_writes = written.peek().is_some();
        let mut writes = if has_writes && !line.is_empty() { analyse(line).files } else { vec![] };
        writes.retain(|used| used.access() == Access::Write);
        let only_unpacks = self.only_unpacks(facts, &writes);
        let mut meant = facts.files().filter(|file| !only_unpacks || file.access == Access::Read);
        if let Some(file) = meant.find(|file| file.names().any(is_setting)) {
            return Some(file.path.clone());
        }
        if !has_writes || only_unpacks {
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
        let spares = |rest: &Path| {
            let picks_none = |used: &FileUse| {
                let mut names = rest.iter().map(|name| name.to_string_lossy());
                used.picks.as_ref().is_some_and(|picks| !names.any(|name| picks.may_name(&name)))
            };
            !writes.is_empty() && writes.iter().filter(|used| used.recursive).all(picks_none)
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
                || (removes && own.exists() && (is_hosts || !spares(rest)))
                || (is_hosts && (moves || (copies && file.missing)))
        };
        let hit = |file: &&FileFact| {
            file.names().any(|name| own.iter().any(|own| reaches(file, name, own)))
        };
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

/// Whether `path` is a host's hook settings, for any user or project.
fn is_setting(path: &str) -> bool {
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

/// Whether `command` begins with the words of one of `starts`.
fn begins(command: &CommandFact, starts: &[&str]) -> bool {
    starts.iter().any(|start| {
        let mut words = command.words.iter().filter_map(|word| word.rsplit('/').next());
        start.split(' ').all(|word| words.next() == Some(word))
    })
}

fn is_order(command: &CommandFact) -> bool {
    if begins(command, RUNNERS) {
        return hides_order(&command.words.join(" "));
    }
    let Some((program, words)) = command.words.split_first() else { return false };
    if !is_ours(program) {
        return false;
    }
    let mut words = words.iter().map(String::as_str).filter(|word| *word != "--json");
    let (mut first, mut second) = (words.next(), words.next());
    while matches!(first, Some("--policy" | "--root")) {
        (first, second) = (words.next(), words.next());
        // It would run the command under a policy of the agent's choice.
        if first == Some("exec") {
            return true;
        }
    }
    let Some(first) = first else { return false };
    let informs = |word: &str| ["--help", "-h", "--version", "-V"].contains(&word);
    let both = format!("{first} {}", second.unwrap_or_default());
    !(informs(first)
        || second.is_some_and(informs)
        || OPEN.contains(&first)
        || OPEN.contains(&&*both))
}

fn hides_order(line: &str) -> bool {
    let is_gap = |c: char| !c.is_alphanumeric() && !"-_./".contains(c);
    let words: Vec<&str> = line.split(is_gap).filter(|word| !word.is_empty()).collect();
    let after = words.iter().skip_while(|word| !is_ours(word));
    after.skip(1).any(|word| ORDERS.contains(word))
        || words.windows(2).any(|pair| pair == ["approvals", "approve"])
}

fn is_ours(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = name.split('@').next().unwrap_or(name);
    ["writgate", "writgate.exe"].iter().any(|ours| name.eq_ignore_ascii_case(ours))
}
