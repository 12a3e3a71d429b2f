//! Whether a query in GraphQL or Cypher writes.

const WRITES: [&str; 5] = ["delete", "set", "remove", "merge", "create"];

/// Whether `query` is a mutation in GraphQL, or a statement of Cypher's that writes.
pub(super) fn changes(query: &str) -> bool {
    // Where a comment or an escape could move the quotes, or a procedure could run what is in
    // them, all of it counts as code.
    let is_plain = !["#", "//", "/*", "\\", "`", "\"\"\""].iter().any(|mark| query.contains(mark))
        && !words(query).any(|word| word.eq_ignore_ascii_case("call"));
    let code = if is_plain { unquoted(query) } else { query.into() }.to_ascii_lowercase();
    let has = |text: &str, wanted: &str| words(text).any(|word| word == wanted);
    // A clause's pattern opens as in `CREATE (n)` or `MERGE p = (n)`.
    let opens_a_pattern = |before: &str| {
        let back = usize::from(before.trim_end().ends_with('='));
        words(before).rev().nth(back).is_some_and(|word| matches!(word, "merge" | "create"))
    };
    let has_pattern =
        code.contains('(') && (code.split('(').any(opens_a_pattern) || has(&code, "match"));
    has(&code, "mutation") && code.contains('{')
        || has_pattern && WRITES.iter().any(|verb| has(&code, verb))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn unquoted(query: &str) -> String {
    let mut open = None;
    let outside = |c: char| {
        match open {
            Some(quote) if quote == c => open = None,
            None if c == '"' || c == '\'' => open = Some(c),
            _ => {}
        }
        if open.is_some() { ' ' } else { c }
    };
    query.chars().map(outside).collect()
}
