//! Quotes, escapes and expansions.

use super::super::syntax::{Node, Part, Spelling, name_length};
use super::{Scanner, ends};

const UNCLOSED: &str = "a quote is never closed";

impl Scanner<'_> {
    pub(super) fn word(&mut self) -> Spelling {
        self.tally();
        let mut parts = Vec::new();
        while let Some(c) = self.peek() {
            let start = self.at;
            let part = match c {
                '<' | '>' if self.at_pipe() => {
                    self.at += 2;
                    Part::Pipe(self.substitution())
                }
                _ if ends(c) => break,
                '\\' if self.continuation() => continue,
                '\\' => {
                    self.bump();
                    // Bash keeps a last backslash in some lines and drops it in others.
                    if self.peek().is_none() {
                        self.fail("the line ends in a backslash");
                    }
                    let escaped = self.bump().map(String::from).unwrap_or_default();
                    self.mask(start..self.at, b'Z');
                    Part::Quoted(escaped)
                }
                '\'' => {
                    self.bump();
                    let text = self.until(|c| c == '\'');
                    if !self.eat("'") {
                        self.fail(UNCLOSED);
                    }
                    Part::Quoted(text.into())
                }
                '"' => {
                    self.bump();
                    for part in self.quoted(Some('"')) {
                        push(&mut parts, part);
                    }
                    continue;
                }
                '$' => self.dollar(false),
                '`' => self.backticks(false, false),
                _ => Part::Bare(self.until(|c| ends(c) || "\\'\"$`".contains(c)).into()),
            };
            push(&mut parts, part);
        }
        parts
    }

    /// The inside of double quotes, or with no `closer` the body of a here-document.
    pub(super) fn quoted(&mut self, closer: Option<char>) -> Spelling {
        let mut parts = vec![Part::Quoted(String::new())];
        loop {
            let part = match self.peek() {
                next if next == closer => {
                    self.bump();
                    return parts;
                }
                None => {
                    self.fail(UNCLOSED);
                    return parts;
                }
                Some('$') => self.dollar(true),
                Some('`') => self.backticks(true, closer.is_some()),
                Some('\\') if self.eat("\\\n") => continue,
                Some('\\') => {
                    self.bump();
                    let special = self.peek().filter(|c| "$`\\".contains(*c) || Some(*c) == closer);
                    Part::Quoted(special.and_then(|_| self.bump()).unwrap_or('\\').into())
                }
                Some(_) => {
                    Part::Quoted(self.until(|c| "$`\\".contains(c) || Some(c) == closer).into())
                }
            };
            push(&mut parts, part);
        }
    }

    fn dollar(&mut self, quoted: bool) -> Part {
        let start = self.at;
        self.bump();
        let length = name_length(self.rest());
        let part = if length > 0 {
            let name = self.rest().get(..length).unwrap_or_default().into();
            self.at += length;
            Part::Variable { name, quoted }
        } else if self.rest().starts_with("((") && self.arithmetic() {
            Part::Number
        } else if self.eat("(") {
            return Part::Output { command: self.substitution(), quoted };
        } else if self.eat("{") {
            let part = self.parameter(quoted);
            self.mask(start..self.at, b'Z');
            part
        } else if !quoted && self.eat("'") {
            return self.ansi();
        } else if ["?", "$", "#", "!"].iter().any(|sign| self.eat(sign)) {
            Part::Number
        } else if self.peek().is_some_and(|c| c.is_ascii_digit() || "@*-".contains(c)) {
            // Even in quotes, `$@` is any number of words.
            Part::Unknown { inner: Vec::new(), quoted: self.bump() != Some('@') && quoted }
        } else {
            if self.peek() == Some('[') || (!quoted && self.peek() == Some('"')) {
                self.fail("`$[…]` and `$\"…\"` are not followed");
            }
            self.mask(start..self.at, b'Z');
            Part::Quoted("$".into())
        };
        if !matches!(part, Part::Quoted(_)) {
            self.tally();
        }
        if quoted && self.rest().starts_with("\\\n") {
            self.fail("a backslash and newline split an expansion");
        }
        part
    }

    /// Takes arithmetic on constants. A variable's value is evaluated, and can run a command.
    fn arithmetic(&mut self) -> bool {
        let mut open = 0;
        for (index, c) in self.rest().char_indices().take(256) {
            match c {
                '(' => open += 1,
                ')' if open == 2 && self.rest().get(index..index + 2) == Some("))") => {
                    self.at += index + 2;
                    return true;
                }
                ')' if open > 2 => open -= 1,
                _ if c.is_ascii_digit() || " +-*/%".contains(c) => {}
                _ => break,
            }
        }
        self.fail("arithmetic on variables can run commands, and is not followed");
        false
    }

    fn substitution(&mut self) -> Node {
        let outer = std::mem::take(&mut self.documents);
        self.substitutions += 1;
        self.depth += 1;
        self.tally();
        let list = self.list();
        self.close();
        self.depth -= 1;
        self.substitutions -= 1;
        if !std::mem::replace(&mut self.documents, outer).is_empty() {
            self.fail("a here-document has no body");
        }
        list
    }

    /// `${…}`. Only forms that neither assign nor evaluate are accepted.
    fn parameter(&mut self, quoted: bool) -> Part {
        const UNFOLLOWED: &str = "a `${…}` expansion is not followed";
        let counted = self.eat("#");
        let name = self.until(|c| !c.is_ascii_alphanumeric() && c != '_');
        if name == "PIPESTATUS" && self.eat("[0]}") {
            return Part::Number;
        }
        if !name.is_empty() && self.eat("}") {
            return if counted {
                Part::Number
            } else {
                Part::Variable { name: name.into(), quoted }
            };
        }
        let plain = [":-", ":+", "-", "+", "%", "#", "/", "^", ","];
        if name.is_empty() || !plain.iter().any(|operator| self.eat(operator)) {
            self.fail(UNFOLLOWED);
        }
        let mut inner = Vec::new();
        self.depth += 1;
        self.tally();
        loop {
            self.until(|c| "}$`'\"\\({\n".contains(c));
            match self.peek() {
                Some('$') => inner.push(self.dollar(true)),
                Some('`') => inner.push(self.backticks(true, false)),
                Some('}') => break,
                other => {
                    self.fail(UNFOLLOWED);
                    if other.is_none() {
                        break;
                    }
                    self.bump();
                }
            }
        }
        self.bump();
        self.depth -= 1;
        Part::Unknown { inner, quoted }
    }

    fn backticks(&mut self, quoted: bool, in_string: bool) -> Part {
        let start = self.at;
        self.bump();
        let mut text = String::new();
        loop {
            match self.bump() {
                Some('`') => break,
                Some('\\') if self.eat("\n") => {}
                Some('\\') => {
                    let special =
                        self.peek().filter(|c| "$`\\".contains(*c) || (in_string && *c == '"'));
                    text.push(special.and_then(|_| self.bump()).unwrap_or('\\'));
                }
                Some(c) => text.push(c),
                None => {
                    self.fail(UNCLOSED);
                    break;
                }
            }
        }
        self.mask(start..self.at, b'Z');
        self.tally();
        Part::Output { command: self.apart(&text, |inner| inner.whole()), quoted }
    }

    /// `$'…'`. Numeric escapes could spell anything, so they leave the value unknown.
    fn ansi(&mut self) -> Part {
        self.bash_only = true;
        let start = self.at;
        let mut text = Some(String::new());
        loop {
            let c = match self.bump() {
                Some('\'') => break,
                Some('\\') => match self.bump() {
                    Some('n') => Some('\n'),
                    Some('t') => Some('\t'),
                    Some('r') => Some('\r'),
                    other => other.filter(|c| "\\'\"".contains(*c)),
                },
                Some(c) => Some(c),
                None => {
                    self.fail(UNCLOSED);
                    break;
                }
            };
            text = text.zip(c).map(|(mut text, c)| {
                text.push(c);
                text
            });
        }
        self.mask(start..self.at - 1, b'Z');
        text.map_or(Part::Unknown { inner: Vec::new(), quoted: true }, Part::Quoted)
    }
}

fn push(parts: &mut Spelling, part: Part) {
    match (parts.last_mut(), part) {
        (Some(Part::Quoted(last)), Part::Quoted(text))
        | (Some(Part::Bare(last)), Part::Bare(text)) => last.push_str(&text),
        (_, part) => parts.push(part),
    }
}
