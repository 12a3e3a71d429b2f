//! Tells SQL that plainly reads from all the rest, without knowing the dialect.

/// Anything longer is not looked into.
const MAX_READ: usize = 1 << 20;

const READS: &[&str] =
    &["select", "with", "values", "table", "explain", "show", "describe", "desc"];

/// Words that write wherever they stand: behind `WITH`, after `EXPLAIN ANALYZE`, or in a dialect
/// that needs no semicolon between statements.
const WRITES: &str = "alter attach create dbcc delete deny drop exec execute grant insert into kill \
    merge nextval reconfigure revoke shutdown truncate update updatetext writetext";

/// The beginnings of functions that write, reach files or other servers, or run SQL from a string.
const ACTIVE_FUNCTIONS: &str = "dblink dbms_ fts3_tokenizer lo_ load_ opendatasource openquery \
    openrowset pg_advisory pg_cancel pg_create pg_drop pg_file pg_logical pg_ls pg_notify \
    pg_promote pg_read pg_reload pg_rotate pg_stat_reset pg_switch pg_terminate query_to_xml \
    readfile set_config setval sys_eval sys_exec ts_stat utl_ writefile xp_";

/// SQLite's pragmas that only report, whatever their argument.
const PRAGMAS: &str = "collation_list compile_options database_list foreign_key_check \
    foreign_key_list function_list index_info index_list index_xinfo integrity_check quick_check \
    table_info table_list table_xinfo";

#[derive(PartialEq)]
enum Token {
    Word(String),
    QuotedName(String),
    Mark(char),
}

/// Whether `sql` is one statement that only reads.
pub(super) fn is_plain_read(sql: &str) -> bool {
    let tokens = (sql.len() <= MAX_READ).then(|| tokens(sql)).flatten();
    let Some(mut tokens) = tokens else { return false };
    while tokens.pop_if(|last| *last == Token::Mark(';')).is_some() {}
    let listed = |list: &str, word: &str| list.split(' ').any(|one| one == word);
    let mut words = tokens.iter().filter_map(|token| match token {
        Token::Word(word) => Some(word.as_str()),
        _ => None,
    });
    let begins_well = match words.next() {
        Some("pragma") => match tokens.get(1..) {
            Some(
                [Token::Word(_), Token::Mark('.'), Token::Word(name), ..] | [Token::Word(name), ..],
            ) => listed(PRAGMAS, name),
            _ => false,
        },
        first => first.is_some_and(|first| READS.contains(&first)),
    };
    let acts = |pair: &[Token]| {
        matches!(pair, [Token::Word(name) | Token::QuotedName(name), Token::Mark('(' | '.')]
            if ACTIVE_FUNCTIONS.split(' ').any(|start| name.starts_with(start)))
    };
    begins_well
        && !words.any(|word| word == "pragma" || listed(WRITES, word))
        && !tokens.contains(&Token::Mark(';'))
        && !tokens.windows(2).any(acts)
}

/// The tokens outside strings and comments. `None` if dialects disagree on where those end.
fn tokens(sql: &str) -> Option<Vec<Token>> {
    const OPENERS: [char; 5] = ['\'', '"', '`', ';', '\\'];
    let hides = |text: &str| text.contains(OPENERS) || text.contains("--") || text.contains("/*");
    let mut tokens = Vec::new();
    let mut rest = sql.trim_start();
    while let Some(first) = rest.chars().next() {
        let after = rest.strip_prefix(first)?;
        rest = match first {
            '-' if after.starts_with('-') => {
                let (line, rest) = after.split_once('\n').unwrap_or((after, ""));
                // MySQL needs a space after the dashes, and PostgreSQL ends the line at a CR.
                let text = line.trim_start_matches('-');
                let spaced = text.is_empty() || line.starts_with("- ");
                let harmless = || !hides(text) && !text.contains('(') && !has_write(text);
                (!line.trim_end().contains('\r') && (spaced || harmless())).then_some(rest)?
            }
            '/' if after.starts_with('*') => {
                // PostgreSQL nests these, and MySQL runs what is in `/*! */`.
                let (text, rest) = after.strip_prefix('*')?.split_once("*/")?;
                let nests = text.contains("/*") || text.ends_with('/');
                (!nests && !text.starts_with('!') && !text.starts_with("M!")).then_some(rest)?
            }
            '\'' | '"' | '`' => {
                let (text, rest) = after.split_once(first)?;
                if text.ends_with('\\') || first == '`' && hides(text) {
                    return None;
                }
                tokens.push(match first {
                    '\'' => Token::Mark(first),
                    _ if text.contains('\\') => return None,
                    _ => Token::QuotedName(text.to_lowercase()),
                });
                rest
            }
            '[' => {
                // A quoted name to some, and a subscript to others.
                let (text, rest) = after.split_once(']')?;
                if hides(text) || text.contains('(') || has_write(text) {
                    return None;
                }
                tokens.push(Token::QuotedName(text.to_lowercase()));
                rest
            }
            // `$1` is a parameter, and `$tag$` begins a string.
            '$' if after.trim_start_matches(is_word).starts_with('$') => return None,
            '#' | '\\' | '\0' => return None,
            '0'..='9' => {
                // To some, `1e0into` is a number and then a word.
                let end = rest.find(|c| !is_word(c) && c != '.').unwrap_or(rest.len());
                let (number, rest) = rest.split_at(end);
                let is_digit = |c: char| c.is_ascii_hexdigit() || "xX._".contains(c);
                (number.chars().all(is_digit) && !has_write(number)).then_some(rest)?
            }
            _ if is_word(first) => {
                let (word, rest) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
                // Oracle's `q'[...]'` chooses its own closing quote.
                if rest.starts_with('\'') && word.ends_with(['q', 'Q']) {
                    return None;
                }
                tokens.push(Token::Word(word.to_lowercase()));
                rest
            }
            _ => {
                tokens.push(Token::Mark(first));
                after
            }
        }
        .trim_start();
    }
    Some(tokens)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn has_write(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphabetic() && c != '_');
    words.any(|word| WRITES.split(' ').any(|write| write.eq_ignore_ascii_case(word)))
}
