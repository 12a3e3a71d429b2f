//! Expands a pattern as bash would.

use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

/// How many names the patterns of one line may be tried on.
pub(super) const MAX_ENTRIES: usize = 200_000;

/// The paths that `pattern` matches from `start`, or `None` if there are more than `limit` or it
/// uses a form that is not followed. With no match, bash takes the pattern for a name. Each name
/// that is tried takes one from `room`.
pub(super) fn expand(
    start: &Path,
    pattern: &str,
    limit: usize,
    room: &mut usize,
) -> Option<Vec<PathBuf>> {
    let mut found = vec![start.to_owned()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        if !is_wild(part) {
            found.iter_mut().for_each(|path| path.push(unescaped(part)));
            continue;
        }
        let glob = GlobBuilder::new(&translated(part)?).backslash_escape(true).build().ok()?;
        let (matcher, dotted) = (glob.compile_matcher(), unescaped(part).starts_with('.'));
        let mut next = Vec::new();
        for entry in found.iter().flat_map(fs::read_dir).flatten().flatten() {
            *room = room.checked_sub(1)?;
            let name = entry.file_name();
            // `?` and classes match a byte here, and a character in bash.
            let unsure = !name.is_ascii() && part.contains(['?', '[']);
            if (unsure || matcher.is_match(&name))
                && (dotted || !name.as_encoded_bytes().starts_with(b"."))
            {
                next.push(entry.path());
            }
        }
        found = next;
    }
    found.retain(|path| path.symlink_metadata().is_ok());
    found.sort();
    if found.is_empty() {
        found.push(start.join(unescaped(pattern.trim_start_matches('/'))));
    }
    (found.len() <= limit).then_some(found)
}

/// The folder beneath which every match lies, unless a `..` could lead out of it.
pub(super) fn folder(start: &Path, pattern: &str) -> Option<PathBuf> {
    let mut parts = pattern.split('/').filter(|part| !part.is_empty());
    let folder =
        parts.by_ref().take_while(|part| !is_wild(part)).map(unescaped).collect::<PathBuf>();
    parts.all(|part| unescaped(part) != "..").then(|| start.join(folder))
}

pub(super) fn is_wild(part: &str) -> bool {
    let mut characters = part.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '*' | '?' | '[' => return true,
            _ => {}
        }
    }
    false
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        plain.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    plain
}

/// `part` in globset's notation, in which braces and `**` mean more and a class means less.
fn translated(part: &str) -> Option<String> {
    if part.contains("[:") || (part.contains('[') && part.contains('\\')) {
        return None;
    }
    let (mut glob, mut characters) = (String::new(), part.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => glob.extend([character].into_iter().chain(characters.next())),
            '{' | '}' => glob.extend(['\\', character]),
            '*' if glob.ends_with('*') && !glob.ends_with("\\*") => {}
            _ => glob.push(character),
        }
    }
    Some(glob)
}

/// A script that has bash leave `hidden` out of what a pattern matches, from whichever folder.
pub(super) fn unlisted(hidden: &[PathBuf]) -> String {
    let mut patterns = Vec::new();
    for path in
        hidden.iter().filter_map(|path| path.to_str()).filter(|path| !path.contains([':', '\'']))
    {
        let path: String = path
            .chars()
            .flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c]))
            .collect();
        let ends = path.match_indices('/').filter_map(|(at, _)| path.get(at + 1..));
        patterns
            .extend(ends.flat_map(|end| [end.into(), format!("./{end}")]).chain([path.clone()]));
    }
    format!("GLOBIGNORE='{}'; shopt -u dotglob; unset BASH_ENV\n", patterns.join(":"))
}
