//! Takes a text statement by statement, reading by their tokens those that the parser lacks.

use sqlparser::ast::Visit;
use sqlparser::dialect::{PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::tokens::{self, listed};
use super::visit::Collector;
use super::{Analysis, Dialect, Error, MAX_DEPTH};

/// Pragmas that describe the table which they are given.
const DESCRIBING: &str = "table_info table_xinfo index_list foreign_key_list foreign_key_check";
/// Pragmas that only read, whatever they are given.
const CHECKING: &str = "table_list index_info index_xinfo integrity_check quick_check";
/// Pragmas that only read if they are given nothing.
const REPORTING: &str = "database_list collation_list function_list module_list pragma_list \
    compile_options user_version schema_version data_version application_id page_count page_size \
    freelist_count encoding foreign_keys journal_mode synchronous cache_size auto_vacuum \
    busy_timeout query_only";

pub(super) fn read(text: &str, dialect: Dialect, found: &mut Analysis) -> Result<(), Error> {
    let syntax: &dyn sqlparser::dialect::Dialect = match dialect {
        Dialect::Sqlite => &SQLiteDialect {},
        Dialect::Postgres => &PostgreSqlDialect {},
    };
    let tokens =
        Tokenizer::new(syntax, text).tokenize_with_location().map_err(|e| near(e.location))?;
    tokens::calls(&tokens, dialect, found)?;
    tokens::check_height(&tokens)?;
    let end = tokens.last().map_or(Location::new(1, 1), |last| last.span.end);
    let mut parser =
        Parser::new(syntax).with_recursion_limit(MAX_DEPTH).with_tokens_with_locations(tokens);
    loop {
        while parser.consume_token(&Token::SemiColon) {}
        if parser.peek_token_ref().token == Token::EOF {
            return if found.statements == 0 { Err(Error::Empty) } else { Ok(()) };
        }
        found.statements += 1;
        if by_tokens(&mut parser, dialect, found) {
            continue;
        }
        let parsed = parser.parse_statement();
        let next = parser.peek_token();
        let stopped = near(if next.token == Token::EOF { end } else { next.span.start });
        match parsed {
            Ok(statement) => drop(statement.visit(&mut Collector::new(dialect, found))),
            Err(ParserError::RecursionLimitExceeded) => return Err(Error::TooDeep),
            Err(_) => return Err(stopped),
        }
        if !matches!(next.token, Token::SemiColon | Token::EOF) {
            return Err(stopped);
        }
    }
}

fn near(at: Location) -> Error {
    Error::Syntax { line: at.line, column: at.column }
}

fn text(token: &Token) -> String {
    match token {
        Token::Word(word) => word.value.to_ascii_lowercase(),
        Token::SingleQuotedString(text) => text.to_ascii_lowercase(),
        other => other.to_string(),
    }
}

/// Judges the next statement by its first words, and takes it if nothing more can be learnt.
fn by_tokens(parser: &mut Parser<'_>, dialect: Dialect, found: &mut Analysis) -> bool {
    let first = parser.peek_tokens::<5>().map(|token| text(&token));
    let first = match first.each_ref().map(String::as_str) {
        ["create", "or", "replace", kind, next] => ["create", kind, next],
        [verb, kind, next, ..] => [verb, kind, next],
    };
    match first {
        ["create", "virtual", _] if dialect == Dialect::Sqlite => return false,
        ["create" | "alter", kind, _]
            if listed("extension server foreign subscription tablespace system", kind)
                || listed("function procedure language", kind) =>
        {
            found.outside.insert(format!("{} {kind}", first[0]).to_ascii_uppercase());
        }
        [verb @ ("attach" | "do" | "load" | "import"), ..] => {
            found.outside.insert(verb.to_ascii_uppercase());
        }
        ["pragma" | "vacuum" | "detach" | "reindex", ..] => {}
        _ => return false,
    }
    let ends = |token: &Token| matches!(token, Token::SemiColon | Token::EOF);
    let words = std::iter::from_fn(|| Some(parser.next_token().token).filter(|t| !ends(t)));
    let words: Vec<_> = words.map(|token| text(&token)).collect();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words.as_slice() {
        ["pragma", schema, ".", rest @ ..] => pragma(schema, rest, found),
        ["pragma", rest @ ..] => pragma("main", rest, found),
        ["vacuum", rest @ ..] if rest.contains(&"into") => {
            found.outside.insert("VACUUM INTO".into());
        }
        _ => found.read_only = false,
    }
    true
}

fn pragma(schema: &str, words: &[&str], found: &mut Analysis) {
    match words {
        [name, "(", table, ")"] | [name, "=", table] if listed(DESCRIBING, name) => {
            let name = if schema == "main" { (*table).into() } else { format!("{schema}.{table}") };
            found.reads.insert(name);
        }
        [name, ..] if listed(CHECKING, name) => {}
        [name] if listed(REPORTING, name) || listed(DESCRIBING, name) => {}
        [name, ..] if name.ends_with("_store_directory") => {
            found.outside.insert("PRAGMA temp_store_directory".into());
        }
        _ => found.read_only = false,
    }
}
