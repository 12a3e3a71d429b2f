//! What surrounds a mask, by which it is known again after the text has been edited.

use std::collections::BTreeSet;
use std::ops::Range;

use super::masked::{masks, part};

/// How far to look on each side of a mask, in bytes: along its line, and through its record.
const LINE: usize = 200;
const RECORD: usize = 1024;
/// How many of the lines that it is nested under count.
const PARENTS: usize = 8;
/// How many lines above a mask with no name are searched for one that both texts have.
const ABOVE: usize = 256;
/// The mask of a table's cell, which the cell before it does not name.
const CELL: &str = "[REDACTED:column]";

/// One mask, and the place that it has in its text.
pub(super) struct Spot<'a> {
    text: &'a str,
    pub(super) range: Range<usize>,
    /// The word just before it on its line, which is most often the secret's name.
    pub(super) label: &'a str,
    /// The first word of its line.
    pub(super) head: &'a str,
    /// What stands on the line before the label.
    lead: &'a str,
    line: &'a str,
    previous: &'a str,
    /// The heading of its section, and the lines that it is indented under.
    parents: Vec<&'a str>,
    /// The names of the braces around its record, which say the same of a text on one line.
    keys: Vec<&'a str>,
    commented: bool,
    /// The number of its line.
    row: usize,
    /// Where it goes, if it stands in a URL.
    hosts: Vec<&'a str>,
}

/// How alike two spots are, from the surest sign to the least.
pub(super) type Likeness = (bool, bool, bool, usize, usize, bool);

/// A text's masks, and its lines without their indentation.
pub(super) struct Survey<'a> {
    pub(super) spots: Vec<Spot<'a>>,
    lines: BTreeSet<&'a str>,
    in_order: Vec<&'a str>,
}

impl<'a> Survey<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let mut survey = Self { spots: Vec::new(), lines: BTreeSet::new(), in_order: Vec::new() };
        let (mut start, mut previous, mut heading) = (0, "", None);
        let mut open: Vec<(usize, &str)> = Vec::new();
        let mut braces = Braces::default();
        for whole in text.split_inclusive('\n') {
            let line = whole.trim_start_matches('\u{feff}').trim();
            let commented = line.starts_with(['#', ';']) || line.starts_with("//");
            let counts = !commented && line.contains(char::is_alphanumeric);
            if counts {
                open.truncate(open.partition_point(|(outer, _)| *outer < indent(whole)));
            }
            for mask in masks(whole) {
                let before = window(whole, mask.start.saturating_sub(LINE)..mask.start);
                // A URL's password is known by the scheme, so that its user may be changed.
                let in_url = whole.as_bytes().get(mask.end) == Some(&b'@');
                let before =
                    before.rsplit_once("://").filter(|_| in_url).map_or(before, |(a, _)| a);
                let named = before.trim_end_matches(|c| !is_word(c));
                let lead = named.trim_end_matches(is_word);
                let nearest = open.iter().rev().take(PARENTS).map(|(_, parent)| *parent);
                let is_cell = part(whole, mask.clone()) == CELL;
                survey.spots.push(Spot {
                    text,
                    range: start + mask.start..start + mask.end,
                    label: if is_cell { CELL } else { part(named, lead.len()..named.len()) },
                    head: words(window(whole, 0..mask.start.min(LINE))).next().unwrap_or_default(),
                    lead,
                    line: window(whole, mask.start.saturating_sub(LINE)..mask.end + LINE).trim(),
                    previous,
                    parents: nearest.chain(heading).collect(),
                    keys: braces.around(text, start + mask.start),
                    commented,
                    row: survey.in_order.len(),
                    hosts: hosts(whole, mask.clone()),
                });
            }
            // Only so much of a line is compared, however many masks stand under it.
            let line = window(line, 0..LINE);
            if is_heading(whole.trim_start_matches('\u{feff}')) {
                heading = Some(line);
            } else if counts {
                open.push((indent(whole), line));
            }
            survey.lines.insert(line);
            survey.in_order.push(line);
            (start, previous) = (start + whole.len(), line);
        }
        survey
    }
}

