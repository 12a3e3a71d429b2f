//! Command substitutions and filters whose output holds no surprise.

use super::syntax::{Node, Part, Spelling, bare, is_number};
use super::word::Word;

const READERS: &[&str] = &["diff", "log", "show", "shortlog", "rev-list"];
const BUILDERS: &[&str] = &["make", "gmake", "ninja", "cmake", "ctest", "cargo", "pytest"];
const JOBS: &[&str] = &["-j", "-n", "--jobs", "--parallel"];

/// Whether the word `at` of a Git command that reads can only name commits, as in
/// `git diff $(git merge-base main HEAD)`.
pub(super) fn is_commit(words: &[Spelling], at: usize) -> bool {
    let plain = |at: usize| bare(words.get(at)?);
    if plain(0) != Some("git") || !plain(1).is_some_and(|name| READERS.contains(&name)) {
        return false;
    }
    match filled(words.get(at)).as_slice() {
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
    let plain = |at: usize| bare(words.get(at)?);
    if !plain(0).is_some_and(|program| BUILDERS.contains(&program)) {
        return false;
    }
    let (flag, command) = match filled(words.get(at)).as_slice() {
        [Part::Bare(flag), Part::Output { command, .. }] => {
            (Some(flag.trim_end_matches('=')), command)
        }
        [Part::Output { command, .. }] => (at.checked_sub(1).and_then(plain), command),
        _ => return false,
    };
    flag.is_some_and(|flag| JOBS.contains(&flag)) && is(command, &["nproc"])
}

/// If `words` are `cd "$(git rev-parse --show-toplevel)"`, whether they have the quotes.
pub(super) fn goes_to_top(words: &[Spelling]) -> Option<bool> {
    let [cd, to] = words else { return None };
    if bare(cd) != Some("cd") {
        return None;
    }
    match filled(Some(to)).as_slice() {
        [Part::Output { command, quoted }] => {
            is(command, &["git", "rev-parse", "--show-toplevel"]).then_some(*quoted)
        }
        _ => None,
    }
}

pub(super) fn prints_folder(command: &Node) -> bool {
    is(command, &["pwd"])
}

/// Whether `words` are a filter that prints nothing but whole lines of its input.
pub(super) fn keeps_lines(words: &[Word]) -> bool {
    let Some((program, rest)) = words.split_first() else { return false };
    let (flags, operands): (&[&str], usize) = match program.exact() {
        Some("sort") => (&["-r", "-u", "-n", "-V"], 0),
        Some("uniq") => (&[], 0),
        Some("grep") => (&["-v", "-i", "-E", "-F", "-vE", "-Ev", "-iv", "-vi"], 1),
        Some("head" | "tail") => {
            let is_count = |word: &Word, sign: &str| {
                word.exact().and_then(|text| text.strip_prefix(sign)).is_some_and(is_number)
            };
            return match rest {
                [] => true,
                [count] => is_count(count, "-"),
                [flag, count] => flag.is("-n") && is_count(count, ""),
                _ => false,
            };
        }
        _ => return false,
    };
    let mut others = rest.iter().filter(|word| !flags.iter().any(|flag| word.is(flag)));
    let is_text = |word: &Word| word.exact().is_some_and(|text| !text.starts_with('-'));
    others.clone().count() == operands && others.all(is_text)
}

/// The parts of `word` but for empty quotes.
fn filled(word: Option<&Spelling>) -> Vec<&Part> {
    let is_quote = |part: &&Part| matches!(part, Part::Quoted(text) if text.is_empty());
    word.into_iter().flatten().filter(|part| !is_quote(part)).collect()
}

fn is(command: &Node, words: &[&str]) -> bool {
    plain_words(command).is_some_and(|own| own == words)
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
