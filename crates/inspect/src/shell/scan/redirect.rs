//! Redirects and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::super::syntax::{Part, Redirect, Spelling};
use super::Scanner;

/// Longer operators come before their prefixes.
const OPERATORS: &[&str] =
    &["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];

/// A here-document whose body begins at the next newline.
pub(super) struct Document {
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Spelling>>,
}

impl Scanner<'_> {
    pub(super) fn redirect(&mut self) -> Option<Redirect> {
        self.skip_blanks();
        let after = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = self.rest().len() - after.len();
        let operator = *OPERATORS.iter().find(|operator| after.starts_with(*operator))?;
        let both = operator.starts_with('&');
        if after.starts_with("<(") || after.starts_with(">(") || (both && digits > 0) {
            return None;
        }
        if digits > 4 {
            self.fail("a file descriptor is too large");
        }
        self.bash_only |= both || digits > 1;
        let start = self.at;
        self.at += digits + operator.len();
        if operator.starts_with("<<") || operator == "<>" {
            self.mask(start..self.at, b' ');
            self.mask(start..start + 1, b'<');
        }
        self.skip_blanks();
        // Bash takes this `-` as a word by itself, whatever follows it.
        if operator.ends_with('&') && self.eat("-") {
            return Some(Redirect::Duplicate(vec![Part::Bare("-".into())]));
        }
        if !self.at_word() {
            self.fail("a redirect names no file");
        }
        let word = self.word();
        Some(match operator {
            "<" => Redirect::Read(word),
            "<&" | ">&" => Redirect::Duplicate(word),
            "<<<" => Redirect::Text(Rc::new(word.into())),
            "<<" | "<<-" => self.announce(&word, operator == "<<-"),
            _ => Redirect::Write(word),
        })
    }

    fn announce(&mut self, word: &[Part], strips_tabs: bool) -> Redirect {
        let mut delimiter = String::new();
        for part in word {
            match part {
                Part::Bare(text) | Part::Quoted(text) => delimiter.push_str(text),
                _ => self.fail("a here-document's delimiter is not a plain word"),
            }
        }
        let quoted = word.iter().any(|part| matches!(part, Part::Quoted(_)));
        let body = Rc::new(OnceCell::new());
        self.documents.push(Document { delimiter, quoted, strips_tabs, body: Rc::clone(&body) });
        Redirect::Text(body)
    }

    pub(super) fn read_documents(&mut self) {
        let start = self.at;
        for document in std::mem::take(&mut self.documents) {
            let text = self.body(&document);
            let parts = if document.quoted {
                vec![Part::Quoted(text)]
            } else {
                self.apart(&text, |inner| inner.quoted(None))
            };
            document.body.get_or_init(|| parts);
        }
        self.mask(start..self.at, b' ');
    }

    fn body(&mut self, document: &Document) -> String {
        let mut body = String::new();
        while self.peek().is_some() {
            let mut line = String::new();
            loop {
                let piece = self.until(|c| c == '\n');
                line.push_str(piece);
                let backslashes = piece.len() - piece.trim_end_matches('\\').len();
                if !self.eat("\n") || document.quoted || backslashes.is_multiple_of(2) {
                    break;
                }
                line.pop();
            }
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { &line };
            match line.strip_prefix(&document.delimiter) {
                Some("") => return body,
                // Inside `$(…)`, bash ends the document at such a line too.
                Some(rest) if self.substitutions > 0 && rest.contains(')') => {
                    self.fail("a here-document's last line holds more than its delimiter");
                }
                _ => {}
            }
            body.push_str(line);
            body.push('\n');
        }
        self.fail("a here-document is never closed");
        body
    }
}
