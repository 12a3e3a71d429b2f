//! Collects the tables and columns of one parsed statement.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::ptr;

use sqlparser::ast::{
    AlterTableOperation, Assignment, AssignmentTarget, CopySource, CopyTarget, Expr, FromTable,
    Ident, ObjectName, ObjectType, OnConflictAction, OnInsert, Query, RenameTableNameKind, Select,
    SelectItem, SetExpr, Statement, TableFactor, TableObject, Visitor,
};

use super::tokens::listed;
use super::{Analysis, Dialect};

type Flow = ControlFlow<()>;

pub(super) struct Collector<'a> {
    dialect: Dialect,
    found: &'a mut Analysis,
    /// One for each query that encloses the place being visited.
    scopes: Vec<Scope>,
    /// The statement defines things, so the tables that it names outside queries are changed.
    defines: bool,
    /// The next relation is a function, or a table that is only written.
    skip: Option<*const ObjectName>,
}

/// The names that a `WITH` gives.
#[derive(Default)]
struct Scope {
    visible: BTreeSet<String>,
    /// Those not yet visible, last first. Inside its own query, such a name is the real table.
    pending: Vec<(*const Query, String)>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(dialect: Dialect, found: &'a mut Analysis) -> Self {
        Self { dialect, found, scopes: Vec::new(), defines: false, skip: None }
    }

    fn fold(&self, ident: &Ident) -> String {
        let exact = self.dialect == Dialect::Postgres && ident.quote_style.is_some();
        if exact { ident.value.clone() } else { ident.value.to_ascii_lowercase() }
    }

    fn qualified<'i>(&self, parts: impl Iterator<Item = &'i Ident>) -> String {
        let default = if self.dialect == Dialect::Postgres { "public" } else { "main" };
        let quote = |name: String| if name.contains('.') { format!("\"{name}\"") } else { name };
        match parts.map(|part| quote(self.fold(part))).collect::<Vec<_>>().as_slice() {
            [.., schema, table] if schema != default => format!("{schema}.{table}"),
            parts => parts.last().cloned().unwrap_or_default(),
        }
    }

    fn table(&self, name: &ObjectName) -> String {
        self.qualified(name.0.iter().filter_map(|part| part.as_ident()))
    }

    fn read(&mut self, table: String, parts: usize) {
        if parts > 1 || !self.scopes.iter().any(|scope| scope.visible.contains(&table)) {
            self.found.reads.insert(table);
        }
    }

    fn write(&mut self, name: &ObjectName) {
        self.found.writes.insert(self.table(name));
    }

    fn write_factor(&mut self, factor: &TableFactor) {
        if let TableFactor::Table { name, .. } = factor {
            self.write(name);
        }
    }

    fn column(&mut self, ident: Option<&Ident>) {
        let name = ident.map(|ident| self.fold(ident));
        self.found.columns.extend(name);
    }

    fn columns(&mut self, names: &[ObjectName]) {
        names.iter().for_each(|name| self.column(name.0.last().and_then(|part| part.as_ident())));
    }

    fn assigned(&mut self, assignments: &[Assignment]) {
        for assignment in assignments {
            match &assignment.target {
                AssignmentTarget::ColumnName(name) => self.columns(std::slice::from_ref(name)),
                AssignmentTarget::Tuple(names) => self.columns(names),
            }
        }
    }

    fn wildcards<'i>(&mut self, items: impl IntoIterator<Item = &'i SelectItem>) {
        let wild =
            |item| matches!(item, &SelectItem::Wildcard(_) | &SelectItem::QualifiedWildcard(..));
        if items.into_iter().any(wild) {
            self.found.columns.insert("*".into());
        }
    }

    /// `TABLE name`, which the visitor does not take for a relation.
    fn bare_tables(&mut self, body: &SetExpr) {
        match body {
            SetExpr::SetOperation { left, right, .. } => {
                self.bare_tables(left);
                self.bare_tables(right);
            }
            SetExpr::Table(table) => {
                let parts = || table.schema_name.iter().chain(&table.table_name);
                self.read(self.qualified(parts()), parts().count());
                self.found.columns.insert("*".into());
            }
            _ => {}
        }
    }

    fn copy(&mut self, source: &CopySource, to: bool, target: &CopyTarget) {
        if let CopySource::Table { table_name, columns } = source {
            let table = self.table(table_name);
            if to { &mut self.found.reads } else { &mut self.found.writes }.insert(table);
            columns.iter().for_each(|column| self.column(Some(column)));
            self.found.columns.extend(columns.is_empty().then(|| "*".into()));
        }
        self.found.outside.extend(match target {
            CopyTarget::Stdin | CopyTarget::Stdout => None,
            CopyTarget::File { .. } => Some("COPY with a file".into()),
            CopyTarget::Program { .. } => Some("COPY with a program".into()),
        });
    }
}