impl<'a> Spot<'a> {
    /// The mask as it is written.
    pub(super) fn mask(&self) -> &'a str {
        part(self.text, self.range.clone())
    }

    /// Equal for two spots where nothing near them differs.
    pub(super) fn surroundings(&self) -> ([&[&'a str]; 2], &'a str, &'a str, &'a str) {
        ([&self.keys, &self.parents], self.line, self.previous, self.record())
    }

    /// Whether `new`, which has the same label, can be this place after an edit. A section may
    /// have been renamed, but a mask that has left one for another has moved.
    pub(super) fn may_become(&self, new: &Spot<'_>, [was, is]: [&Survey<'_>; 2]) -> bool {
        let left = |from: &Spot<'_>, to: &Spot<'_>, text: &Survey<'_>| {
            from.parents.iter().any(|one| !to.parents.contains(one) && text.lines.contains(one))
        };
        let moved = left(self, new, is) || left(new, self, was);
        let same_line = self.head == new.head || self.is_entry() && new.is_entry();
        same_line && (!moved || self.commented != new.commented) && self.stays(new, [was, is])
    }

    /// Whether `new` still goes to the same hosts and, if no name says what it is for, still stands
    /// under the same line.
    pub(super) fn stays(&self, new: &Spot<'_>, [was, is]: [&Survey<'_>; 2]) -> bool {
        self.hosts == new.hosts
            && (!self.label.is_empty() || self.above(was, is) == new.above(is, was))
    }

    /// The nearest line above it in its `own` text that the `other` has too.
    fn above<'s>(&self, own: &Survey<'s>, other: &Survey<'_>) -> Option<&'s str> {
        let lines = own.in_order.get(..self.row)?.iter().rev().take(ABOVE).copied();
        let mut telling = lines.filter(|line| !line.is_empty() && masks(line).next().is_none());
        telling.find(|line| other.lines.contains(line))
    }

    /// Whether its label begins a setting, and is not part of a command, a URL or a sentence.
    fn is_entry(&self) -> bool {
        let lead = self.lead.trim_end().trim_end_matches(['"', '\'']).trim_end();
        lead.ends_with(['{', ',']) || words(lead).all(|word| matches!(word, "export" | "-"))
    }

    /// The words of its record and of its line.
    pub(super) fn vocabulary(&self) -> [BTreeSet<&'a str>; 2] {
        [self.record(), self.line].map(|text| words(text).collect())
    }

    pub(super) fn likeness(&self, other: &Spot<'_>, words: [&[BTreeSet<&str>; 2]; 2]) -> Likeness {
        let [[our_record, our_line], [their_record, their_line]] = words;
        let shared = |ours: &BTreeSet<&str>, theirs: &BTreeSet<&str>| {
            let both = ours.intersection(theirs).count();
            both * 1000 / (ours.len() + theirs.len() - both).max(1)
        };
        (
            self.keys == other.keys,
            self.parents == other.parents,
            self.line == other.line,
            shared(our_record, their_record),
            shared(our_line, their_line),
            self.previous == other.previous,
        )
    }

    /// The braces around it with the name before them, or else its paragraph or item of a list.
    fn record(&self) -> &'a str {
        let Range { start, end } = self.range;
        let before = window(self.text, start.saturating_sub(RECORD)..start);
        let after = window(self.text, end..end + RECORD);
        let (back, forth) = match unmatched(before.rmatch_indices(['{', '}']), "{") {
            Some(brace) => {
                let close = unmatched(after.match_indices(['{', '}']), "}");
                (before.len() - name_before(before, brace).start, close.unwrap_or(after.len()))
            }
            None => paragraph(before, after),
        };
        part(self.text, start - back..end + forth)
    }
}

/// The names of the braces that are open, as far as a text has been read.
#[derive(Default)]
struct Braces<'a> {
    open: Vec<&'a str>,
    read: usize,
}

impl<'a> Braces<'a> {
    /// The nearest of them at the place `at`, which is past any that was asked for before.
    fn around(&mut self, text: &'a str, at: usize) -> Vec<&'a str> {
        for (offset, brace) in part(text, self.read..at).match_indices(['{', '}']) {
            if brace == "}" {
                self.open.pop();
            } else {
                let end = self.read + offset;
                let before = window(text, end.saturating_sub(LINE)..end);
                self.open.push(part(before, name_before(before, before.len())));
            }
        }
        self.read = at;
        self.open.iter().rev().skip(1).take(PARENTS).copied().collect()
    }
}

/// Where the name stands to which the brace at `brace` belongs.
fn name_before(text: &str, brace: usize) -> Range<usize> {
    let lead = part(text, 0..brace).trim_end_matches([':', '=', ' ', '[']);
    let named = lead.trim_end_matches('"');
    let quoted = named.rfind('"').filter(|_| named.len() < lead.len()).map(|quote| quote + 1);
    quoted.unwrap_or(named.trim_end_matches(is_word).len())..named.len()
}

/// The host of each URL that begins in the word which holds `mask`, and the one after `mask@`.
fn hosts(line: &str, mask: Range<usize>) -> Vec<&str> {
    let parts_words = |c: char| c.is_whitespace() || "\"'`<>".contains(c);
    let before = window(line, mask.start.saturating_sub(RECORD)..mask.start);
    let word = before.rsplit(parts_words).next().unwrap_or_default();
    let urls = word.match_indices("://").map(|(at, _)| mask.start - word.len() + at + "://".len());
    let login = (line.as_bytes().get(mask.end) == Some(&b'@')).then_some(mask.end);
    let host = |start: usize| {
        let rest = window(line, start..start + RECORD);
        let authority = rest.split(|c| parts_words(c) || "/?#\\".contains(c)).next();
        let host = authority.and_then(|all| all.rsplit('@').next()).unwrap_or_default();
        let port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        port.map_or(host, |(name, _)| name)
    };
    urls.chain(login).map(host).collect()
}

/// The place of the first brace `wanted` that no other among `braces` pairs with.
fn unmatched<'a>(
    mut braces: impl Iterator<Item = (usize, &'a str)>,
    wanted: &str,
) -> Option<usize> {
    let mut depth = 0_i32;
    braces.find_map(|(at, brace)| {
        depth += if brace == wanted { -1 } else { 1 };
        (depth < 0).then_some(at)
    })
}

/// How many bytes of `before` and of `after` belong with the line that lies between them.
fn paragraph(before: &str, after: &str) -> (usize, usize) {
    let own = before.rsplit('\n').next().unwrap_or_default();
    let is_item = own.trim_start().starts_with("- ");
    let depth = indent(own) + usize::from(is_item);
    let ends = |line: &str| line.trim().is_empty() || indent(line) < depth || is_heading(line);
    let mut back = own.len();
    for line in part(before, 0..before.len() - own.len()).split_inclusive('\n').rev() {
        if is_item || line.trim().is_empty() {
            break;
        }
        back += line.len();
        if ends(line) {
            break;
        }
    }
    let below = after.split_inclusive('\n').enumerate();
    (back, below.take_while(|(n, line)| *n == 0 || !ends(line)).map(|(_, line)| line.len()).sum())
}

fn window(text: &str, range: Range<usize>) -> &str {
    part(text, text.ceil_char_boundary(range.start)..text.floor_char_boundary(range.end))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn is_heading(line: &str) -> bool {
    line.starts_with('[') && line.trim_end().ends_with(']') && !line.contains(['{', ':'])
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}
