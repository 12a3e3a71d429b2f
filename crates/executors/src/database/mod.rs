//! SQLite and PostgreSQL databases. Parsing gives a call's facts, and the engine enforces.

mod fields;
mod job;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
mod rules;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statement;
mod structured;
mod tokens;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use writgate_core::{
    Call, Capability, Driver, Effect, Facts, Fault, FaultKind, Firewall, Invalid, Payload, Permit,
    Prepared, Refusal, Status,
};
use writgate_inspect::sql::Dialect;

use crate::offer;
use fields::Fields;
use job::Job;
pub use rules::Rules;
use statement::{Runner, Statement};

/// Offers `database.query`, `exec` and `mutate`.
pub struct DatabaseDriver {
    capabilities: Vec<Capability>,
    engines: BTreeMap<String, Engine>,
    rules: BTreeMap<String, Arc<Rules>>,
    firewall: Option<Arc<dyn Firewall>>,
}

#[derive(Clone)]
enum Engine {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlite::File),
    #[cfg(feature = "postgres")]
    Postgres(Arc<postgres::Server>),
}

impl DatabaseDriver {
    /// A driver with no database yet, and the rules of those that it may get, by name.
    pub fn new(rules: BTreeMap<String, Rules>) -> Result<Self, Invalid> {
        if let Some(why) = rules.values().find_map(Rules::mistake) {
            return Err(Invalid::new(format!("{why}; write names in full and unquoted")));
        }
        let capabilities = offer::capabilities(&[
            ("database.query", Effect::Read, "Runs one SQL statement that only reads"),
            ("database.exec", Effect::Modify, "Runs one SQL statement that may write"),
            ("database.mutate", Effect::Modify, "Inserts, updates or deletes rows"),
        ]);
        let rules = rules.into_iter().map(|(name, rules)| (name, Arc::new(rules))).collect();
        Ok(Self { capabilities, engines: BTreeMap::new(), rules, firewall: None })
    }

    /// Lets no statement rename a column into the fields that `firewall` allows.
    #[must_use]
    pub fn with_firewall(self, firewall: Arc<dyn Firewall>) -> Self {
        Self { firewall: Some(firewall), ..self }
    }

    /// Adds a SQLite file or a PostgreSQL URL as `name`, without opening it.
    ///
    /// It returns the absolute name of a file, which the caller must keep from other drivers.
    pub fn add(&mut self, name: &str, location: &str) -> Result<Option<PathBuf>, Invalid> {
        // A URL given without a name is cut at its first `=`, and may hold a password.
        if name.is_empty() || name.contains([':', '@', '/']) {
            return Err(Invalid::new("a database needs a plain name, as in shop=./shop.db"));
        }
        let wrong = |why: &str| Invalid::new(format!("the database {name} {why}"));
        if self.engines.contains_key(name) {
            return Err(wrong("is given twice; give each its own name"));
        }
        let (engine, file) = match location.split_once("://") {
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                let server = postgres::Server::at(location)
                    .map_err(|why| wrong(&format!("has a URL that {why}")))?;
                (Engine::Postgres(Arc::new(server)), None::<&Path>)
            }
            #[cfg(feature = "sqlite")]
            None if !location.is_empty() && location != ":memory:" => (
                Engine::Sqlite(sqlite::File::at(location).map_err(wrong)?),
                Some(Path::new(location)),
            ),
            _ => {
                return Err(wrong(
                    "is not a SQLite file or a postgres:// URL that this build opens",
                ));
            }
        };
        self.engines.insert(name.into(), engine);
        Ok(file.and_then(|file| std::path::absolute(file).ok()))
    }

    fn ready(&self, call: &Call, runner: Runner) -> Result<Ready, Refusal> {
        let writes = match call.capability().as_str() {
            "database.query" => false,
            "database.exec" | "database.mutate" => true,
            _ => return Err(offer::not_offered(call)),
        };
        let known = || self.engines.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let name = match (call.optional_text("database")?, self.engines.first_key_value()) {
            (Some(name), _) => name,
            (None, Some((only, _))) if self.engines.len() == 1 => only,
            (None, Some(_))
                if runner == Runner::Kernel && !self.engines.contains_key("default") =>
            {
                return Err(Refusal::invalid(format!("say in `database` which one: {}", known())));
            }
            // A host that names none has one, which is then the one that has rules.
            (None, None) if runner == Runner::Host && self.rules.len() == 1 => {
                self.rules.keys().next().map_or("default", String::as_str)
            }
            (None, _) => "default",
        };
        let engine = self.engines.get(name).cloned().ok_or_else(|| {
            let others = if self.engines.is_empty() { "none".into() } else { known() };
            let message = format!(
                "there is no database {name} (configured: {others}); start with \
                 `--database {name}=PATH|URL`, or ask for a check and run the call yourself"
            );
            Fault::new(FaultKind::Unsupported, message)
        });
        let dialect = engine.as_ref().ok().map(|engine| match engine {
            #[cfg(feature = "sqlite")]
            Engine::Sqlite(_) => Dialect::Sqlite,
            #[cfg(feature = "postgres")]
            Engine::Postgres(_) => Dialect::Postgres,
        });
        let rules = self.rules.get(name).cloned().unwrap_or_default();
        let statement = Statement::of(call, name, dialect, writes, runner)?;
        let facts = statement.judge(&rules, runner)?;
        let fields =
            self.firewall.as_ref().and_then(|one| one.allowed_fields(call.capability().as_str()));
        Ok(Ready { job: Job::new(statement, rules, facts.labels.clone()), facts, engine, fields })
    }
}

#[async_trait]
impl Driver for DatabaseDriver {
    fn capabilities(&self) -> &[Capability] {
        &self.capabilities
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        Ok(Box::new(self.ready(call, Runner::Kernel)?))
    }

    async fn facts(&self, call: &Call) -> Result<Facts, Refusal> {
        Ok(self.ready(call, Runner::Host)?.facts)
    }
}

struct Ready {
    facts: Facts,
    job: Job,
    engine: Result<Engine, Fault>,
    /// Those that the firewall allows.
    fields: Option<Vec<String>>,
}

#[async_trait]
impl Prepared for Ready {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        let Self { mut job, engine, fields, .. } = *self;
        job.quarantined = permit.inspect(|run| run.status() != Status::Active).await?;
        job.fields = Fields::of(permit.terms().allowed_fields.clone(), fields);
        let job = Arc::new(job);
        let rows = match engine? {
            #[cfg(feature = "sqlite")]
            Engine::Sqlite(file) => file.run(job.clone()).await,
            #[cfg(feature = "postgres")]
            Engine::Postgres(server) => server.run(&job).await,
        };
        job.finish(rows)
    }
}
