//! Lets Git work beside hidden files, without committing what stands in for them.

use std::fs;
use std::path::{Path, PathBuf};

use writgate_sandbox::Profile;

const IGNORE: &str = "/dev/shm/.writgate/ignore";
const ATTRIBUTES: &str = "/dev/shm/.writgate/attributes";

/// Whether Git would take a blank stand-in for `file` to be unchanged. A filter that the
/// repository names comes before ours, and would commit the blank.
pub(super) fn can_blank(file: &Path) -> bool {
    let Some(top) = top_of(file) else { return true };
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let lists = folders
        .map(|folder| folder.join(".gitattributes"))
        .chain([top.join(".git/info/attributes")]);
    let filters = |line: &str| line.contains("filter") && !line.contains("filter=lfs");
    !lists.filter_map(|list| text_of(&list)).any(|text| text.lines().any(filters))
}

/// Has Git ignore the paths that are `withheld`, and take the `blank` ones from its index.
pub(super) fn configure(
    mut profile: Profile,
    home: Option<&Path>,
    withheld: &[PathBuf],
    blank: &[PathBuf],
) -> Profile {
    let own = |name: &str| text_of(&home?.join(name));
    let user = [".config/git/config", ".gitconfig"].into_iter().filter_map(own);
    let user = UserSettings::read(&user.collect::<Vec<_>>().join("\n"));
    if let Some(home) = home {
        profile = profile.file(home.join(".gitconfig"), user.identity);
    }
    let ignored = own(user.ignore_file.as_deref().unwrap_or(".config/git/ignore")).into_iter();
    let ignored: String = ignored
        .chain(withheld.iter().filter_map(|path| pattern(path)))
        .map(|line| line + "\n")
        .collect();
    // Only quotes let a pattern of attributes hold a space.
    let quoted = |pattern: String| pattern.replace('\\', "\\\\").replace('"', "\\\"");
    let filtered = blank.iter().filter_map(|path| pattern(path));
    let filtered: String = filtered
        .map(|pattern| format!("\"{}\" filter=writgate -text\n", quoted(pattern)))
        .collect();
    let mut settings = vec![("core.excludesFile", IGNORE)];
    if !filtered.is_empty() {
        settings.extend([
            ("core.attributesFile", ATTRIBUTES),
            ("filter.writgate.clean", "git cat-file blob :0:%f"),
            ("filter.writgate.smudge", "cat"),
            ("filter.writgate.required", "true"),
        ]);
    }
    profile = profile
        .file(IGNORE, ignored)
        .file(ATTRIBUTES, filtered)
        .env("GIT_CONFIG_COUNT", settings.len().to_string());
    settings.into_iter().enumerate().fold(profile, |profile, (at, (key, value))| {
        profile
            .env(format!("GIT_CONFIG_KEY_{at}"), key)
            .env(format!("GIT_CONFIG_VALUE_{at}"), value)
    })
}

/// What a command gets of a user's settings. The rest may hold credentials.
#[derive(Default)]
struct UserSettings {
    /// The lines that say who commits.
    identity: String,
    /// The list of what to ignore in every repository, from the home folder.
    ignore_file: Option<String>,
}

impl UserSettings {
    fn read(text: &str) -> Self {
        let (mut section, mut kept) = (String::new(), Self::default());
        for line in text.lines().map(str::trim) {
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            match (section.as_str(), key.trim().to_lowercase().as_str()) {
                _ if line.starts_with('[') => section = line.to_lowercase(),
                ("[user]", "name" | "email") | ("[init]", "defaultbranch") => {
                    kept.identity += &format!("{section}\n{line}\n");
                }
                ("[core]", "excludesfile") => {
                    let path = value.trim().trim_matches('"').trim_start_matches("~/");
                    // Its text is shown unjudged, so it must be named as such a list.
                    let name = path.rsplit('/').next().unwrap_or_default();
                    let is_list = name.contains("ignore") || name.contains("exclude");
                    kept.ignore_file = is_list.then(|| path.into());
                }
                _ => {}
            }
        }
        kept
    }
}

/// A pattern for exactly `path` in its repository.
fn pattern(path: &Path) -> Option<String> {
    let path = dunce::canonicalize(path).unwrap_or_else(|_| path.into());
    let mut pattern = String::from("/");
    for character in path.strip_prefix(top_of(path.parent()?)?).ok()?.to_string_lossy().chars() {
        match character {
            '*' | '?' | '[' | '\\' | ' ' => pattern.extend(['\\', character]),
            // A pattern cannot spell these, and a wildcard takes one byte.
            char::REPLACEMENT_CHARACTER => pattern.push('*'),
            _ if character.is_ascii_control() => pattern.push('?'),
            _ => pattern.push(character),
        }
    }
    Some(pattern)
}

pub(super) fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// A command could have left a pipe or an endless file under this name.
pub(super) fn text_of(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() < 1 << 20)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into())
}
