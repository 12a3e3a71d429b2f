//! The files beneath a folder that a command with no sandbox must be judged on.

use std::fs;
use std::path::PathBuf;

use writgate_inspect::shell::Search;

use super::Shell;
use super::facts::MAX_MATCHES;

const MAX_ENTRIES: usize = 2_000_000;
/// The most files and bytes that are read to tell whether a search would show one name.
const MAX_LOOKS: usize = 256;
const MAX_BYTES: u64 = 1 << 20;

/// What beneath `top` could be judged unlike `top`, or `None` if that is too much to list.
pub(super) fn standing_out(
    shell: &Shell,
    top: PathBuf,
    follows_links: bool,
    search: Option<&Search>,
) -> Option<Vec<PathBuf>> {
    let (mut folders, mut found, mut entries) = (vec![top], Vec::new(), 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let (kind, name) = (entry.file_type().ok()?, entry.file_name());
            let leads_away = follows_links && kind.is_symlink();
            entries += 1;
            if entries > MAX_ENTRIES
                || found.len() > MAX_MATCHES
                || (leads_away && entry.path().is_dir())
            {
                return None;
            }
            let stands_out = leads_away
                || !shell.no_other_paths
                || shell.landmarks.stands_out(&folder, &name, false)
                || (kind.is_dir() && shell.landmarks.stands_out(&folder, &name, true));
            if stands_out && search.is_none_or(|search| may_show(search, entry.path())) {
                found.push(entry.path());
                // A pattern such as `private/*` covers what is in a folder, and not the folder.
                let inner = kind.is_dir().then(|| fs::read_dir(entry.path()).ok()).flatten();
                found.extend(inner.into_iter().flatten().flatten().map(|one| one.path()).min());
            }
            folders.extend(kind.is_dir().then(|| entry.path()));
        }
    }
    found.sort();
    Some(found)
}

/// Whether `search` may show anything of `top` or of what lies in it. Without this, a `.env` would
/// put every search of its project to a person.
fn may_show(search: &Search, top: PathBuf) -> bool {
    let mut open = vec![top];
    for _ in 0..MAX_LOOKS {
        let Some(path) = open.pop() else { return false };
        let Ok(found) = path.metadata() else { return true };
        if found.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            open.extend(entries.take(MAX_LOOKS).map(|entry| entry.path()));
        } else if search.may_open(&path.file_name().unwrap_or_default().to_string_lossy())
            && (!found.is_file()
                || found.len() > MAX_BYTES
                || fs::read(&path).map_or(true, |content| search.may_show(&content)))
        {
            return true;
        }
    }
    true
}
