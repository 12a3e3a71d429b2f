//! The scripts of `sed`, `awk` and `printf`, which mostly filter text but can open files and run commands.

use std::iter::Peekable;
use std::str::Chars;

use super::program::Findings;
use super::word::Word;

type Text<'a> = Peekable<Chars<'a>>;

pub(super) fn sed(script: &Word, findings: &mut Findings) {
    if script
        .exact()
        .and_then(|text| sed_commands(&mut text.chars().peekable(), findings))
        .is_none()
    {
        findings.unseen_code("the script may run commands");
    }
}

/// Reads a whole script, or gives `None` at a command that runs something or is not known.
fn sed_commands(text: &mut Text<'_>, findings: &mut Findings) -> Option<()> {
    while let Some(c) = text.next() {
        match c {
            '/' => delimited(text, '/', true)?,
            '\\' => {
                let delimiter = text.next()?;
                delimited(text, delimiter, true)?;
            }
            's' | 'y' => {
                let delimiter = text.next().filter(|c| !"\\\n[]".contains(*c))?;
                delimited(text, delimiter, c == 's')?;
                delimited(text, delimiter, false)?;
                // The flags `e` and `w` do what the commands of those names do.
                while text.next_if(|c| c.is_ascii_digit() || "gpiImM ".contains(*c)).is_some() {}
            }
            'r' | 'R' | 'w' | 'W' => {
                let name: String = text.by_ref().take_while(|c| *c != '\n').collect();
                findings.file(&Word::literal(name.trim_start()), |f| f.written = "wW".contains(c));
            }
            'a' | 'i' | 'c' => {
                while let Some(c) = text.next().filter(|c| *c != '\n') {
                    // Text that goes on in the next `-e` would make that one be misread.
                    if c == '\\' {
                        text.next()?;
                    }
                }
            }
            '#' => while text.next_if(|c| *c != '\n').is_some() {},
            ':' | 'b' | 't' | 'T' => {
                while text.next_if_eq(&' ').is_some() {}
                while text.next_if(|c| c.is_alphanumeric() || *c == '_').is_some() {}
                text.peek().is_none_or(|c| ";\n} ".contains(*c)).then_some(())?;
            }
            _ if c.is_ascii_digit() || " \t\n;,$!~+{}=IMdDgGhHlnNpPqQxzF".contains(c) => {}
            _ => return None,
        }
    }
    Some(())
}

/// Skips to the closing `delimiter`, which inside a pattern's brackets is only a character.
fn delimited(text: &mut Text<'_>, delimiter: char, pattern: bool) -> Option<()> {
    loop {
        match text.next()? {
            c if c == delimiter => return Some(()),
            '\\' => drop(text.next()?),
            '[' if pattern => {
                text.next_if_eq(&'^');
                text.next_if_eq(&']');
                loop {
                    match text.next()? {
                        ']' => break,
                        '[' if text.next_if_eq(&':').is_some() => {
                            while text.next_if(char::is_ascii_lowercase).is_some() {}
                            text.next_if_eq(&':').and(text.next_if_eq(&']'))?;
                        }
                        '[' if text.peek().is_some_and(|c| ".=".contains(*c)) => return None,
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

/// Whether a `printf` format has a `%n`, with which bash assigns to a variable.
pub(super) fn assigns(format: &str) -> bool {
    let modifier = |c: char| c.is_ascii_digit() || "#'-+ .*hjlLtz".contains(c);
    format.split('%').skip(1).any(|rest| rest.trim_start_matches(modifier).starts_with('n'))
}

pub(super) fn awk(script: &Word, findings: &mut Findings) {
    let reaches = |text: &str| {
        ["system", "getline", "ARGV", "SYMTAB", "@", "\\\n"].iter().any(|word| text.contains(word))
            || redirects(text)
    };
    if script.exact().is_none_or(reaches) {
        findings.unseen_code("the script may run commands or open files");
    }
}

/// Whether a `>` or `|` may follow `print` in the same statement.
fn redirects(script: &str) -> bool {
    // A `/` or `#` could hide a quote or a brace, so then neither is relied on.
    let plain = |text: &str| !text.contains(['/', '#']);
    let mut pieces = script.split("print").skip(1).peekable();
    let mut open = false;
    while let Some(piece) = pieces.next() {
        let (mut quoted, mut escaped) = (false, false);
        let end = piece.char_indices().find(|(_, c)| {
            quoted ^= *c == '"' && !escaped;
            escaped = *c == '\\' && !escaped;
            !quoted && ";}>|".contains(*c)
        });
        let ended = end.filter(|(at, c)| ";}".contains(*c) && piece.get(..*at).is_some_and(plain));
        open |= ended.is_none() && (pieces.peek().is_some() || end.is_some() || !plain(piece));
        if open && piece.contains(['>', '|']) {
            return true;
        }
    }
    false
}

/// Whether a filter of `jq` may begin with a directive, which can load any JSON file as data.
pub(super) fn jq_imports(filter: &Word) -> bool {
    let start = filter.known().trim_start();
    // Versions disagree on where a comment ends.
    let has = |word: &str| {
        if start.starts_with('#') { filter.text.contains(word) } else { start.starts_with(word) }
    };
    ["import", "include", "module"].into_iter().any(has)
        || start.starts_with('#') && filter.exact().is_none()
}
