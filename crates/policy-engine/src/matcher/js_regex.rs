//! JavaScript's regular expressions, run by an engine that takes linear time.
//!
//! The source is read as `new RegExp(source)` reads it, with no flags (ECMA-262, annex B.1.2).

use std::sync::OnceLock;

use regex::Regex;
use writgate_core::Invalid;

const MAX_BYTES: usize = 4096;
const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str =
    r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";

#[derive(Debug)]
pub(crate) struct JsRegex {
    translated: String,
    compiled: OnceLock<Option<Regex>>,
}

impl JsRegex {
    pub(crate) fn parse(source: &str) -> Result<Self, Invalid> {
        if source.len() > MAX_BYTES {
            return Err(Invalid::new(format!("a pattern takes at most {MAX_BYTES} bytes")));
        }
        let translated = Translator { rest: source }.pattern()?;
        regex_syntax::parse(&translated).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => Invalid::new(error.kind().to_string()),
            other => Invalid::new(other.to_string()),
        })?;
        let regex = Self { translated, compiled: OnceLock::new() };
        // Only counted repeats can make a short pattern too large to compile.
        if source.contains('{') && regex.is_match("").is_none() {
            return Err(Invalid::new("its counted repeats are too large: use `+` or `*`"));
        }
        Ok(regex)
    }

    /// Whether it matches anywhere in `text`, unless it cannot be compiled.
    pub(crate) fn is_match(&self, text: &str) -> Option<bool> {
        let regex = self.compiled.get_or_init(|| Regex::new(&self.translated).ok());
        regex.as_ref().map(|regex| regex.is_match(text))
    }
}

struct Translator<'a> {
    rest: &'a str,
}

/// What an escape or a character stands for.
enum Atom {
    Char(char),
    Set(String),
}

impl Atom {
    fn written(self) -> String {
        match self {
            Self::Char(c) if c.is_ascii_alphanumeric() => c.into(),
            Self::Char(c) => format!("\\x{{{:X}}}", u32::from(c)),
            Self::Set(set) => set,
        }
    }
}

