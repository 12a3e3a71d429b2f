//! Command substitutions whose value cannot change what a line touches.

use super::syntax::{Node, Part, Spelling, bare};

const READERS: &[&str] = &["diff", "log", "show", "shortlog", "rev-list"];

/// Whether the word `at` of a Git command that reads can only name commits, as in
/// `git diff $(git merge-base main HEAD)`.
pub(super) fn is_commit(words: &[Spelling], at: usize) -> bool {
    let plain = |at: usize| bare(words.get(at)?);
    if plain(0) != Some("git") || !plain(1).is_some_and(|name| READERS.contains(&name)) {
        return false;
    }
    let is_quote = |part: &&Part| matches!(part, Part::Quoted(text) if text.is_empty());
    match Vec::from_iter(words.get(at).into_iter().flatten().filter(|p| !is_quote(p))).as_slice() {
        [Part::Output { command, .. }, Part::Bare(rest)] => {
            let end = rest.strip_prefix("...").or(rest.strip_prefix(".."));
            prints_id(command) && end.is_some_and(|end| is_name(end) && !end.contains(".."))
        }
        // If it is nothing, an option before it would take the next word for its value.
        [Part::Output { command, .. }] => {
            let follows_name = at.checked_sub(1).and_then(plain).is_some_and(is_name);
            prints_id(command) && (follows_name || at + 1 == words.len())
        }
        _ => false,
    }
}

/// Whether the word `at` is a build's `-j$(nproc)`.
pub(super) fn is_jobs(words: &[Spelling], at: usize) -> bool {
    let program = words.first().and_then(|word| bare(word)).unwrap_or_default();
    ["make", "ninja", "cmake", "cargo"].contains(&program)
        && matches!(
            words.get(at).map(Vec::as_slice),
            Some([Part::Bare(flag), Part::Output { command, .. }])
                if flag == "-j" && plain_words(command).is_some_and(|words| words == ["nproc"])
        )
}

fn prints_id(command: &Node) -> bool {
    match plain_words(command).as_deref() {
        Some(["git", "merge-base", names @ ..]) => names.iter().all(|name| is_name(name)),
        Some(["git", "rev-parse", "HEAD"] | ["git", "rev-parse", "--short", "HEAD"]) => true,
        _ => false,
    }
}

/// The words of one command that has no quotes, expansions, variables or redirects.
fn plain_words(command: &Node) -> Option<Vec<&str>> {
    let Node::List(list) = command else { return None };
    let [Node::Simple(simple)] = list.as_slice() else { return None };
    (simple.assignments.is_empty() && simple.redirects.is_empty()).then_some(())?;
    simple.words.iter().map(|word| bare(word)).collect()
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-~^".contains(c))
}
