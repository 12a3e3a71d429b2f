//! Reads a line by bash's own rules, in one pass.
//!
//! tree-sitter cannot be trusted with words: it drops the `-` of `python - <<EOF`, splits a word at
//! a backslash and newline, and misses backticks, all without an error. So words are read here,
//! and the grammar must then agree. After a fault the scan goes on, to find what facts it can.

mod compound;
mod redirect;
mod words;

use std::ops::Range;

use self::redirect::Document;
use super::syntax::{Join, Node, Part, Simple, bare, name_length};
use super::{MAX_DEPTH, MAX_WORDS, grammar};

const CLOSERS: &[&str] = &["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const INVALID: &str = "the line is not valid shell";

/// A line that has been read.
pub(super) struct Script {
    pub root: Node,
    /// The first thing that was not understood.
    pub problem: Option<String>,
    /// It has syntax that other shells read differently.
    pub bash_only: bool,
}

pub(super) fn script(text: &str, depth: usize) -> Script {
    let mut scanner = Scanner::new(text, depth, 0);
    let root = scanner.whole();
    Script { root, problem: scanner.problem, bash_only: scanner.bash_only }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    /// Words and expansions so far.
    count: usize,
    substitutions: usize,
    documents: Vec<Document>,
    /// The text for the grammar, with what it misreads blanked out.
    masked: Vec<u8>,
    /// Where the names of commands begin.
    names: Vec<usize>,
    problem: Option<String>,
    bash_only: bool,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, depth: usize, count: usize) -> Self {
        Self {
            text,
            at: 0,
            depth,
            count,
            substitutions: 0,
            documents: Vec::new(),
            masked: text.into(),
            names: Vec::new(),
            problem: None,
            bash_only: false,
        }
    }

    fn whole(&mut self) -> Node {
        let mut lists = vec![self.list()];
        while self.peek().is_some() {
            self.fail(INVALID);
            self.tally();
            match self.keyword(CLOSERS) {
                Some(closer) => self.at += closer.len(),
                None => drop(self.bump()),
            }
            lists.push(self.list());
        }
        if !self.documents.is_empty() {
            self.fail("a here-document has no body");
        }
        if self.text.contains('\0') {
            self.fail("the line holds a NUL byte");
        }
        if self.problem.is_none() {
            self.names.sort_unstable();
            self.problem = grammar::check(&self.masked, &self.names).err();
        }
        Node::List(lists)
    }

    /// Reads text that bash cuts out before parsing it: backticks, or a here-document's body.
    fn apart<T>(&mut self, text: &str, read: impl FnOnce(&mut Scanner<'_>) -> T) -> T {
        let mut inner = Scanner::new(text, self.depth + 1, self.count);
        let found = read(&mut inner);
        self.count = inner.count;
        self.bash_only |= inner.bash_only;
        self.problem = self.problem.take().or(inner.problem);
        found
    }

    fn list(&mut self) -> Node {
        let mut nodes = Vec::new();
        loop {
            self.skip_lines();
            let closed = self.rest().starts_with(')') || self.rest().starts_with(";;");
            if closed || self.peek().is_none() || self.keyword(CLOSERS).is_some() {
                return Node::List(nodes);
            }
            let before = self.at;
            let node = self.chain();
            if self.eat("&") {
                nodes.push(Node::Subshell(node.into()));
                continue;
            }
            nodes.push(node);
            if !self.rest().starts_with(";;") && !self.eat(";") && self.at == before {
                self.bump();
            }
        }
    }

    fn chain(&mut self) -> Node {
        let first = self.pipeline();
        let mut rest = Vec::new();
        loop {
            let join = if self.eat("&&") {
                Join::And
            } else if self.eat("||") {
                Join::Or
            } else if rest.is_empty() {
                return first;
            } else {
                return Node::Chain(first.into(), rest);
            };
            self.skip_lines();
            rest.push((join, self.pipeline()));
        }
    }

    fn pipeline(&mut self) -> Node {
        let negated = self.eat_keyword("!");
        let mut node = self.command();
        let mut stages = Vec::new();
        while !self.rest().starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines();
            stages.push(std::mem::replace(&mut node, self.command()));
        }
        if !stages.is_empty() {
            stages.push(node);
            node = Node::Pipeline(stages);
        }
        if negated { Node::Not(node.into()) } else { node }
    }

    fn command(&mut self) -> Node {
        self.skip_blanks();
        self.tally();
        self.depth += 1;
        let node = match self.compound() {
            None => Node::Simple(self.simple()),
            Some(node) => {
                let redirects: Vec<_> = std::iter::from_fn(|| self.redirect()).collect();
                if self.at_word() && self.keyword(CLOSERS).is_none() {
                    self.fail(INVALID);
                }
                Node::Redirected(node.into(), redirects)
            }
        };
        self.depth -= 1;
        node
    }

    fn simple(&mut self) -> Simple {
        let mut simple = Simple::default();
        let begin = self.at;
        loop {
            if let Some(redirect) = self.redirect() {
                simple.redirects.push(redirect);
                continue;
            }
            if !self.at_word() {
                break;
            }
            let start = self.at;
            let (name, after) =
                self.rest().split_at_checked(name_length(self.rest())).unwrap_or_default();
            if simple.words.is_empty() && !name.is_empty() {
                if after.starts_with('=') {
                    self.at += name.len() + 1;
                    simple.assignments.push((name.into(), self.word()));
                    continue;
                }
                if after.starts_with("+=") || after.starts_with('[') {
                    self.fail("arrays and `+=` are not followed");
                }
            }
            let word = self.word();
            if simple.words.is_empty() {
                self.names.push(start);
            }
            // `{name}>file` assigns a descriptor to a variable.
            let braced = matches!(word.last(), Some(Part::Bare(last)) if last.ends_with('}'));
            if braced && bare(&word) != Some("{}") && self.rest().starts_with(['<', '>']) {
                self.fail("a named file descriptor is not followed");
            }
            simple.words.push(word);
        }
        if self.rest().starts_with('(') {
            self.fail("functions, arrays and unquoted parentheses are not followed");
        } else if self.at == begin {
            self.fail(INVALID);
        }
        simple
    }

    /// Counts one more piece of syntax, and ends the scan past a limit.
    fn tally(&mut self) {
        self.count += 1;
        if self.depth > MAX_DEPTH {
            self.problem = Some(format!("the line nests more than {MAX_DEPTH} deep"));
            self.at = self.text.len();
        } else if self.count > MAX_WORDS {
            self.problem = Some(format!("the line has more than {MAX_WORDS} words"));
            self.at = self.text.len();
        }
    }

    fn fail(&mut self, why: &str) {
        self.problem.get_or_insert_with(|| why.into());
    }

    fn mask(&mut self, range: Range<usize>, with: u8) {
        if let Some(bytes) = self.masked.get_mut(range) {
            bytes.fill(with);
        }
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Takes the text up to the first character that `ends` it.
    fn until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest().split(ends).next().unwrap_or_default();
        self.at += text.len();
        text
    }

    fn keyword(&self, among: &[&'static str]) -> Option<&'static str> {
        among.iter().copied().find(|word| {
            self.rest().strip_prefix(word).is_some_and(|rest| rest.chars().next().is_none_or(ends))
        })
    }

    fn eat_keyword(&mut self, word: &'static str) -> bool {
        self.keyword(&[word]).is_some() && self.eat(word)
    }

    fn at_word(&self) -> bool {
        self.peek().is_some_and(|c| !ends(c)) || self.at_pipe()
    }

    fn at_pipe(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    /// Takes a backslash and newline. Between two characters they could join an operator.
    fn continuation(&mut self) -> bool {
        let start = self.at;
        if !self.eat("\\\n") {
            return false;
        }
        let after_blank = self.text.get(..start).is_some_and(|s| s.ends_with([' ', '\t', '\n']));
        if !after_blank && !self.rest().starts_with([' ', '\t']) {
            self.fail("a backslash and newline split a word");
        }
        self.mask(start..self.at, b' ');
        true
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.continuation() {}
        if self.peek() == Some('#') {
            self.until(|c| c == '\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents();
            self.skip_blanks();
        }
    }
}

/// Whether `c` ends an unquoted word.
fn ends(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}
