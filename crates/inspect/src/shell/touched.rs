//! The files that a word names, once its role is known.

use super::knowledge::Mark;
use super::operands::Mode;
use super::program::{Findings, UNKNOWN_ARGUMENT};
use super::word::{Kind, Word, escape, file_name, join, tidy};
use super::{FileUse, MAX_WORDS, Picks};

/// Reading or writing these touches no file.
const STREAMS: &[&str] = &[
    "/dev/null",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/dev/fd/0",
    "/dev/fd/1",
    "/dev/fd/2",
];

/// The longest path that the system accepts.
pub(super) const MAX_PATH: usize = 4096;

/// These make a pattern of a pathspec.
pub(super) const WILD: [char; 4] = ['*', '?', '[', '\\'];

impl Findings {
    /// A target that is a folder gains a file with the source's name.
    pub(super) fn copy(&mut self, source: &Word, target: &Word, mode: &Mode<'_>) {
        if target.exact().is_none_or(|text| text.len() > MAX_PATH)
            || (self.networked && target.text.contains(':'))
        {
            return;
        }
        let name =
            source.exact().map(file_name).filter(|name| ![".", "..", "~", ""].contains(name));
        let recursive = name.is_none() || mode.has(Mark::Recursive);
        let text = name.map_or(target.text.clone(), |name| join(&target.text, name));
        let picks = match &source.kind {
            Kind::Glob(glob) => Picks::of_glob(glob),
            _ => None,
        };
        let gains = match &source.kind {
            Kind::Glob(glob) => Some(glob.clone()),
            _ if source.text.ends_with("/.") => source.path().map(|path| escape(&path)),
            _ => None,
        };
        // The shell's `*` gives no dotted name, so `mv web/* .` can replace only what `./*` matches.
        if let Kind::Glob(glob) = &source.kind
            && picks.is_some()
            && (target.is(".") || target.is("./"))
        {
            let text = format!("./{}", file_name(glob));
            self.file(&Word { kind: Kind::Glob(text.clone()), text }, |file| {
                (file.written, file.guessed) = (true, true);
                file.recursive = mode.has(Mark::Recursive);
                file.gains.clone_from(&gains);
            });
        } else if !STREAMS.contains(&target.text.as_str()) {
            self.file(&Word { text, kind: target.kind.clone() }, |file| {
                (file.written, file.guessed, file.recursive) = (true, true, recursive);
                file.picks.clone_from(&picks);
                file.gains.clone_from(&gains);
            });
        }
    }

    /// The `source` of a symbolic link counts from the link's folder, which is `link` or holds it.
    pub(super) fn link_source(&mut self, source: &str, link: &str) {
        let holder = link.trim_end_matches('/').rsplit_once('/').map_or(".", |(holder, _)| holder);
        let holder =
            Some(if holder.is_empty() { "/" } else { holder }).filter(|_| !link.ends_with('/'));
        // The line may itself make the folder, so that only the text says where `..` leads.
        let places = holder.into_iter().chain([link]).map(|folder| join(folder, source));
        for text in places.flat_map(|place| [tidy(&place), place]) {
            let kind = if text.starts_with('~') { Kind::Home } else { Kind::Literal };
            self.file(&Word { text, kind }, |file| (file.recursive, file.guessed) = (true, true));
        }
    }

    /// A pattern that Git expands itself, in which `*` also matches slashes and dotted names.
    pub(super) fn pathspec(&mut self, pattern: &str, role: Mark, mode: &Mode<'_>) {
        let pattern = pattern.strip_prefix(":(glob)").unwrap_or(pattern);
        let is_magic = pattern.starts_with(':');
        let climbs = pattern.split_once(WILD).is_some_and(|(_, rest)| rest.contains("/.."));
        if climbs || is_magic && !excludes(pattern) {
            return self.doubt("the pathspec is not followed");
        }
        let front = pattern.split(WILD).next().filter(|_| !is_magic).unwrap_or_default();
        let top = front.rfind('/').and_then(|at| front.get(..=at)).unwrap_or(".");
        let end = pattern.rsplit(['*', '?', ']', '\\', '/']).next().unwrap_or_default();
        // Some name on the way has each run of plain characters in it.
        let plain = pattern
            .split(['[', '\\'])
            .next()
            .and_then(|plain| plain.get(top.len() * usize::from(top != ".")..));
        let longest = plain.unwrap_or_default().split(['*', '?', '/']).max_by_key(|run| run.len());
        let glob = if end.is_empty() {
            format!("*{}*", longest.unwrap_or_default())
        } else {
            format!("*{end}")
        };
        let picks = Picks::of_glob(&glob).filter(|_| !is_magic);
        let written = role == Mark::Write && !mode.has(Mark::Keeps);
        // Brackets alone are most often part of a name, as in `[id].tsx`.
        self.destructive |= written && (is_magic || pattern.contains(['*', '?']));
        self.file(&Word::literal(top), |file| {
            (file.recursive, file.written) = (true, written);
            file.names_only = role == Mark::Write && !written;
            file.picks.clone_from(&picks);
        });
    }

