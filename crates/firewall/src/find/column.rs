//! The cells under a secret's name in a table: CSV and the like with tabs, semicolons or bars, and
//! one that is drawn between bars, as Markdown and `mysql` have it.

use std::ops::Range;

use crate::bytes::{after, begins, head, holds, is_blank, is_word, run, skip};
use crate::judge;
use crate::mask::Span;
use crate::words::{Kind, Words};

pub(crate) const NAME: &str = "column";

const SEPARATORS: &[u8] = b",\t;|";
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// More words than this in a heading make it a sentence.
const MOST_WORDS: usize = 4;
/// What begins a statement that lists names, however its commas are spaced.
const KEYWORDS: [&str; 4] = ["select", "returning", "from", "import"];

/// A line of headings, of which one at least announces a secret.
struct Header<'t> {
    layout: Layout,
    /// Each column's name, with its kind if it holds secrets.
    columns: Vec<(&'t [u8], Option<Kind>)>,
    /// How far it is to the first row, unless the text ends in the rule beneath the headings.
    length: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Separated(u8),
    /// Between bars and under a rule of `+--+`, as a database's client prints it.
    Boxed,
    /// Between bars, as in Markdown. Documents name and describe secrets more than they list them.
    Drawn,
}

/// Where the rows of a table leave off.
pub(crate) struct End {
    pub(crate) at: usize,
    /// The headings, if the text ends before the table does.
    pub(crate) open: Option<Range<usize>>,
    /// The text ends inside a row.
    pub(crate) in_row: bool,
}

/// Whether a heading could end at the start of `rest`, or a few words on.
#[inline]
pub(crate) fn may_follow_heading(rest: &[u8]) -> bool {
    let goes_on =
        |byte: u8| byte.is_ascii_alphabetic() || matches!(byte, b' ' | b'"' | b'*' | b'`');
    let next = skip(after(rest, run(head(rest, 24), goes_on)), |byte| byte == b' ');
    matches!(next, [b',' | b'\t' | b';' | b'|' | b'\r' | b'\n', ..]) || rest.starts_with(b" (")
}

/// Reads the table whose headings hold the position `at`, if there is one.
pub(crate) fn find(text: &[u8], at: usize, words: &Words, spans: &mut Vec<Span<'_>>) -> End {
    let mut start = at - head(text, at).iter().rev().take_while(|byte| in_header(**byte)).count();
    let is_line = matches!(head(text, start), [] | [.., b'\n']);
    let header = is_line.then(|| Header::read(after(text, start), words)).flatten();
    let is_row = |header: &Header<'_>| header.layout == Layout::Boxed && is_in_grid(text, start);
    let Some(mut header) = header.filter(|header| !is_row(header)) else {
        return End { at: at + run(after(text, at), in_header), open: None, in_row: false };
    };
    let mut cells = Vec::new();
    'tables: while let Some(length) = header.length {
        let (mut at, mut is_whole) = (start + length, true);
        while at < text.len() {
            if matches!(after(text, at), [b'\n', ..] | [b'\r', b'\n', ..]) {
                return End { at, open: None, in_row: false };
            }
            let end = match header.layout {
                Layout::Separated(separator) => row(text, at, separator, &mut cells),
                Layout::Boxed | Layout::Drawn => drawn_row(text, at, &mut cells),
            };
            is_whole = end.is_some();
            let width = header.columns.len();
            // The last row may have been cut short.
            if cells.len() == width || !is_whole && cells.len() < width {
                spans.extend(header.secrets(text, &cells, words));
            } else if let Some(next) = Header::read(after(text, at), words) {
                (header, start) = (next, at);
                continue 'tables;
            }
            at = end.unwrap_or(text.len());
        }
        return End { at, open: Some(start..start + length), in_row: !is_whole };
    }
    End { at: text.len(), open: Some(start..text.len()), in_row: true }
}

