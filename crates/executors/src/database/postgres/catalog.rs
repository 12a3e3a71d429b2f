//! What the server's ids stand for.

use std::collections::BTreeSet;

use tokio_postgres::{Error, Row, Transaction};

use crate::database::rules::Table;

/// Objects below `FirstNormalObjectId` come with the server.
const FIRST_USER_ID: u32 = 16_384;

/// Each relation asked for, and each that inherits from it, with the ancestors of each.
const RELATIONS: &str = "
    WITH RECURSIVE down(asked, id) AS (
        SELECT id, id FROM unnest($1::oid[]) AS id
        UNION SELECT asked, inhrelid FROM down JOIN pg_catalog.pg_inherits ON inhparent = id
    ), up(id, above, depth) AS (
        SELECT id, id, 0 FROM down
        UNION SELECT id, inhparent, depth + 1 FROM up JOIN pg_catalog.pg_inherits ON inhrelid = above
    ), family AS (
        SELECT id, array_agg(nspname::text ORDER BY depth, above) AS schemas,
            array_agg(relname::text ORDER BY depth, above) AS names,
            array_agg(pg_table_is_visible(above) ORDER BY depth, above) AS visible
        FROM up JOIN pg_catalog.pg_class c ON c.oid = above
        JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace GROUP BY id
    )
    SELECT asked, id, schemas, names, visible,
        ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute
              WHERE attrelid = asked AND attnum > 0 ORDER BY attnum),
        EXISTS(SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = id AND NOT tgisinternal),
        (SELECT ev_action::text FROM pg_catalog.pg_rewrite WHERE ev_class = id AND ev_type = '1')
    FROM down JOIN family USING (id) JOIN pg_catalog.pg_class c ON c.oid = id
    WHERE relkind NOT IN ('i', 'I', 'S')";

/// The extensions that it names read no table.
const FUNCTIONS: &str = "
    SELECT p.oid, proname::text, provolatile = 'v',
        lanname IN ('c', 'internal') AND (provolatile = 'i' OR EXISTS(
            SELECT FROM pg_catalog.pg_depend JOIN pg_catalog.pg_extension e ON e.oid = refobjid
            WHERE classid = p.tableoid AND objid = p.oid AND refclassid = e.tableoid
                AND deptype = 'e' AND extname IN ('uuid-ossp', 'pgcrypto', 'pg_uuidv7', 'pg_trgm',
                    'unaccent', 'fuzzystrmatch', 'citext', 'hstore', 'ltree', 'vector')))
    FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
    WHERE p.oid = ANY($1) OR proname = ANY($2::text[]::name[])";

const LOCKS: &str = "
    SELECT relation, mode FROM pg_catalog.pg_locks
    WHERE pid = pg_backend_pid() AND locktype = 'relation'";

const SCANS: &str = "
    SELECT relid, seq_scan + coalesce(idx_scan, 0) FROM pg_catalog.pg_stat_xact_user_tables
    WHERE seq_scan + coalesce(idx_scan, 0) > 0";

pub(super) struct Relation {
    /// The relation that was asked for: this one, or an ancestor.
    pub(super) asked: u32,
    pub(super) is_system: bool,
    /// Itself, and then its ancestors.
    pub(super) family: Vec<Table>,
    /// Those of the relation that was asked for, by number from 1.
    pub(super) columns: Vec<String>,
    pub(super) has_triggers: bool,
    /// The tree that defines a view, plain or materialized.
    pub(super) definition: Option<String>,
}

pub(super) struct Function {
    pub(super) name: String,
    pub(super) is_system: bool,
    pub(super) volatile: bool,
    /// It is compiled and looks at its arguments alone, as an extension's operators do.
    pub(super) pure: bool,
}

pub(super) async fn relations(
    within: &Transaction<'_>,
    ids: &[u32],
) -> Result<Vec<Relation>, Error> {
    let relation = |row: &Row| {
        let (schemas, names, visible): (Vec<String>, Vec<String>, Vec<bool>) =
            (row.try_get(2)?, row.try_get(3)?, row.try_get(4)?);
        let table = |((schema, name), visible)| Table { schema, name, visible };
        Ok(Relation {
            asked: row.try_get(0)?,
            is_system: row.try_get::<_, u32>(1)? < FIRST_USER_ID,
            family: schemas.into_iter().zip(names).zip(visible).map(table).collect(),
            columns: row.try_get(5)?,
            has_triggers: row.try_get(6)?,
            definition: row.try_get(7)?,
        })
    };
    within.query(RELATIONS, &[&ids]).await?.iter().map(relation).collect()
}

pub(super) async fn functions(
    within: &Transaction<'_>,
    ids: &[u32],
    names: &[String],
) -> Result<Vec<Function>, Error> {
    let function = |row: &Row| {
        let (is_system, name) = (row.try_get::<_, u32>(0)? < FIRST_USER_ID, row.try_get(1)?);
        Ok(Function { name, is_system, volatile: row.try_get(2)?, pure: row.try_get(3)? })
    };
    within.query(FUNCTIONS, &[&ids, &names]).await?.iter().map(function).collect()
}

/// Each relation that the transaction has used by any road, and the mode of its lock.
pub(super) async fn locks(within: &Transaction<'_>) -> Result<Vec<(u32, String)>, Error> {
    let rows = within.query(LOCKS, &[]).await?;
    rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
}

/// How often each table has been scanned. A function that catches an error gives up the locks that
/// it had taken, but this count stays.
pub(super) async fn scans(within: &Transaction<'_>) -> Result<BTreeSet<(u32, i64)>, Error> {
    let rows = within.query(SCANS, &[]).await?;
    rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
}
