//! A word as the program would get it, so far as that can be known.

use super::Picks;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Word {
    /// Unquoted, with a stand-in for whatever is unknown.
    pub text: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Kind {
    Literal,
    /// Its leading `~` is the home folder.
    Home,
    /// The names that match this pattern.
    Glob(String),
    /// Names as `find` hands them on.
    Beneath(Box<Listing>),
    /// The pipe of a process substitution.
    Pipe,
    Number,
    /// One word, of which only the first so many bytes are known.
    Partial(usize),
    /// Any number of any words.
    Unknown,
}

/// Names in or beneath some folders.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Listing {
    pub roots: Vec<Word>,
    pub picks: Picks,
}

impl Word {
    pub(super) fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), kind: Kind::Literal }
    }

    /// The text, if it is exactly what the program gets.
    pub(super) fn exact(&self) -> Option<&str> {
        matches!(self.kind, Kind::Literal | Kind::Home).then_some(&self.text)
    }

    pub(super) fn is(&self, text: &str) -> bool {
        self.exact() == Some(text)
    }

    /// The start of the text that is certain.
    pub(super) fn known(&self) -> &str {
        match &self.kind {
            Kind::Literal | Kind::Home => &self.text,
            Kind::Glob(_) => self.text.split(['*', '?', '[']).next().unwrap_or_default(),
            Kind::Partial(length) => self.text.get(..*length).unwrap_or_default(),
            Kind::Beneath(_) | Kind::Pipe | Kind::Number | Kind::Unknown => "",
        }
    }

    /// Whether it could turn out to be an option, or several words of any kind.
    pub(super) fn is_wild(&self) -> bool {
        matches!(self.kind, Kind::Unknown | Kind::Partial(0))
    }

    /// What follows the first `skip` bytes, which are known: the value in `--name=value`.
    pub(super) fn tail(&self, skip: usize) -> Self {
        let text = self.text.get(skip..).unwrap_or_default().into();
        let kind = match self.kind {
            Kind::Partial(length) => Kind::Partial(length.saturating_sub(skip)),
            _ => Kind::Literal,
        };
        Self { text, kind }
    }

    /// For programs that expand a `~` which the shell left alone.
    pub(super) fn with_home(mut self) -> Self {
        if self.kind == Kind::Literal && is_home(&self.text) {
            self.kind = Kind::Home;
        }
        self
    }

    /// The word as a path or pattern, in which only the home folder begins with `~`.
    pub(super) fn path(&self) -> Option<String> {
        match &self.kind {
            Kind::Literal if self.text.starts_with('~') => Some(format!("./{}", self.text)),
            Kind::Literal | Kind::Home => Some(self.text.clone()),
            Kind::Glob(pattern) => Some(pattern.clone()),
            _ => None,
        }
    }

    pub(super) fn looks_like_path(&self) -> bool {
        let text = &self.text;
        let named = text.contains('.') && !text.contains(' ') && text.contains(char::is_alphabetic);
        let rooted = text.starts_with(['/', '.', '~']);
        let plausible = text.len() <= 4096 && !text.contains('\n') && !text.contains("://");
        matches!(self.kind, Kind::Glob(_) | Kind::Beneath(_))
            || (self.exact().is_some() && plausible && (rooted || named || text.contains('/')))
    }
}

pub(super) fn is_home(path: &str) -> bool {
    path == "~" || path.starts_with("~/")
}

pub(super) fn is_rooted(path: &str) -> bool {
    path.starts_with('/') || is_home(path)
}

pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || is_rooted(path) {
        path.into()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

/// `path` without `.`, and with each `..` taken to undo the name before it.
pub(super) fn tidy(path: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." && kept.last().is_some_and(|last| !["..", "~"].contains(last)) {
            kept.pop();
        } else {
            kept.push(part);
        }
    }
    let literal_tilde = !path.starts_with('~') && kept.first() == Some(&"~");
    let root = if literal_tilde { "./" } else { "" };
    let root = if path.starts_with('/') { "/" } else { root };
    format!("{root}{}", kept.join("/"))
}

pub(super) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// `text` as a pattern that matches only itself.
pub(super) fn escape(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.chars() {
        if "*?[]\\".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}