    /// The arguments of a program of which nothing is known.
    pub(super) fn unknown(&mut self, words: &[Word]) {
        (self.changes, self.offline) = (true, false);
        for word in words {
            if matches!(word.kind, Kind::Unknown | Kind::Partial(_)) {
                self.doubt(UNKNOWN_ARGUMENT);
            }
            let known = word.known();
            if let Some((name, _)) = known.split_once('=').filter(|(name, _)| !name.contains('/')) {
                self.guess(&word.tail(name.len() + 1).with_home());
            } else if known.starts_with('@') {
                self.guess(&word.tail(1).with_home());
            } else if known.starts_with('-') && !known.starts_with("--") {
                self.guess(&word.tail(2).with_home());
            }
            if !known.starts_with('-') {
                self.guess(word);
            }
        }
    }

    pub(super) fn guess(&mut self, word: &Word) {
        if word.looks_like_path() {
            self.file(word, |file| file.guessed = true);
        } else {
            self.mention(word);
        }
    }

    pub(super) fn redirect(&mut self, word: &Word, written: bool) {
        if !self.socket(word) {
            self.file(word, |file| file.written = written);
        }
    }

    /// Adds the file that `word` names, as read unless `shape` says otherwise.
    pub(super) fn file(&mut self, word: &Word, shape: impl Fn(&mut FileUse)) {
        let (words, picks) = match &word.kind {
            Kind::Pipe => return,
            Kind::Beneath(listing) => (listing.roots.as_slice(), Some(&listing.picks)),
            _ => (std::slice::from_ref(word), None),
        };
        for word in words {
            if self.files.len() > MAX_WORDS {
                return;
            }
            let Some(path) = word.path() else {
                self.doubt("a file's name is only known when it runs");
                continue;
            };
            if path.is_empty() || STREAMS.contains(&path.as_str()) {
                continue;
            }
            if path.len() > MAX_PATH {
                self.doubt("a file's name is too long");
                continue;
            }
            let mut file = FileUse {
                path,
                folder: self.folder.clone(),
                written: false,
                removed: false,
                glob: matches!(word.kind, Kind::Glob(_)),
                recursive: false,
                names_only: false,
                glanced: false,
                guessed: false,
                search: None,
                picks: picks.cloned(),
                gains: None,
            };
            shape(&mut file);
            file.removed |= file.written && self.removes;
            file.recursive |= picks.is_some();
            self.changes |= file.written;
            self.files.push(file);
        }
    }
}

/// Whether `pathspec` only takes files away from those that the others name.
pub(super) fn excludes(pathspec: &str) -> bool {
    [":!", ":^", ":(exclude)"].iter().any(|start| pathspec.starts_with(start))
}

/// The file that `gunzip` and its like make of `word`.
pub(super) fn unpacked(word: &Word) -> Option<Word> {
    let endings = [".gz", ".z", "-gz", "-z", "_z", ".bz2", ".bz", ".xz", ".lzma", ".zst"];
    let stem = |text: &str| {
        let ending = endings.iter().find(|ending| text.to_ascii_lowercase().ends_with(**ending))?;
        text.get(..text.len() - ending.len()).map(String::from)
    };
    let kind = match &word.kind {
        Kind::Glob(pattern) => Kind::Glob(stem(pattern)?),
        other => word.exact().map(|_| other.clone())?,
    };
    Some(Word { text: stem(&word.text)?, kind })
}
