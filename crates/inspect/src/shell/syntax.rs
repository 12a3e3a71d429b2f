//! A command line as bash would group it, before anything is expanded.

use std::cell::OnceCell;
use std::rc::Rc;

/// One command, simple or compound.
#[derive(Debug)]
pub(super) enum Node {
    Simple(Simple),
    /// Commands that run one after another.
    List(Vec<Node>),
    /// The first command, then those joined to it by `&&` and `||`.
    Chain(Box<Node>, Vec<(Join, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    /// Runs in a copy of the shell, as in `( … )` and before `&`.
    Subshell(Box<Node>),
    /// Conditions, each with its branch.
    If(Vec<(Node, Node)>),
    Case(Vec<Spelling>, Vec<Node>),
    For(String, Vec<Spelling>, Box<Node>),
    While(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Join {
    And,
    Or,
}

#[derive(Debug, Default)]
pub(super) struct Simple {
    pub assignments: Vec<(String, Spelling)>,
    pub words: Vec<Spelling>,
    pub redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub(super) enum Redirect {
    Read(Spelling),
    Write(Spelling),
    /// `>&` or `<&`, whose word is a descriptor or else a file to write.
    Duplicate(Spelling),
    /// A here-string or here-document. A document's body comes later in the text.
    Text(Rc<OnceCell<Spelling>>),
}

/// A word as it is written.
pub(super) type Spelling = Vec<Part>;

#[derive(Debug)]
pub(super) enum Part {
    /// Text in which globs, braces and `~` are live.
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        quoted: bool,
    },
    /// A command substitution.
    Output {
        command: Node,
        quoted: bool,
    },
    /// A process substitution.
    Pipe(Node),
    /// An expansion that runs nothing itself, but whose value is not followed.
    Unknown {
        inner: Spelling,
        quoted: bool,
    },
    /// `$?`, or arithmetic on constants.
    Number,
}

/// The text of a word that has neither quotes nor expansions.
pub(super) fn bare(spelling: &[Part]) -> Option<&str> {
    if let [Part::Bare(text)] = spelling { Some(text) } else { None }
}

/// How many bytes at the start of `text` are a variable's name.
pub(super) fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count()
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}