impl<'t> Header<'t> {
    /// Reads the start of `text`.
    fn read(text: &'t [u8], words: &Words) -> Option<Self> {
        let (line, rest) = text.split_at(run(text, in_header));
        let below = rest.strip_prefix(b"\r").unwrap_or(rest).strip_prefix(b"\n")?;
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let (layout, names, rows) = if matches!(line.trim_ascii(), [b'|', .., b'|']) {
            // Only the rule beneath tells the headings from a row.
            let (rule, rest) = below.split_at(run(below, |byte| b"-+|:= \t\r".contains(&byte)));
            let rows = match rest {
                [] => None,
                [b'\n', rows @ ..] if rule.iter().any(|byte| b"-=".contains(byte)) => Some(rows),
                _ => return None,
            };
            let mut cells = Vec::new();
            drawn_row(line, 0, &mut cells);
            let names = cells.into_iter().filter_map(|cell| line.get(cell)).map(without_unit);
            let is_boxed = rule.trim_ascii_start().starts_with(b"+-");
            (if is_boxed { Layout::Boxed } else { Layout::Drawn }, names.collect(), rows)
        } else {
            let separator = *line.iter().find(|byte| SEPARATORS.contains(byte))?;
            (Layout::Separated(separator), headings(line, separator, words)?, Some(below))
        };
        let column = |name: &'t [u8]| {
            let counts = |kind: &Kind| matches!(kind, Kind::Always | Kind::Generated | Kind::Token);
            (name, words.kind(name).filter(|kind| counts(kind) && word_count(name) <= MOST_WORDS))
        };
        let columns: Vec<_> = names.into_iter().map(column).collect();
        let length = rows.map(|rows| text.len() - rows.len());
        columns.iter().any(|(_, kind)| kind.is_some()).then_some(Self { layout, columns, length })
    }

    fn secrets<'s>(
        &self,
        text: &[u8],
        cells: &[Range<usize>],
        words: &Words,
    ) -> impl Iterator<Item = Span<'s>> {
        self.columns.iter().zip(cells).filter_map(move |((name, kind), cell)| {
            let (kind, value) = ((*kind)?, text.get(cell.clone())?);
            let is_mixed = |least: usize| {
                value.len() >= least
                    && judge::has_digit(value)
                    && value.iter().any(u8::is_ascii_alphabetic)
            };
            let fits = match (self.layout, kind) {
                (Layout::Drawn, Kind::Always) if holds(name, b"pass") => {
                    value.len() >= 3 && !is_remark(value, name)
                }
                (Layout::Drawn, _) if value.contains(&b' ') || is_identifier(value) => false,
                (Layout::Drawn, Kind::Always) => is_mixed(6),
                (_, Kind::Always) => value.len() >= 3,
                // A column called `token` or `pass` more often holds words, dates or counts.
                _ => is_mixed(12),
            };
            (fits && judge::is_secret(name, kind, value, words))
                .then(|| Span::labelled(cell.clone(), NAME))
        })
    }
}

/// Whether the line at `start` follows a row and its rule, in a table that rules off every row.
fn is_in_grid(text: &[u8], start: usize) -> bool {
    let mut above = head(text, start).rsplit(|byte| *byte == b'\n').skip(1).map(<[u8]>::trim_ascii);
    above.next().is_some_and(|rule| rule.starts_with(b"+"))
        && above.next().is_some_and(|row| row.starts_with(b"|"))
}

/// Whether a cell under `name` says something about a password: a tick, a word such as `Supported`,
/// a phrase, an aside or a link.
fn is_remark(value: &[u8], name: &[u8]) -> bool {
    let is_title =
        matches!(value, [b'A'..=b'Z', rest @ ..] if rest.iter().all(u8::is_ascii_lowercase));
    is_title
        || matches!(value, [b'(' | b'[', .., b')'])
        || value.contains(&b' ') && !holds(name, b"phrase")
        || !String::from_utf8_lossy(value).chars().any(char::is_alphanumeric)
}

/// Whether `value` is words and short numbers joined up, as `S3_KEY` and `text-gray-500` are.
fn is_identifier(value: &[u8]) -> bool {
    let is_joint = |byte: &u8| b"_-./$".contains(byte);
    let is_part = |part: &[u8]| {
        let digits = part.iter().filter(|byte| byte.is_ascii_digit()).count();
        part.len() <= 12
            && part.iter().all(u8::is_ascii_alphanumeric)
            && (digits <= 1 || digits == part.len() && digits <= 3)
    };
    value.iter().any(is_joint) && value.split(is_joint).all(is_part)
}

