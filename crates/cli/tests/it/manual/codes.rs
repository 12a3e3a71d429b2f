//! The page of verdicts has every code, in its place.

use writgate_runtime::core::Code;

use super::{Page, assert_none};

#[test]
fn every_code_is_listed_by_whether_it_counts_toward_quarantine() {
    let page = Page::read("docs/verdicts.md");
    let lists = |heading: &str, code: &Code| {
        let section = page.text.split("\n## ").find(|text| text.starts_with(heading)).unwrap();
        let mut first_cells = section.lines().filter_map(|row| row.split('|').nth(1));
        first_cells.any(|cell| cell.contains(&format!("`{code}`")))
    };
    let is_listed = |code: &Code| match code.counts_toward_quarantine() {
        true => lists("Denials that count", code) || lists("Held calls", code),
        false => lists("Denials that do not count", code),
    };
    let missing = Code::ALL.iter().filter(|code| **code != Code::Allowed && !is_listed(code));
    assert_none(&Vec::from_iter(missing.map(ToString::to_string)));
}