impl Visitor for Collector<'_> {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> Flow {
        match statement {
            // What is explained is visited next, and counts as if it ran.
            Statement::Query(_)
            | Statement::Explain { .. }
            | Statement::ExplainTable { .. }
            | Statement::ShowColumns { .. }
            | Statement::ShowCreate { .. }
            | Statement::ShowDatabases { .. }
            | Statement::ShowSchemas { .. }
            | Statement::ShowStatus { .. }
            | Statement::ShowTables { .. }
            | Statement::ShowVariable { .. }
            | Statement::ShowVariables { .. }
            | Statement::ShowViews { .. } => return Flow::Continue(()),
            Statement::Copy { source, to, target, .. } => {
                self.copy(source, *to, target);
                return Flow::Continue(());
            }
            Statement::Insert(insert) => {
                if let TableObject::TableName(name) = &insert.table {
                    self.write(name);
                    let blind = insert.returning.is_none() && insert.on.is_none();
                    self.skip = blind.then_some(ptr::from_ref(name));
                }
                if let Some(OnInsert::OnConflict(conflict)) = &insert.on
                    && let OnConflictAction::DoUpdate(update) = &conflict.action
                {
                    self.assigned(&update.assignments);
                }
                self.columns(&insert.columns);
                self.wildcards(insert.returning.iter().flatten());
            }
            Statement::Update(update) => {
                self.write_factor(&update.table.relation);
                self.assigned(&update.assignments);
                self.wildcards(update.returning.iter().flatten());
            }
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) =
                    &delete.from;
                from.iter().for_each(|table| self.write_factor(&table.relation));
                self.wildcards(delete.returning.iter().flatten());
            }
            Statement::Merge(merge) => self.write_factor(&merge.table),
            Statement::Drop {
                object_type: ObjectType::Table | ObjectType::View | ObjectType::MaterializedView,
                names,
                ..
            } => names.iter().for_each(|name| self.write(name)),

            Statement::AlterTable(alter) => {
                self.defines = true;
                for operation in &alter.operations {
                    if let AlterTableOperation::RenameTable {
                        table_name: RenameTableNameKind::As(name) | RenameTableNameKind::To(name),
                    } = operation
                    {
                        self.write(name);
                    }
                }
            }
            _ => self.defines = true,
        }
        self.found.read_only = false;
        Flow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> Flow {
        let mut scope = Scope::default();
        for with in query.with.iter() {
            for cte in with.cte_tables.iter().rev() {
                let name = self.qualified(std::iter::once(&cte.alias.name));
                if with.recursive || self.dialect == Dialect::Sqlite {
                    scope.visible.insert(name);
                } else {
                    scope.pending.push((ptr::from_ref(&*cte.query), name));
                }
            }
        }
        self.scopes.push(scope);
        self.found.read_only &= query.locks.is_empty();
        Flow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> Flow {
        self.bare_tables(&query.body);
        self.scopes.pop();
        if let Some(scope) = self.scopes.last_mut() {
            let defined = scope.pending.pop_if(|(own, _)| ptr::eq(*own, query));
            scope.visible.extend(defined.map(|(_, name)| name));
        }
        Flow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> Flow {
        self.wildcards(&select.projection);
        for target in select.into.iter().flat_map(|into| &into.targets) {
            self.found.read_only = false;
            let table = match target {
                Expr::Identifier(name) => self.qualified(std::iter::once(name)),
                Expr::CompoundIdentifier(parts) => self.qualified(parts.iter()),
                _ => continue,
            };
            self.found.writes.insert(table);
        }
        Flow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> Flow {
        // In SQLite, `FROM notes('word')` searches a table.
        if let TableFactor::Table { name, args: Some(_), .. } = factor
            && (self.dialect == Dialect::Postgres
                || listed("json_* jsonb_* pragma_* generate_series", &self.table(name)))
        {
            self.skip = Some(ptr::from_ref(name));
        }
        Flow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> Flow {
        if self.skip.take_if(|skipped| ptr::eq(*skipped, name)).is_some() {
        } else if self.defines && self.scopes.is_empty() {
            self.write(name);
        } else {
            self.read(self.table(name), name.0.len());
        }
        Flow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> Flow {
        match expr {
            Expr::Identifier(name) => self.column(Some(name)),
            Expr::CompoundIdentifier(parts) => self.column(parts.last()),
            _ => {}
        }
        Flow::Continue(())
    }
}
