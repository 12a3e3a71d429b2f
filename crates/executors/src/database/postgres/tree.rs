//! What the server says that a statement uses.
//!
//! With `debug_print_rewritten` on, the server reports each statement's tree as it prepares it,
//! with views expanded and before anything runs. The tree has the very sets of columns on which
//! the server checks privileges. A plan would not do: planning runs functions, and a plan's scans
//! list columns that nothing reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use tokio_postgres::error::DbError;
use writgate_core::Denial;
use writgate_core::internal::lock;

use crate::database::rules::denial;

/// Column sets count from `FirstLowInvalidHeapAttributeNumber`, which is -7 since PostgreSQL 12.
const COLUMN_OFFSET: i32 = 7;
/// `ACL_INSERT | ACL_UPDATE | ACL_DELETE`, and `ACL_SELECT`.
const WRITE: u64 = 0b1101;
const READ: u64 = 0b0010;

/// The first tree that a connection has heard of since one was last taken.
#[derive(Default)]
pub(super) struct Trees(Mutex<Option<String>>);

#[derive(Default)]
pub(super) struct Uses {
    pub(super) relations: BTreeMap<u32, Use>,
    pub(super) functions: BTreeSet<u32>,
    /// It is no SELECT, INSERT, UPDATE, DELETE or MERGE, so the tree does not show what it does.
    pub(super) utility: bool,
}

#[derive(Default, Clone)]
pub(super) struct Use {
    /// By number. 0 is the whole row.
    pub(super) columns: BTreeSet<i32>,
    pub(super) reads: bool,
    pub(super) writes: bool,
}

impl Trees {
    pub(super) fn offer(&self, notice: &DbError) {
        if let (true, Some(tree)) = (notice.message() == "rewritten parse tree:", notice.detail()) {
            lock(&self.0).get_or_insert_with(|| tree.into());
        }
    }

    pub(super) fn take(&self) -> Option<String> {
        lock(&self.0).take()
    }
}

impl Uses {
    /// Adds what `tree` uses.
    ///
    /// An alias may imitate a field, which can only add to what is found: no name stands between a
    /// relation's id and its columns, except in a sample's arguments.
    pub(super) fn add(&mut self, tree: &str) -> Result<(), Denial> {
        let mut words = tree.split_ascii_whitespace().peekable();
        let (mut relation, mut has_columns) = (0, false);
        while let Some(word) = words.next() {
            let next = words.peek().copied().unwrap_or_default();
            let number = next.trim_end_matches(['}', ')']).parse::<u64>().ok();
            let id = number.and_then(|number| u32::try_from(number).ok());
            match (word, id) {
                (":utilityStmt", _) => self.utility |= next != "<>",
                (":tablesample", _) if next != "<>" => {
                    return Err(denial(
                        "TABLESAMPLE cannot be checked here; use ORDER BY random()",
                    ));
                }
                (":funcid" | ":opfuncid" | ":aggfnoid" | ":winfnoid", Some(id)) => {
                    self.functions.insert(id);
                }
                (":relid", Some(id)) => {
                    relation = id;
                    self.relations.entry(id).or_default();
                }
                (":requiredPerms", _) => {
                    let (used, rights) = (self.relations.entry(relation).or_default(), number);
                    used.reads |= rights.is_none_or(|rights| rights & READ != 0);
                    used.writes |= rights.is_none_or(|rights| rights & WRITE != 0);
                }
                (":selectedCols" | ":insertedCols" | ":updatedCols", _) => {
                    has_columns = true;
                    let members =
                        words.clone().skip(1).take(if next == "(b" { usize::MAX } else { 0 });
                    let members =
                        members.map_while(|n| n.trim_end_matches(['}', ')']).parse::<i32>().ok());
                    let columns = &mut self.relations.entry(relation).or_default().columns;
                    columns.extend(members.map(|member| member.saturating_sub(COLUMN_OFFSET)));
                }
                _ => {}
            }
        }
        // A server that words its trees otherwise must not pass for one that found nothing.
        if tree.contains("{QUERY") && (has_columns || relation == 0) {
            Ok(())
        } else {
            Err(unreported())
        }
    }
}

pub(super) fn unreported() -> Denial {
    denial("the server did not report what the statement uses, so it cannot be checked")
}
