//! One admitted statement, and what the engine finds that it reads.

use std::sync::{Arc, Mutex};

use writgate_core::internal::lock;
use writgate_core::{Code, Denial, Fault, FaultKind, Labels, Payload, Seen};

use super::fields::Fields;
use super::rows::Rows;
use super::rules::{self, Rules, Table};
use super::statement::Statement;

pub(super) struct Job {
    pub(super) statement: Statement,
    pub(super) rules: Arc<Rules>,
    pub(super) quarantined: bool,
    pub(super) fields: Option<Fields>,
    /// The labels that the run gained from the statement's text.
    admitted: Labels,
    found: Mutex<Labels>,
}

impl Job {
    pub(super) fn new(statement: Statement, rules: Arc<Rules>, admitted: Labels) -> Self {
        Self {
            statement,
            rules,
            quarantined: false,
            fields: None,
            admitted,
            found: Mutex::default(),
        }
    }

    pub(super) fn may_write(&self) -> bool {
        self.statement.writes && !self.rules.read_only
    }

    /// The answer to a write that [`may_write`](Self::may_write) rules out.
    pub(super) fn no_writing(&self) -> Denial {
        match self.statement.writes {
            true => {
                rules::denial(format!("the database {} is `readOnly`", self.statement.database))
            }
            false => rules::not_a_read(),
        }
    }

    pub(super) fn timed_out(&self) -> Fault {
        let seconds = self.rules.timeout().as_secs();
        let message = format!("the statement was stopped after {seconds} s (`timeoutSeconds`)");
        Fault::new(FaultKind::Timeout, message)
    }

    /// What stands for an error that could quote a column beyond `allowedFields`, as a failed cast
    /// does. It is `None` if the statement reads no such column.
    pub(super) fn unquoted(&self, what: &str) -> Option<Fault> {
        self.fields.as_ref().filter(|fields| fields.reads_others())?;
        Some(failed(format!(
            "the statement failed with {what}, which could quote a column that is not among the \
             `allowedFields`; to see the error, read only allowed columns"
        )))
    }

    /// Notes that content of `table` may reach the result.
    pub(super) fn reads(&self, table: &Table) -> Result<(), Denial> {
        for label in self.rules.labels(&self.statement.database, Some(table)) {
            if self.quarantined && label.is(Seen::Secret) {
                let reason = format!("the run is quarantined, and {} is secret", table.name);
                return Err(Denial::new(Code::RunQuarantined, reason));
            }
            lock(&self.found).insert(label);
        }
        Ok(())
    }

    pub(super) fn finish(&self, rows: Result<Rows, Fault>) -> Result<Payload, Fault> {
        let found = lock(&self.found).clone();
        let is_new = |seen| found.find(seen).is_some() && self.admitted.find(seen).is_none();
        match rows {
            Ok(rows) => {
                let payload = Payload::new(rows.into_json(self.statement.writes));
                Ok(found.iter().cloned().fold(payload, Payload::labelled))
            }
            // An error can quote a value, as a failed cast does, and a fault carries no label.
            Err(fault)
                if fault.kind() == FaultKind::Failed
                    && (is_new(Seen::Secret) || is_new(Seen::Untrusted)) =>
            {
                Err(failed("the statement failed, and the error could quote a labelled table"))
            }
            Err(fault) => Err(fault),
        }
    }
}

/// Why a statement stopped.
pub(super) enum Stop<E> {
    Engine(E),
    Fault(Fault),
}

impl<E> From<Denial> for Stop<E> {
    fn from(denial: Denial) -> Self {
        Self::Fault(denial.into())
    }
}

pub(super) fn failed(message: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Failed, message)
}

pub(super) fn wrong_params(wanted: usize, given: usize) -> Fault {
    let reason = format!("the statement takes {wanted} parameters, and `params` has {given}");
    Denial::new(Code::InvalidArguments, reason).into()
}
