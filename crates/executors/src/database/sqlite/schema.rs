//! What a file holds, by names in lower case.

use std::collections::HashMap;

use rusqlite::Connection;

use crate::database::rules::Table;

#[derive(Default)]
pub(super) struct Schema {
    /// Tables and views.
    pub(super) relations: HashMap<String, Relation>,
    /// The text of each view and trigger. One of each may share a name.
    pub(super) texts: Vec<(String, String)>,
    /// The table to which the tree at each root page belongs.
    pub(super) roots: HashMap<i64, String>,
}

pub(super) struct Relation {
    /// Itself, and then the virtual table whose content it holds.
    pub(super) family: Vec<Table>,
    pub(super) columns: Vec<String>,
    pub(super) kind: Kind,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Table,
    View,
    Virtual,
}

impl Schema {
    pub(super) fn read(connection: &Connection) -> rusqlite::Result<Self> {
        let mut schema = Self::default();
        let mut columns = connection.prepare("SELECT lower(name) FROM pragma_table_xinfo(?1)")?;
        let mut all = connection.prepare(
            "SELECT type, lower(name), lower(tbl_name), coalesce(rootpage, 0), sql FROM sqlite_schema",
        )?;
        let mut rows = all.query([])?;
        while let Some(row) = rows.next()? {
            let (kind, name, root): (String, String, i64) = (row.get(0)?, row.get(1)?, row.get(3)?);
            match root {
                0 => schema.texts.push((name.clone(), row.get(4)?)),
                _ => drop(schema.roots.insert(root, row.get(2)?)),
            }
            let kind = match kind.as_str() {
                "view" => Kind::View,
                "table" if root == 0 => Kind::Virtual,
                "table" => Kind::Table,
                _ => continue,
            };
            // A broken view or a missing module has no columns, and no statement can use it.
            let listed = columns.query_map([&name], |row| row.get(0)).and_then(Iterator::collect);
            let columns = if kind == Kind::Table { listed? } else { listed.unwrap_or_default() };
            schema
                .relations
                .insert(name.clone(), Relation { family: vec![table(name)], columns, kind });
        }
        let mut shadows = connection
            .prepare("SELECT lower(name) FROM pragma_table_list WHERE type = 'shadow'")?;
        for name in shadows.query_map([], |row| row.get::<_, String>(0))? {
            let name = name?;
            if let (Some(shadow), Some((owner, _))) =
                (schema.relations.get_mut(&name), name.rsplit_once('_'))
            {
                shadow.family.push(table(owner.into()));
            }
        }
        Ok(schema)
    }
}

fn table(name: String) -> Table {
    Table { schema: "main".into(), name, visible: true }
}
