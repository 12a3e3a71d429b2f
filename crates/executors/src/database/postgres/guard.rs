//! Holds the rules against what the server says that a statement uses, before and after it runs.

use std::collections::BTreeSet;

use tokio_postgres::{Statement, Transaction};
use writgate_core::Denial;

use super::catalog::{self, Function, Relation};
use super::tree::{self, Trees, Uses};
use super::{Stop, verbs};
use crate::database::fields::{Fields, disguised};
use crate::database::job::Job;
use crate::database::rules::{self, denial};
use crate::database::tokens::listed;

/// Functions that reach files or other servers, run SQL given as text, or change the session.
/// So do the server's own volatile `pg_` functions, but for the [`HARMLESS`] ones.
const CLOSED_FUNCTIONS: &str = "set_config setseed dblink* lo_close lo_creat* lo_export lo_from_bytea \
    lo_get lo_import lo_open lo_put lo_unlink loread lowrite query_to_xml* table_to_xml* \
    cursor_to_xml* schema_to_xml* database_to_xml* ts_stat ts_rewrite crosstab* connectby \
    xpath_table get_raw_page bt_page_items http http_* pg_file_* pg_logdir_ls";
const HARMLESS: &str = "pg_sleep* pg_relation_size pg_table_size pg_indexes_size pg_database_size \
    pg_total_relation_size pg_tablespace_size pg_is_in_recovery pg_lock_status pg_blocking_pids \
    pg_partition_* pg_sequence_last_value pg_stat_get_* pg_current_wal_* pg_last_*";
/// Columns of the catalogs that hold credentials. Views such as `pg_roles` read the others.
const CREDENTIALS: &str = "rolpassword umoptions srvoptions fdwoptions subconninfo";
/// These lead to credentials or to the server's files, for a statement that has no tree.
const CLOSED_CATALOGS: &str = "pg_authid pg_shadow pg_user_mapping pg_user_mappings pg_subscription \
    pg_file_settings pg_hba_file_rules pg_ident_file_mappings pg_foreign_server \
    pg_foreign_data_wrapper user_mapping_options foreign_server_options \
    foreign_data_wrapper_options _pg_user_mappings _pg_foreign_*";
/// These hold values from other tables, or the text of others' statements.
const SAMPLES: &str = "pg_statistic pg_statistic_ext_data pg_largeobject pg_toast_* \
    pg_stat_activity pg_stat_get_activity pg_stat_get_backend_activity pg_stat_statements*";

const REPORT: &str = "SET LOCAL client_min_messages = log; SET LOCAL debug_pretty_print = off; \
    SET LOCAL debug_print_rewritten = on";

pub(super) struct Guard<'a> {
    job: &'a Job,
    /// A function or trigger runs whose statements are not in the tree.
    unseen_code: bool,
    /// The tables' scans before that code ran.
    scans: Option<BTreeSet<(u32, i64)>>,
}

