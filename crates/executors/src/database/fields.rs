//! `allowedFields` picks the columns of a result by name, and SQL can give any value any name.
//!
//! So a statement that reads anything beyond the list must return each listed column as it is.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use writgate_core::{Code, Denial};

pub(super) struct Fields {
    allowed: Vec<String>,
    reads_others: AtomicBool,
}

impl Fields {
    /// What both lists allow, if there is any list.
    pub(super) fn of(one: Option<Vec<String>>, other: Option<Vec<String>>) -> Option<Self> {
        let within = |name: &String, list: &[String]| {
            let mut rests = list.iter().filter_map(|outer| name.strip_prefix(outer.as_str()));
            rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let allowed = match (one, other) {
            (Some(one), Some(other)) => {
                let all = one.iter().chain(&other);
                all.filter(|name| within(name, &one) && within(name, &other)).cloned().collect()
            }
            (one, other) => one.or(other)?,
        };
        Some(Self { allowed, reads_others: false.into() })
    }

    /// Notes that the statement reads `column`, or with `None`, what cannot be told.
    pub(super) fn reads(&self, column: Option<&str>) {
        if !self.allowed.iter().any(|name| Some(name.as_str()) == column) {
            self.reads_others.store(true, Relaxed);
        }
    }

    /// Whether the statement reads anything beyond the list.
    pub(super) fn reads_others(&self) -> bool {
        self.reads_others.load(Relaxed)
    }

    /// Whether the firewall shows the result's column `name`, or a part of it.
    fn shows(&self, name: &str) -> bool {
        let rests = self.allowed.iter().filter_map(|allowed| allowed.strip_prefix(name));
        rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// The places and names of the `columns` that must be a table's own of that name.
    pub(super) fn to_vouch_for<'a>(&self, columns: &'a [String]) -> Vec<(usize, &'a str)> {
        let columns = columns.iter().map(String::as_str).enumerate();
        columns.filter(|(_, name)| self.reads_others() && self.shows(name)).collect()
    }
}

/// Honest callers send these, so they do not count toward quarantine.
pub(super) fn disguised(column: &str) -> Denial {
    let reason = format!(
        "this statement reads more than the `allowedFields`, so `{column}` must be a table's own \
         column of that name; select it directly, or read only allowed columns"
    );
    Denial::new(Code::InvalidArguments, reason)
}