impl Translator<'_> {
    fn pattern(mut self) -> Result<String, Invalid> {
        let mut out = String::new();
        let mut repeatable = false;
        while let Some(c) = self.next() {
            if let Some(repeat) = self.repeat(c) {
                if !std::mem::take(&mut repeatable) {
                    return Err(Invalid::new(format!(
                        "`{c}` has nothing to repeat: this is a regular expression, where any \
                         text is `.*`"
                    )));
                }
                out += &repeat;
                continue;
            }
            repeatable = !matches!(c, '(' | '|' | '^' | '$');
            out += &match c {
                '(' => self.group()?.into(),
                ')' | '|' | '^' | '$' => c.into(),
                '.' => r"[^\n\r\x{2028}\x{2029}]".into(),
                '[' => self.class()?,
                '\\' if self.eat("b") => r"(?-u:\b)".into(),
                '\\' if self.eat("B") => r"(?-u:\B)".into(),
                '\\' => self.escape()?.written(),
                _ => Atom::Char(c).written(),
            };
        }
        Ok(out)
    }

    /// The quantifier that starts with `c`. A brace that opens no count is an ordinary character.
    fn repeat(&mut self, c: char) -> Option<String> {
        let repeat = match c {
            '*' | '+' | '?' => c.into(),
            '{' => {
                let digit = |c: char| c.is_ascii_digit();
                let after = self.rest.trim_start_matches(|c| digit(c) || c == ',');
                let count = self.rest.strip_suffix(after).filter(|n| n.starts_with(digit))?;
                self.rest = after.strip_prefix('}').filter(|_| count.matches(',').count() < 2)?;
                format!("{{{count}}}")
            }
            _ => return None,
        };
        // Laziness changes where a match ends, never whether there is one.
        self.eat("?");
        Some(repeat)
    }

    fn group(&mut self) -> Result<&'static str, Invalid> {
        const INSTEAD: &str = "put the exception in a rule of its own with a lower priority number";
        if !self.eat("?") || self.eat(":") {
            Ok("(?:")
        } else if self.eat("=") || self.eat("!") {
            Err(unsupported("lookahead", INSTEAD))
        } else if self.eat("<=") || self.eat("<!") {
            Err(unsupported("lookbehind", INSTEAD))
        } else if self.eat("i:") {
            Ok("(?i:")
        } else if let Some((_, rest)) = self.rest.strip_prefix('<').and_then(|r| r.split_once('>'))
        {
            self.rest = rest;
            Ok("(?:")
        } else {
            Err(unsupported("an inline flag", "to ignore case, write `(?i:text)`"))
        }
    }

    fn class(&mut self) -> Result<String, Invalid> {
        let negated = self.eat("^");
        let mut members = String::new();
        while !self.eat("]") {
            let first = self.member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                members += &first.written();
                continue;
            }
            let last = self.member()?;
            let dash =
                if matches!((&first, &last), (Atom::Char(_), Atom::Char(_))) { "-" } else { r"\-" };
            members += &format!("{}{dash}{}", first.written(), last.written());
        }
        Ok(match (members.is_empty(), negated) {
            (true, true) => r"[\x00-\x{10FFFF}]".into(),
            (true, false) => r"[^\x00-\x{10FFFF}]".into(),
            (false, true) => format!("[^{members}]"),
            (false, false) => format!("[{members}]"),
        })
    }

    fn member(&mut self) -> Result<Atom, Invalid> {
        match self.next().ok_or_else(|| Invalid::new("a `[` is never closed"))? {
            '\\' if self.eat("b") => Ok(Atom::Char('\u{8}')),
            '\\' => self.escape(),
            c => Ok(Atom::Char(c)),
        }
    }

    fn escape(&mut self) -> Result<Atom, Invalid> {
        let c = self.next().ok_or_else(|| Invalid::new("it ends in a lone backslash"))?;
        let set = |members| {
            Atom::Set(format!("[{}{members}]", if c.is_ascii_uppercase() { "^" } else { "" }))
        };
        Ok(Atom::Char(match c {
            'd' | 'D' => return Ok(set(DIGIT)),
            'w' | 'W' => return Ok(set(WORD)),
            's' | 'S' => return Ok(set(SPACE)),
            't' => '\t',
            'n' => '\n',
            'v' => '\u{B}',
            'f' => '\u{C}',
            'r' => '\r',
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => '\0',
            '0'..='9' | 'k' => {
                return Err(unsupported("a backreference or octal escape", "write the text out"));
            }
            'p' | 'P' | 'u' if self.rest.starts_with('{') => {
                return Err(unsupported("a Unicode escape with braces", "list the characters"));
            }
            // JavaScript reads these as letters, so a deny rule from another dialect would not hold.
            'A' | 'Z' | 'z' => return Err(unsupported(&format!("`\\{c}`"), "write `^` or `$`")),
            'c' => self.control()?,
            'x' => self.hex(2).map_or(c, |code| char::from(code as u8)),
            'u' => self.hex(4).map_or(Ok(c), |unit| self.utf16(unit))?,
            _ => c,
        }))
    }

    fn control(&mut self) -> Result<char, Invalid> {
        let letter = self.next().filter(char::is_ascii_alphabetic);
        let letter = letter.ok_or_else(|| Invalid::new("`\\c` must be followed by a letter"))?;
        Ok(char::from(letter as u8 % 32))
    }

    fn utf16(&mut self, unit: u16) -> Result<char, Invalid> {
        let low = ((0xD800..0xDC00).contains(&unit) && self.eat("\\u")).then(|| self.hex(4));
        let decoded = char::decode_utf16([unit].into_iter().chain(low.flatten())).next();
        let lone = || unsupported("half a surrogate pair", "write the character itself");
        decoded.and_then(Result::ok).ok_or_else(lone)
    }

    fn hex(&mut self, digits: usize) -> Option<u16> {
        let (hex, rest) = self.rest.split_at_checked(digits)?;
        let code = u16::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?;
        self.rest = rest;
        Some(code)
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }
}

fn unsupported(construct: &str, instead: &str) -> Invalid {
    Invalid::new(format!("{construct} is not supported: {instead}"))
}
