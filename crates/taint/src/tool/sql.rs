//! What a simple SQL write chooses. Whatever is not understood must be the user's own words.

use writgate_core::Effect;

/// SQLite's ways to ask for a schema.
const SCHEMA_PRAGMAS: &[&str] =
    &["table_info", "table_xinfo", "table_list", "index_list", "index_info", "foreign_key_list"];

/// An `INSERT … VALUES`, or an `UPDATE` or `DELETE` whose condition is equalities joined by `AND`.
pub(super) struct Write {
    pub(super) effect: Effect,
    pub(super) table: String,
    /// The literals that choose the rows.
    pub(super) keys: Vec<String>,
    /// How many parameters do.
    pub(super) parameters: usize,
    /// Those are the last ones given, as every placeholder is a bare `?`.
    pub(super) positional: bool,
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Literal(String),
    Parameter,
    Mark(char),
}

fn first_word(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphabetic());
    words.into_iter().find(|word| !word.is_empty()).unwrap_or_default().to_ascii_lowercase()
}

/// Whether `text` begins like SQL, as opposed to words to search for.
pub(super) fn is_statement(text: &str) -> bool {
    let starts = "select insert update delete with drop create alter replace truncate pragma grant";
    text.trim_start().starts_with("/*")
        || text.trim_start().starts_with("--")
        || starts.split(' ').any(|start| start == first_word(text))
}

/// Whether `text` is one statement that begins like a query and holds no word that writes.
pub(super) fn only_reads(text: &str) -> bool {
    let writes = |word: &str| {
        let all = ["insert", "update", "delete", "into", "drop", "alter", "create", "merge"];
        all.iter().any(|one| one.eq_ignore_ascii_case(word))
    };
    let is_query =
        |first: &str| matches!(first, "select" | "with" | "explain" | "show" | "describe" | "desc");
    let Some(tokens) = tokens(text) else {
        // Dialects disagree on where its comments and names end, so all of it counts as code.
        let mut words = text.split(|c: char| !c.is_ascii_alphabetic() && c != '_');
        return past_comments(text).is_some_and(|code| is_query(&first_word(code)))
            && !text.trim().trim_end_matches(';').contains(';')
            && !words.any(writes);
    };
    let reads = |token: &Token| match token {
        Token::Word(word) => !writes(word),
        other => *other != Token::Mark(';'),
    };
    let describes = matches!(tokens.as_slice(), [Token::Word(pragma), Token::Word(name), ..]
        if pragma == "pragma" && SCHEMA_PRAGMAS.contains(&name.as_str()));
    (describes || is_query(&first_word(text))) && tokens.iter().all(reads)
}

/// `text` from its first word, if only comments that every dialect skips come before that.
fn past_comments(text: &str) -> Option<&str> {
    let mut text = text.trim_start();
    while let Some(rest) = text.strip_prefix("-- ") {
        text = rest.split_once('\n').filter(|(line, _)| !line.trim_end().contains('\r'))?.1;
        text = text.trim_start();
    }
    text.starts_with(|c: char| c.is_ascii_alphabetic()).then_some(text)
}

pub(super) fn write(text: &str) -> Option<Write> {
    let tokens = tokens(text)?;
    let word = |at: usize| match tokens.get(at) {
        Some(Token::Word(word)) => word.as_str(),
        _ => "",
    };
    let find = |wanted: &str| (0..tokens.len()).find(|at| word(*at) == wanted);
    let reaches_further = ["select", "conflict", "duplicate", "join", "using", "returning"];
    if tokens.contains(&Token::Mark(';')) || reaches_further.iter().any(|w| find(w).is_some()) {
        return None;
    }
    let (effect, table, condition) = match (word(0), word(1), word(2), word(3)) {
        ("insert", "into", table, _) if find("values").is_some() => (Effect::Create, table, None),
        ("update", table, "set", _) if find("from").is_none() => {
            (Effect::Modify, table, Some(find("where")?))
        }
        ("delete", "from", table, "where") => (Effect::Delete, table, Some(3)),
        _ => return None,
    };
    let positional = !text.contains(['$', ':', '@'])
        && text.split('?').skip(1).all(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
    let mut write =
        Write { effect, table: table.into(), keys: Vec::new(), parameters: 0, positional };
    let tests = condition.and_then(|at| tokens.get(at + 1..));
    for test in
        tests.into_iter().flat_map(|tests| tests.split(|token| *token == Token::Word("and".into())))
    {
        match test {
            [Token::Word(_), Token::Mark('='), Token::Literal(key)] => write.keys.push(key.clone()),
            [Token::Word(_), Token::Mark('='), Token::Parameter] => write.parameters += 1,
            _ => return None,
        }
    }
    Some(write).filter(|write| !write.table.is_empty())
}

/// `None` for comments, backslashes and quoting on which dialects disagree.
fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut rest = text.trim().trim_end_matches(';');
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let tail = rest.get(first.len_utf8()..)?;
        let named =
            tail.find(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).unwrap_or(tail.len());
        let (token, length) = match first {
            '\'' | '"' => {
                let inside = tail.split_once(first)?.0;
                if inside.contains('\\') {
                    return None;
                }
                let token = if first == '"' {
                    Token::Word(inside.to_lowercase())
                } else {
                    Token::Literal(inside.into())
                };
                (token, inside.len() + 1)
            }
            '$' if tail.get(named..)?.starts_with('$') => return None,
            '#' | '`' | '[' | '\\' => return None,
            '-' | '/' if tail.starts_with(['-', '*']) => return None,
            '?' | '$' | ':' | '@' => (Token::Parameter, named),
            _ if first.is_alphanumeric() || first == '_' => {
                let word = rest.get(..first.len_utf8() + named)?.to_lowercase();
                (
                    if first.is_ascii_digit() { Token::Literal(word) } else { Token::Word(word) },
                    named,
                )
            }
            mark => (Token::Mark(mark), 0),
        };
        tokens.push(token);
        rest = tail.get(length..)?.trim_start();
    }
    Some(tokens)
}
