//! The versions of the tables, and how a database is known to hold a ledger.

use tokio_postgres::GenericClient;

use crate::database::{Database, Failure, Link};
use crate::{PostgresError, random};

/// Each brings the tables from its place in this list to the next version. Never edit one that
/// was released.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];
const VERSION: i32 = MIGRATIONS.len() as i32;
/// "Writ" in ASCII: the advisory lock under which replicas that start together take turns.
const TURN: i32 = 0x5772_6974;

/// What a ledger says of itself.
struct Header {
    id: String,
    version: i32,
    key_mark: Option<String>,
}

/// The id of the ledger that is there.
pub(crate) async fn identify(database: &Database, link: &Link) -> Result<String, Failure> {
    let header = header(database, &***link).await?;
    Ok(header.ok_or_else(|| PostgresError::Missing(database.place().into()))?.id)
}

/// Creates or migrates the ledger, binds it to `key_mark`, and returns its id.
pub(crate) async fn prepare(
    database: &Database,
    link: &mut Link,
    key_mark: Option<&str>,
) -> Result<String, Failure> {
    let ready = |header: &Header| {
        header.version == VERSION && (key_mark.is_none() || header.key_mark.is_some())
    };
    let header = match header(database, &***link).await?.filter(ready) {
        Some(header) => header,
        None => migrate(database, link, key_mark).await?,
    };
    if key_mark.is_some() && key_mark != header.key_mark.as_deref() {
        return Err(PostgresError::OtherKeys(database.place().into()).into());
    }
    Ok(header.id)
}

async fn migrate(
    database: &Database,
    link: &mut Link,
    key_mark: Option<&str>,
) -> Result<Header, Failure> {
    let transaction = tokio_postgres::Client::transaction(link).await?;
    let turn = format!("SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock({TURN}, 0)");
    transaction.batch_execute(&turn).await?;
    let encoding: String = transaction.query_one("SHOW server_encoding", &[]).await?.try_get(0)?;
    if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
        let place = database.place();
        let why = format!("{place} cannot hold all text as {encoding}; use a database in UTF8");
        return Err(PostgresError::Refused(why).into());
    }
    let found = header(database, &transaction).await?;
    let from = found.as_ref().map_or(0, |header| header.version);
    for (_, migration) in (0..).zip(MIGRATIONS).filter(|(version, _)| *version >= from) {
        transaction.batch_execute(migration).await?;
    }
    if found.is_none() {
        let id = format!("{:016x}{:016x}", random()?, random()?);
        transaction.execute("INSERT INTO writgate_ledger VALUES ($1, 0)", &[&id]).await?;
    }
    let sql = "UPDATE writgate_ledger SET version = $1, key_mark = coalesce(key_mark, $2)";
    transaction.execute(sql, &[&VERSION, &key_mark]).await?;
    let header = header(database, &transaction).await?;
    transaction.commit().await?;
    Ok(header.ok_or_else(|| PostgresError::Missing(database.place().into()))?)
}

async fn header(
    database: &Database,
    client: &impl GenericClient,
) -> Result<Option<Header>, Failure> {
    let place = || database.place().to_owned();
    // The catalog is read as a table, which sees at once what another replica has just created.
    let sql = "SELECT coalesce(bool_or(relname = 'writgate_ledger'), false), count(*) > 0
               FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
               WHERE relname IN ('writgate_ledger', 'records')
               AND nspname = ANY (current_schemas(false))
               AND (relname <> 'records' OR nspname = current_schema())";
    let tables = client.query_one(sql, &[]).await?;
    let row = match (tables.try_get(0)?, tables.try_get(1)?) {
        (false, false) => return Ok(None),
        (false, true) => None,
        (true, _) => {
            // The id becomes part of a file's name.
            let sql = "SELECT id, version, key_mark FROM writgate_ledger
                       WHERE id ~ '^[0-9a-f]{32}$' LIMIT 1";
            client.query_opt(sql, &[]).await?
        }
    };
    let row = row.ok_or_else(|| PostgresError::Foreign(place()))?;
    match row.try_get(1)? {
        found if found > VERSION => {
            Err(PostgresError::Newer { place: place(), found, known: VERSION }.into())
        }
        version => Ok(Some(Header { id: row.try_get(0)?, version, key_mark: row.try_get(2)? })),
    }
}
