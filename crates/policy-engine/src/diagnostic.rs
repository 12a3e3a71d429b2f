use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// Every mistake that was found in a document and in those that it extends. There is at least one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// The most mistakes that are reported for one document.
    #[doc(hidden)]
    pub const MAX_PER_DOCUMENT: usize = 100;

    /// The mistakes, in the order in which they stand in each file.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// A mistake in `file` as a whole.
    pub(crate) fn about(file: &str, message: impl Into<String>, help: &str) -> Self {
        let mistake = Mistake::new(Span::default(), message).help(help);
        Diagnostic::new(&Source::new(file, ""), mistake).into()
    }

    /// Fails if anything was found.
    pub(crate) fn check(found: Vec<Diagnostic>) -> Result<(), Self> {
        if found.is_empty() { Ok(()) } else { Err(Self(found)) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(only: Diagnostic) -> Self {
        Self(vec![only])
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// One mistake or warning, with its place.
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostic {
    source: Source,
    bytes: Range<usize>,
    mistake: Mistake,
}

impl Diagnostic {
    pub(crate) fn new(source: &Source, mistake: Mistake) -> Self {
        Self { source: source.clone(), bytes: mistake.span.bytes(&source.text), mistake }
    }

    /// The name of the document.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// The whole document, decoded, with a line feed at the end of each line.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The bytes of [`text`](Self::text) that are at fault. They lie on one line.
    pub fn span(&self) -> Range<usize> {
        self.bytes.clone()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.mistake.span.line.max(1)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.mistake.span.column + 1
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.mistake.message
    }

    /// How to put it right.
    pub fn help(&self) -> Option<&str> {
        self.mistake.help.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file(), self.line(), self.column(), self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A decoded document, shared by its diagnostics.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Source {
    pub(crate) name: Arc<str>,
    pub(crate) text: Arc<str>,
}

impl Source {
    pub(crate) fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// The first of `mistakes`, in file order. An alias would repeat those of its anchor.
    pub(crate) fn locate(&self, mut mistakes: Vec<Mistake>) -> Vec<Diagnostic> {
        mistakes.sort();
        mistakes.dedup();
        mistakes.truncate(Diagnostics::MAX_PER_DOCUMENT);
        mistakes.into_iter().map(|mistake| Diagnostic::new(self, mistake)).collect()
    }
}

/// A diagnostic that does not know its document yet.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mistake {
    pub(crate) span: Span,
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Mistake {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A stretch of one line, in characters. Lines count from 1, so the default is nowhere yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) length: usize,
}

impl Span {
    /// The character that starts at the byte `at` of `text`.
    pub(crate) fn at_byte(text: &str, at: usize) -> Self {
        let before = text.get(..at).unwrap_or_default();
        let column = before.chars().rev().take_while(|c| *c != '\n').count();
        Self { line: before.matches('\n').count() + 1, column, length: 1 }
    }

    fn bytes(self, text: &str) -> Range<usize> {
        let mut lines = text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(self.line.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        let byte =
            |column| start + line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
        byte(self.column)..byte(self.column.saturating_add(self.length))
    }
}
