//! Splits a command line into commands. It knows quotes and operators; all else is opaque.

use std::mem::take;

use writgate_core::CommandFact;

/// Variables that change how a program talks, and cannot make it load or run anything else.
const HARMLESS_VARIABLES: &str = "CARGO_TERM_COLOR CI CLICOLOR COLUMNS FORCE_COLOR LANG LANGUAGE \
    LINES NODE_ENV NO_COLOR PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED RUST_BACKTRACE RUST_LOG TERM TZ";

/// Words that come before a command and are not its program.
const KEYWORDS: &[&str] = &["!", "{", "do", "elif", "else", "if", "then", "until", "while"];

/// The commands of `line`. There is always at least one, so that something is judged.
pub(super) fn commands(line: &str) -> Vec<CommandFact> {
    let mut split = Split { rest: line, ..Split::default() };
    while let Some(next) = split.next() {
        split.take_in(next);
    }
    split.end_command();
    if split.failed || split.awaits_command || split.done.is_empty() {
        split.done.iter_mut().for_each(|command| command.opaque = true);
        if split.done.is_empty() {
            split.command.opaque = true;
            split.done.push(split.command);
        }
    }
    split.done
}

#[derive(Default)]
struct Split<'a> {
    rest: &'a str,
    done: Vec<CommandFact>,
    command: CommandFact,
    word: Option<Word>,
    /// The last operator needs a command after it.
    awaits_command: bool,
    /// No shell would accept the line.
    failed: bool,
}

#[derive(Default)]
struct Word {
    text: String,
    /// How much of the text comes before the first quote or backslash, if there is one.
    quoted_from: Option<usize>,
    has_brace: bool,
    /// It names the file of a redirect, and is no argument.
    is_target: bool,
}

impl Split<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = self.rest.strip_prefix(next)?;
        Some(next)
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_in(&mut self, next: char) {
        match next {
            ' ' | '\t' => self.end_word(),
            '\n' => drop(self.end_command()),
            '#' if self.word.is_none() => self.rest = self.rest.trim_start_matches(|c| c != '\n'),
            '&' if self.skip(">") => {
                // To `sh` this is `&` and then `>`, so any further word would be a new command.
                self.end_word();
                self.redirect();
                let rest = self.rest.trim_start_matches([' ', '\t']);
                self.command.opaque |= !rest.is_empty() && !rest.starts_with([';', '&', '|', '\n']);
            }
            ';' | '&' | '|' => {
                let doubled = next != ';' && (self.skip("&") || next == '|' && self.skip("|"));
                self.failed |= !self.end_command();
                self.awaits_command = doubled || next == '|';
            }
            // What stands inside is split too, so that a rule which denies it still sees it.
            '(' | ')' | '`' => {
                self.end_word();
                self.command.opaque = true;
                self.end_command();
                self.command.opaque = true;
            }
            '<' | '>' => {
                let is_descriptor = |word: &mut Word| {
                    word.quoted_from.is_none() && matches!(word.text.as_bytes(), [b'0'..=b'9'])
                };
                self.word.take_if(is_descriptor);
                self.end_word();
                self.redirect();
            }
            '\'' | '"' => self.quoted(next),
            '\\' => match self.next() {
                Some('\n') => {}
                Some(escaped) => self.quoted_word().push(escaped),
                None => self.failed = true,
            },
            _ => {
                let word = self.word.get_or_insert_default();
                let home = next == '~' && (word.text.is_empty() || word.text.ends_with(['=', ':']));
                self.command.opaque |= home || "$*?[".contains(next) || next.is_control();
                word.has_brace |= next == '{';
                word.text.push(next);
            }
        }
    }

    fn quoted_word(&mut self) -> &mut String {
        let word = self.word.get_or_insert_default();
        word.quoted_from.get_or_insert(word.text.len());
        &mut word.text
    }

    fn quoted(&mut self, quote: char) {
        self.quoted_word();
        while let Some(mut next) = self.next() {
            match next {
                _ if next == quote => return,
                '\\' if quote == '"' && self.skip("\n") => continue,
                '\\' if quote == '"' && self.rest.starts_with(['$', '`', '"', '\\']) => {
                    next = self.next().unwrap_or(next);
                }
                // A final `$`, as in a regular expression, expands to nothing else.
                '$' if self.rest.starts_with('"') => {}
                '$' | '`' if quote == '"' => self.command.opaque = true,
                _ => {}
            }
            self.quoted_word().push(next);
        }
        self.failed = true;
    }

    /// Takes the rest of a redirect, after its first angle bracket.
    fn redirect(&mut self) {
        let target =
            self.rest.strip_prefix('>').unwrap_or(self.rest).trim_start_matches([' ', '\t']);
        let harmless = [self.rest.strip_prefix("&1"), self.rest.strip_prefix("&2")]
            .into_iter()
            .chain([target.strip_prefix("/dev/null")])
            .flatten()
            .find(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n', ';', '&', '|']));
        if let Some(rest) = harmless {
            self.rest = rest;
        } else {
            self.rest = self.rest.trim_start_matches(['<', '>', '&', '|']).trim_start_matches(' ');
            self.command.opaque = true;
            self.word = Some(Word { is_target: true, ..Word::default() });
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take().filter(|word| !word.is_target) else { return };
        let text = word.text;
        let expands = word.has_brace && (text.contains(',') || text.contains(".."));
        self.command.opaque |= expands || text.contains('\0');
        if self.command.words.is_empty() {
            let unquoted = text.get(..word.quoted_from.unwrap_or(text.len())).unwrap_or_default();
            if let Some((name, _)) = unquoted.split_once('=') {
                let known = HARMLESS_VARIABLES.split(' ').any(|known| known == name);
                let locale = name.strip_prefix("LC_").is_some_and(|category| {
                    category.bytes().all(|letter| letter.is_ascii_uppercase())
                });
                self.command.opaque |= !known && !locale;
                return;
            }
            if KEYWORDS.contains(&text.as_str()) {
                self.command.opaque = true;
                return;
            }
        }
        self.command.words.push(text);
    }

    /// Ends the command, and says whether there was one.
    fn end_command(&mut self) -> bool {
        self.end_word();
        let command = take(&mut self.command);
        let is_there = command.opaque || !command.words.is_empty();
        if is_there {
            self.awaits_command = false;
            self.done.push(command);
        }
        is_there
    }
}
