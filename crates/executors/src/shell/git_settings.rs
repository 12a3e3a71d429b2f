//! A repository's settings name programs that Git runs. So a command that changes them is a write
//! which the policy must see, and one that may find an agent's own does more than read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use writgate_core::{CommandFact, Places};
use writgate_inspect::shell::Analysis;

use super::git::{text_of, top_of};
use super::survey::Survey;

/// The files of settings that the line asks Git to change without naming them.
pub(super) fn changed(survey: &Survey, places: &Places) -> BTreeSet<PathBuf> {
    let file = |command: &CommandFact| {
        let (action, rest) = from_action(&command.words).split_first()?;
        let has = |option: &str| action == "config" && rest.iter().any(|word| word == option);
        if command.read_only || !changes(command, action, rest) || has("--file") || has("-f") {
            None
        } else if has("--global") {
            // A sandbox has a copy of its own.
            Some(Path::new(places.home().filter(|_| !command.sandboxed)?).join(".gitconfig"))
        } else {
            // The line may move to a repository. A sandbox keeps it from that one's settings.
            let top = top_of(&survey.cwd).or((!command.sandboxed).then_some(&survey.cwd));
            Some(top?.join(".git/config"))
        }
    };
    survey.facts.commands().filter_map(file).collect()
}

fn changes(command: &CommandFact, action: &str, rest: &[String]) -> bool {
    match action {
        // Giving a value is opaque. These are `--unset`, `--remove-section` and their like, cut short.
        "config" => {
            command.opaque
                || rest.iter().any(|word| word.starts_with("--u") || word.starts_with("--r"))
        }
        "remote" => (rest.iter().find(|word| !word.starts_with('-')))
            .is_some_and(|word| !["show", "update", "prune", "get-url"].contains(&word.as_str())),
        // These also note a branch in the settings, and would stop half-way in a sandbox.
        "branch" | "checkout" | "switch" | "push" => {
            command.sandboxed && rest.iter().any(|word| notes_branch(action, word))
        }
        _ => false,
    }
}

fn notes_branch(action: &str, word: &str) -> bool {
    ["-t", "-u", "--track", "--unset-upstream"].contains(&word)
        || word.starts_with("--set-upstream")
        || (action == "branch" && ["-m", "-M", "--move"].contains(&word))
}

pub(super) fn is_git(words: &[String]) -> bool {
    words.first().is_some_and(|program| Path::new(program).ends_with("git"))
}

/// What follows Git's own options, or nothing if `words` run another program.
fn from_action(words: &[String]) -> &[String] {
    let mut rest = words.get(1..).filter(|_| is_git(words)).unwrap_or_default();
    while let Some(option) = rest.first().filter(|word| word.starts_with('-')) {
        let has_value = ["-C", "-c", "--git-dir", "--work-tree"].contains(&option.as_str());
        rest = rest.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    rest
}

/// Whether Git, in a line that begins at `start`, could take its settings from an ordinary file of
/// the workspace. Any folder with a `HEAD` may pass for a repository, and a `.git` may point to one.
pub(super) fn may_be_planted(found: &Analysis, start: &Path, places: &Places) -> bool {
    if !found.commands.iter().any(|command| is_git(&command.words)) {
        return false;
    }
    let real = |folder: &String| match folder.starts_with('~') {
        true => dunce::canonicalize(places.expand(folder).ok()?).ok(),
        false => dunce::canonicalize(start.join(folder)).ok(),
    };
    let folders: Vec<_> = found.folders.iter().filter_map(real).collect();
    let searched: BTreeSet<_> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
    let in_root = |folder: &Path| places.is_in_root(&folder.to_string_lossy());
    let mut repositories =
        searched.into_iter().filter(|folder| in_root(folder)).flat_map(repositories_at);
    repositories.any(|repository| in_root(&repository) && !is_usual(&repository))
}

/// What Git could take for a repository when it looks in `folder`.
fn repositories_at(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let link = folder.join(".git");
    let pointed = text_of(&link).map(|text| {
        folder.join(text.strip_prefix("gitdir: ").unwrap_or(&text).trim_end_matches(['\n', '\r']))
    });
    let bare = folder.join("HEAD").symlink_metadata().is_ok().then(|| folder.into());
    // What cannot be resolved is no repository, unless Git reads its name otherwise.
    let odd = pointed.is_some().then(|| link.clone());
    dunce::canonicalize(pointed.unwrap_or(link)).ok().or(odd).into_iter().chain(bare)
}

/// Whether a repository keeps its settings where the presets guard them.
fn is_usual(repository: &Path) -> bool {
    let is_below = |name: &str| repository.ancestors().skip(1).any(|folder| folder.ends_with(name));
    let is_worktree = repository.parent().is_some_and(|parent| parent.ends_with(".git/worktrees"));
    repository.is_dir()
        && (repository.ends_with(".git")
            || is_below(".git/modules")
            || (is_worktree && repository.join("commondir").exists()))
}