impl<'a> Guard<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        Self { job, unseen_code: false, scans: None }
    }

    pub(super) fn runs_unseen_code(&self) -> bool {
        self.unseen_code
    }

    /// Prepares the job's statement, which runs nothing, and returns it if it may run.
    pub(super) async fn prepare(
        &mut self,
        within: &Transaction<'_>,
        trees: &Trees,
    ) -> Result<Statement, Stop> {
        let (sql, watch) = (&self.job.statement.sql, self.job.rules.watch());
        // The server logs each tree that it reports, so one is asked for only where it can matter.
        let text = sql.to_ascii_lowercase();
        let (suspects, escapes) = (suspects(&text), text.contains("u&\""));
        let matters = watch || escapes || !suspects.is_empty() || self.job.fields.is_some();
        if !matters || verbs::is_show(sql) {
            let statement = within.prepare(sql).await?;
            return Ok(verbs::check(self.job).map(|()| statement)?);
        }
        let explained = verbs::explained(sql)?;
        within.batch_execute(REPORT).await?;
        trees.take();
        let reported = within.prepare(explained.unwrap_or(sql)).await?;
        let tree = trees.take().ok_or_else(tree::unreported)?;
        within.batch_execute("SET LOCAL debug_print_rewritten = off").await?;
        verbs::check(self.job)?;

        let mut uses = Uses::default();
        uses.add(&tree)?;
        let named = match uses.utility {
            true if watch => return Err(rules::schema_is_fixed().into()),
            true if escapes => return Err(rules::outside("a name in Unicode escapes").into()),
            true => suspects,
            false => Vec::new(),
        };
        if let Some(name) = named.iter().find(|name| listed(CLOSED_CATALOGS, name)) {
            return Err(rules::outside(name).into());
        }
        self.check_relations(within, &mut uses).await?;
        let functions = catalog::functions(within, &Vec::from_iter(uses.functions), &named).await?;
        functions.iter().try_for_each(|function| self.check_function(function))?;
        if let Some(fields) = self.job.fields.as_ref().filter(|_| uses.utility || self.unseen_code)
        {
            fields.reads(None);
        }
        if watch && self.unseen_code {
            self.scans = Some(catalog::scans(within).await?);
        }
        Ok(if explained.is_some() { within.prepare(sql).await? } else { reported })
    }

    /// Judges what functions, triggers and cascades touched, before a commit or a row gets out.
    pub(super) async fn check_locks(&mut self, within: &Transaction<'_>) -> Result<(), Stop> {
        let job = self.job;
        if !job.rules.watch() || !(self.unseen_code || job.may_write()) {
            return Ok(());
        }
        within.batch_execute("SET CONSTRAINTS ALL IMMEDIATE").await?;
        let locks = catalog::locks(within).await?;
        let held = |id: u32, mode: &str| locks.iter().any(|lock| lock.0 == id && lock.1 == mode);
        let mut ids: Vec<_> = locks.iter().map(|(id, _)| *id).collect();
        if let Some(before) = &self.scans {
            ids.extend(catalog::scans(within).await?.difference(before).map(|(id, _)| *id));
        }
        let relations = catalog::relations(within, &ids).await?;
        let written = |relation: &Relation| held(relation.asked, "RowExclusiveLock");
        self.unseen_code |= relations.iter().any(|one| one.has_triggers && written(one));
        // Without such code, the only reads beyond the tree are the checks of foreign keys.
        for relation in relations.iter().filter(|one| self.unseen_code || written(one)) {
            self.check_relation(relation, self.unseen_code)?;
            let exposed = self.unseen_code && !relation.is_system;
            if exposed && self.check_columns(relation, |_| true).is_err() {
                let name = relation.family.first().map_or("", |table| &table.name);
                return Err(denial(format!(
                    "a function or trigger ran, and may have used the `deniedColumns` of {name}"
                ))
                .into());
            }
        }
        Ok(())
    }

    async fn check_relations(
        &mut self,
        within: &Transaction<'_>,
        uses: &mut Uses,
    ) -> Result<(), Stop> {
        let (mut asked, mut relations) = (BTreeSet::new(), Vec::new());
        loop {
            let new: Vec<_> =
                uses.relations.keys().copied().filter(|id| asked.insert(*id)).collect();
            if new.is_empty() {
                break;
            }
            // A materialized view is a copy of what its definition reads.
            for relation in catalog::relations(within, &new).await? {
                let definition = relation.definition.as_ref().filter(|_| !relation.is_system);
                definition.map_or(Ok(()), |tree| uses.add(tree))?;
                relations.push(relation);
            }
        }
        for relation in &relations {
            let used = uses.relations.get(&relation.asked).cloned().unwrap_or_default();
            if used.writes && relation.is_system {
                return Err(rules::outside("a change to the system catalogs").into());
            }
            self.unseen_code |= used.writes && relation.has_triggers;
            self.check_relation(relation, used.reads || !used.writes)?;
            let whole = used.columns.contains(&0);
            self.check_columns(relation, |number| whole || used.columns.contains(&number))?;
        }
        Ok(())
    }

    fn check_relation(&self, relation: &Relation, reads: bool) -> Result<(), Denial> {
        let mut family = relation.family.iter();
        family.clone().try_for_each(|table| self.check_samples(&table.name))?;
        if relation.is_system {
            return family.try_for_each(|table| self.job.rules.check_denied(table));
        }
        self.job.rules.check_table(&relation.family)?;
        family.filter(|_| reads).try_for_each(|table| self.job.reads(table))
    }

    fn check_columns(&self, relation: &Relation, used: impl Fn(i32) -> bool) -> Result<(), Denial> {
        let columns = (1..).zip(&relation.columns).filter(|(number, _)| used(*number));
        for (_, column) in columns {
            self.job.fields.iter().for_each(|fields| fields.reads(Some(column)));
            if !relation.is_system {
                relation
                    .family
                    .iter()
                    .try_for_each(|one| self.job.rules.check_column(one, column))?;
            } else if listed(CREDENTIALS, column) {
                return Err(rules::outside(&format!("the catalogs' column {column}")));
            }
        }
        Ok(())
    }

    fn check_samples(&self, name: &str) -> Result<(), Denial> {
        if self.job.rules.watch() && listed(SAMPLES, name) {
            return Err(denial(format!("{name} holds samples of tables that have rules")));
        }
        Ok(())
    }

    fn check_function(&mut self, function: &Function) -> Result<(), Denial> {
        let Function { name, is_system, volatile, pure } = function;
        self.check_samples(name)?;
        let administers = *volatile && name.starts_with("pg_") && !listed(HARMLESS, name);
        if administers || listed(CLOSED_FUNCTIONS, name) {
            return Err(rules::outside(name));
        }
        self.unseen_code |= !(*is_system || *pure);
        Ok(())
    }
}

/// Fails if a shown column of the result, which has `names`, is not a table's own of that name.
pub(super) async fn check_origins(
    within: &Transaction<'_>,
    fields: &Fields,
    statement: &Statement,
    names: &[String],
) -> Result<(), Stop> {
    let shown = fields.to_vouch_for(names);
    // The server gives none for an expression or a UNION.
    let origin = |at: usize| {
        let column = statement.columns().get(at)?;
        Some((column.table_oid()?, usize::try_from(column.column_id()?).ok()?.checked_sub(1)?))
    };
    let ids: Vec<_> = shown.iter().filter_map(|(at, _)| Some(origin(*at)?.0)).collect();
    let relations =
        if ids.is_empty() { Vec::new() } else { catalog::relations(within, &ids).await? };
    let own_name = |at: usize| {
        let (id, place) = origin(at)?;
        Some(relations.iter().find(|one| one.asked == id)?.columns.get(place)?.as_str())
    };
    let other = shown.into_iter().find(|(at, name)| own_name(*at) != Some(name));
    other.map_or(Ok(()), |(_, name)| Err(disguised(name).into()))
}

/// The words that could name something closed, wherever they stand. As strings and comments count
/// too, it does not matter where the server takes those to end.
fn suspects(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let words: BTreeSet<_> = words.collect();
    let suspect = |word: &&str| {
        word.starts_with("pg_") || listed(CLOSED_FUNCTIONS, word) || listed(CLOSED_CATALOGS, word)
    };
    words.into_iter().filter(suspect).map(String::from).collect()
}
