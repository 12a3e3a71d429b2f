//! What the tokens show before anything is parsed.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Analysis, Dialect, Error, MAX_CHAIN, MAX_DEPTH};

const SQLITE_OUTSIDE: &str = "load_extension readfile writefile edit fsdir zipfile fts3_tokenizer";
const POSTGRES_OUTSIDE: &str = "pg_read_* pg_ls_* pg_stat_file pg_file_* pg_logdir_ls lo_import \
    lo_export dblink* query_to_xml* table_to_xml* schema_to_xml* database_to_xml* cursor_to_xml* \
    ts_stat ts_rewrite pg_terminate_backend pg_cancel_backend pg_reload_conf pg_rotate_logfile \
    http_get http_post";
const POSTGRES_CHANGES: &str = "nextval setval set_config pg_notify pg_advisory_* pg_try_advisory_* \
    lo_creat* lo_unlink lo_put lo_from_bytea lo_truncate* lowrite pg_stat_reset* pg_create_* \
    pg_drop_* pg_switch_wal pg_promote pg_logical_*";

pub(super) fn listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| {
        listed.strip_suffix('*').map_or(listed == name, |prefix| name.starts_with(prefix))
    })
}

/// Finds calls by their names, so that it does not matter where they stand or whether the rest parses.
pub(super) fn calls(
    tokens: &[TokenWithSpan],
    dialect: Dialect,
    found: &mut Analysis,
) -> Result<(), Error> {
    let solid: Vec<_> =
        tokens.iter().filter(|t| !matches!(t.token, Token::Whitespace(_))).collect();
    let mut result = Ok(());
    for (index, at) in solid.iter().enumerate() {
        let Token::Word(word) = &at.token else { continue };
        let near = |offset| solid.get(index.wrapping_add_signed(offset)).map(|near| &near.token);
        let name = word.value.to_ascii_lowercase();
        let postgres = dialect == Dialect::Postgres;
        // `U&"\0070g_…"` spells a name in escapes, which the parser takes for an expression.
        let quoted = matches!(near(2), Some(Token::Word(next)) if next.quote_style.is_some());
        if postgres && name == "u" && near(1) == Some(&Token::Ampersand) && quoted {
            result = Err(Error::Syntax { line: at.span.start.line, column: at.span.start.column });
        }
        // PostgreSQL also takes `(value).function` for a call.
        if near(1) == Some(&Token::LParen) || (postgres && near(-1) == Some(&Token::Period)) {
            found.read_only &= !(postgres && listed(POSTGRES_CHANGES, &name));
            if listed(if postgres { POSTGRES_OUTSIDE } else { SQLITE_OUTSIDE }, &name) {
                found.outside.insert(name);
            }
        }
    }
    result
}

/// One level of brackets.
#[derive(Default)]
struct Level {
    /// Tokens since the last comma.
    run: usize,
    /// The deepest bracket since the last comma.
    inner: usize,
    deepest: usize,
    /// `UNION` and its kind chain across commas.
    unions: usize,
}

/// Bounds the tree's height. The parser's own limit misses `a + b + …`, which it reads in a loop.
pub(super) fn check_height(tokens: &[TokenWithSpan]) -> Result<(), Error> {
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for token in tokens {
        match &token.token {
            Token::Whitespace(_) => continue,
            Token::LParen | Token::LBracket => outer.push(std::mem::take(&mut level)),
            Token::RParen | Token::RBracket => {
                let height = level.deepest + level.unions;
                level = outer.pop().unwrap_or(level);
                level.inner = level.inner.max(height);
                level.run += 1;
            }
            Token::Comma => (level.run, level.inner) = (0, 0),
            Token::SemiColon if outer.is_empty() => level = Level::default(),
            Token::Word(word)
                if [Keyword::UNION, Keyword::EXCEPT, Keyword::INTERSECT, Keyword::MINUS]
                    .contains(&word.keyword) =>
            {
                (level.run, level.inner) = (0, 0);
                level.unions += 1;
            }
            _ => level.run += 1,
        }
        level.deepest = level.deepest.max(level.run + level.inner);
        if level.deepest + level.unions > MAX_CHAIN || outer.len() > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
    }
    Ok(())
}
