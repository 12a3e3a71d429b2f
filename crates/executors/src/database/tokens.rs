//! The words of a statement, for the few things that an engine does not report.

use writgate_inspect::sql::Dialect;

/// A name or keyword in lower case and without its quotes, a string, a parameter of SQLite's, or
/// one other character.
pub(super) struct Token<'a> {
    pub(super) text: String,
    /// The statement from this token on.
    pub(super) onward: &'a str,
}

#[cfg(feature = "sqlite")]
impl Token<'_> {
    /// Its text, or nothing if it is quoted: a keyword or a bracket is then only a name or a string.
    pub(super) fn bare(&self) -> &str {
        if self.onward.starts_with(['"', '\'', '`', '[']) { "" } else { &self.text }
    }
}

/// The tokens of `sql` after any leading semicolons.
///
/// PostgreSQL has more kinds of string than this knows, so there it serves for the first words only.
pub(super) fn tokens(sql: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> {
    let mut rest = sql;
    let next = move || {
        let onward = skip_space(rest, dialect);
        let first = onward.chars().next()?;
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii();
        let (text, after): (String, _) = match first {
            '[' => onward.get(1..)?.split_once(']').map(|(name, after)| (name.into(), after))?,
            '"' | '\'' | '`' => quoted(onward.get(1..)?, first)?,
            _ => {
                let after = match (first, dialect == Dialect::Sqlite) {
                    // `:from` is no keyword, and `?1union` ends in one.
                    (':' | '@' | '#', true) => onward.get(1..)?.trim_start_matches(in_word),
                    ('?', true) => {
                        onward.get(1..)?.trim_start_matches(|c: char| c.is_ascii_digit())
                    }
                    _ => onward.trim_start_matches(in_word),
                };
                let end = (onward.len() - after.len()).max(1);
                onward.split_at_checked(end).map(|(word, after)| (word.into(), after))?
            }
        };
        rest = after;
        Some(Token { text: text.to_ascii_lowercase(), onward })
    };
    std::iter::from_fn(next).skip_while(|token| token.onward.starts_with(';'))
}

/// Whether `sql` has a word that deletes, other than as an event or as the name of a function.
pub(super) fn removes(sql: &str, dialect: Dialect) -> bool {
    let all = Vec::from_iter(tokens(sql, dialect));
    let is_odd = |one: &Token<'_>| {
        let tag = one.onward.strip_prefix('$');
        one.onward.starts_with(['[', '`'])
            || tag.is_some_and(|tag| !tag.starts_with(char::is_numeric))
    };
    // Where dialects may end a string or a name elsewhere, all words count.
    let words: Vec<String> = if sql.contains("\\'") || all.iter().any(is_odd) {
        sql.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_ascii_lowercase).collect()
    } else {
        let bare = |one: Token<'_>| {
            if one.onward.starts_with(['"', '\'']) { String::new() } else { one.text }
        };
        all.into_iter().map(bare).collect()
    };
    let word = |at: Option<usize>| at.and_then(|at| words.get(at)).map_or("", String::as_str);
    (0..words.len()).any(|at| {
        listed("delete drop truncate", word(Some(at)))
            && !listed("on after before of", word(at.checked_sub(1)))
            && word(Some(at + 1)) != "("
    })
}

/// Whether `name` is among `names`, in which a last `*` stands for any ending.
pub(super) fn listed(names: &str, name: &str) -> bool {
    let fits =
        |one: &str| one == name || one.strip_suffix('*').is_some_and(|p| name.starts_with(p));
    names.split_whitespace().any(fits)
}

fn quoted(mut rest: &str, quote: char) -> Option<(String, &str)> {
    let mut text = String::new();
    loop {
        let (part, after) = rest.split_once(quote)?;
        text += part;
        let Some(more) = after.strip_prefix(quote) else { return Some((text, after)) };
        text.push(quote);
        rest = more;
    }
}

fn skip_space(mut rest: &str, dialect: Dialect) -> &str {
    let postgres = dialect == Dialect::Postgres;
    loop {
        let blank = |c| matches!(c, '\t'..='\r' | ' ') || (c == '\u{feff}' && !postgres);
        rest = rest.trim_start_matches(blank);
        if rest.starts_with("--") {
            rest = rest.trim_start_matches(|c| c != '\n' && !(postgres && c == '\r'));
        } else if let Some(inner) = rest.strip_prefix("/*") {
            rest = after_comment(inner, postgres);
        } else {
            return rest;
        }
    }
}

fn after_comment(mut rest: &str, nests: bool) -> &str {
    let mut depth = 1;
    while depth > 0 && !rest.is_empty() {
        let mut chars = rest.chars();
        chars.next();
        (rest, depth) = match (rest.strip_prefix("*/"), rest.strip_prefix("/*")) {
            (Some(after), _) => (after, depth - 1),
            (_, Some(after)) if nests => (after, depth + 1),
            _ => (chars.as_str(), depth),
        };
    }
    rest
}
