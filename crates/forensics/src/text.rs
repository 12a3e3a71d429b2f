//! Agents write much of what is shown, so none of it may drive a terminal, a page or a spreadsheet.

/// `text` with every character that moves, hides or reorders text spelt out.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Whether `c` moves, hides or reorders text.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
        || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` for an element or a quoted attribute of HTML or SVG.
pub(crate) fn markup(text: &str) -> String {
    let text = inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}

/// `text` for a table of Markdown, where it makes no link, image or tag.
pub(crate) fn markdown(text: &str) -> String {
    let escaped = |c| "\\`*_[]<>|&~@:".contains(c).then_some('\\').into_iter().chain([c]);
    inert(text).chars().flat_map(escaped).collect()
}

/// `text` for a cell of CSV, with an apostrophe before all that a spreadsheet would compute.
///
/// Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
pub(crate) fn cell(text: &str) -> String {
    let (mut shown, mut at_start) = (String::with_capacity(text.len()), true);
    for c in inert(text).chars() {
        if at_start && "=+-@＝＋－＠".contains(c) {
            shown.push('\'');
        }
        shown.push(c);
        at_start = c == ';' || (at_start && (c.is_whitespace() || c == '"'));
    }
    shown
}

/// At most `most` characters of `text`.
pub(crate) fn clip(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}

/// "1 run", "2 runs".
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
