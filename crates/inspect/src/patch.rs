//! The files that a patch in the `*** Begin Patch` format would change.

/// What a patch does to one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// Makes it, or replaces it.
    Add,
    /// Reads it and writes it.
    Update,
    /// Removes it.
    Delete,
    /// Makes it from the file that was last updated, which is removed.
    MoveTo,
}

const HEADERS: [(&str, Change); 4] = [
    ("*** Add File:", Change::Add),
    ("*** Update File:", Change::Update),
    ("*** Delete File:", Change::Delete),
    ("*** Move to:", Change::MoveTo),
];

/// Each path that `patch` names, in order. Nothing is looked up.
///
/// Programs that apply such patches forgive stray white space, so every line that could be taken
/// for a header counts, under each name that it could be taken to give.
pub fn files(patch: &str) -> Vec<(Change, &str)> {
    let mut found = Vec::new();
    for line in patch.lines().map(str::trim_start) {
        for (header, change) in HEADERS {
            let Some(rest) = line.strip_prefix(header) else { continue };
            let exact = rest.strip_prefix(' ').unwrap_or(rest);
            let mut names = vec![exact.trim(), exact.trim_end(), exact];
            names.dedup();
            found.extend(names.into_iter().filter(|name| !name.is_empty()).map(|n| (change, n)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_header_counts_and_no_added_line_does() {
        let patch = "*** Begin Patch\r\n*** Add File: a b.txt\r\n+*** Delete File: text\n\
            *** Update File: src/old.rs\n*** Move to: src/new.rs\n@@\n-x\n+y\n\
            \u{a0} *** Delete File:  /gone\n*** End Patch";
        let expected = [
            (Change::Add, "a b.txt"),
            (Change::Update, "src/old.rs"),
            (Change::MoveTo, "src/new.rs"),
            (Change::Delete, "/gone"),
            (Change::Delete, " /gone"),
        ];
        assert_eq!(files(patch), expected);
        assert_eq!(files("--- a/x\n+++ b/x"), []);
    }
}
