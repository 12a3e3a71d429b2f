//! What SQL would read and write. This informs a decision; the engine enforces it.

mod statements;
mod tokens;
mod visit;

use std::collections::BTreeSet;

/// The longest text, in bytes.
#[doc(hidden)]
pub const MAX_LENGTH: usize = 1 << 20;
/// How deeply expressions and queries may nest.
#[doc(hidden)]
pub const MAX_DEPTH: usize = 48;
/// The most terms and operators in one chain, such as `a OR b OR …`. Lists may be any length.
#[doc(hidden)]
pub const MAX_CHAIN: usize = 4000;

/// The parser and its tree recurse. The limits keep them within this, whatever the caller's stack.
const STACK: usize = 64 << 20;

/// Which engine's SQL it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// SQLite.
    Sqlite,
    /// PostgreSQL.
    Postgres,
}

/// What a text would do to a database.
///
/// Names are folded to lower case wherever the engine ignores case, and lose the default schema:
/// `Main.Pets` and `public.pets` are `pets`, and `hr.pay` stays so.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Analysis {
    /// How many statements there are, up to and including one that does not parse.
    pub statements: usize,
    /// It was all understood, changes nothing and stays inside the database.
    pub read_only: bool,
    /// The tables and views that it reads.
    pub reads: BTreeSet<String>,
    /// The tables and views that it changes, makes or drops.
    pub writes: BTreeSet<String>,
    /// The columns that it names, without their tables. `*` stands for a wildcard.
    pub columns: BTreeSet<String>,
    /// What reaches files, programs, other servers or unseen SQL, such as `ATTACH` or `dblink`.
    pub outside: BTreeSet<String>,
    /// Why it was not understood. The other fields then hold only what was found.
    pub unparsed: Option<Error>,
}

/// Why a text was not understood.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is only space, comments and semicolons.
    #[error("the SQL holds no statement")]
    Empty,
    /// It is over the limit on its length.
    #[error("the SQL is longer than {MAX_LENGTH} bytes; pass large values as parameters")]
    TooLong,
    /// It nests or chains past a limit, or takes too much work to parse.
    #[error("the SQL nests or chains too deeply; split it, or use a list")]
    TooDeep,
    /// The parser stopped here. Its own message would quote the text, which may hold a secret.
    #[error("the SQL is not understood near line {line}, column {column}")]
    #[non_exhaustive]
    Syntax {
        /// Counted from 1.
        line: u64,
        /// Counted from 1.
        column: u64,
    },
    /// The system gave no thread to parse on.
    #[error(
        "the system gave no thread to parse the SQL on; try again, or raise its limit on processes"
    )]
    Unavailable,
}

/// Analyses `text`, which may hold several statements.
pub fn analyse(text: &str, dialect: Dialect) -> Analysis {
    let failed = |error| Analysis { unparsed: Some(error), ..Analysis::default() };
    if text.len() > MAX_LENGTH {
        return failed(Error::TooLong);
    }
    let work = || {
        let mut found = Analysis { read_only: true, ..Analysis::default() };
        found.unparsed = statements::read(text, dialect, &mut found).err();
        found.read_only &=
            found.unparsed.is_none() && found.writes.is_empty() && found.outside.is_empty();
        found
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        thread
            .ok()
            .and_then(|thread| thread.join().ok())
            .unwrap_or_else(|| failed(Error::Unavailable))
    })
}