/// The names in `line`, unless it is something other than a list of headings.
fn headings<'t>(line: &'t [u8], separator: u8, words: &Words) -> Option<Vec<&'t [u8]>> {
    // A list of arguments or imports is indented, and of tables only psql's are.
    let is_indented = line.first().is_some_and(|first| is_blank(*first)) && separator != b'|';
    if is_indented || separator == b',' && is_statement(line, words) {
        return None;
    }
    let in_name = |byte: &u8| is_word(*byte) || !byte.is_ascii() || b" -./".contains(byte);
    let heading = |(number, cell): (usize, &'t [u8])| {
        let cell = cell.trim_ascii();
        let name = cell.strip_prefix(b"\"").and_then(|c| c.strip_suffix(b"\"")).unwrap_or(cell);
        let name = without_unit(name);
        // A data frame's index has no heading.
        let is_name = number == 0 && matches!(name, [] | [b'#'])
            || name.first().is_some_and(|first| is_word(*first) || !first.is_ascii())
                && name.iter().all(in_name)
                && word_count(name) <= MOST_WORDS;
        is_name.then_some(name)
    };
    line.split(|byte| *byte == separator).enumerate().map(heading).collect()
}

/// Whether `line` reads as code or prose, such as `from config import user, password`.
fn is_statement(line: &[u8], words: &Words) -> bool {
    let (first, rest) = line.split_at(run(line, |byte| byte != b','));
    let is_capitalised = matches!(first, [b'A'..=b'Z', b'a'..=b'z', ..]);
    let opens = |word: &str| begins(first, word.as_bytes()) && first.get(word.len()) == Some(&b' ');
    let is_phrase = matches!(rest, [b',', b' ', b'a'..=b'z', ..])
        && (word_count(first) > 2 || words.is_prose(first) || words.statements().any(opens));
    is_phrase || !is_capitalised && KEYWORDS.into_iter().any(opens)
}

/// `Created` of `Created (UTC)`.
fn without_unit(name: &[u8]) -> &[u8] {
    let opening = name.strip_suffix(b")").and_then(|name| name.iter().rposition(|b| *b == b'('));
    opening.and_then(|at| head(name, at).strip_suffix(b" ")).unwrap_or(name)
}

fn word_count(name: &[u8]) -> usize {
    name.split(|byte| *byte == b' ').count()
}

/// A brace ends the search early in JSON, where a line may be megabytes long.
fn in_header(byte: u8) -> bool {
    !matches!(byte, b'\n' | b'\r' | b'{' | b'}')
}

/// Sets `cells` to the values of the row at `at`, without quotes or padding, and says where the
/// next begins. A quoted cell may hold separators and line breaks (RFC 4180).
fn row(text: &[u8], mut at: usize, separator: u8, cells: &mut Vec<Range<usize>>) -> Option<usize> {
    cells.clear();
    loop {
        at += run(after(text, at), |byte| byte == b' ');
        let is_quoted = text.get(at) == Some(&b'"');
        let mut cell = at + usize::from(is_quoted)..at;
        while is_quoted && text.get(at) == Some(&b'"') {
            cell.end = at + 1 + run(after(text, at + 1), |byte| byte != b'"');
            at = cell.end + 1;
        }
        let length = run(after(text, at), |byte| byte != separator && byte != b'\n');
        if !is_quoted {
            cell.end = at + head(after(text, at), length).trim_ascii_end().len();
        }
        cells.push(cell);
        at += length + 1;
        if *text.get(at - 1)? == b'\n' {
            return Some(at);
        }
    }
}

/// The same for a row between bars, whose cells lose their emphasis. `\|` ends no cell.
fn drawn_row(text: &[u8], at: usize, cells: &mut Vec<Range<usize>>) -> Option<usize> {
    cells.clear();
    let last = at + run(after(text, at), |byte| byte != b'\n');
    let is_bar = |at: &usize| text.get(*at) == Some(&b'|') && !head(text, *at).ends_with(b"\\");
    let mut start = at;
    for end in (at..last).filter(is_bar).chain([last]) {
        let mut value = after(head(text, end), start).trim_ascii_start();
        start = end - value.len();
        value = value.trim_ascii_end();
        while let [b'`', inner @ .., b'`'] | [b'*', b'*', inner @ .., b'*', b'*'] = value {
            start += (value.len() - inner.len()) / 2;
            value = inner;
        }
        cells.push(start..start + value.len());
        start = end + 1;
    }
    (last < text.len()).then_some(last + 1)
}
