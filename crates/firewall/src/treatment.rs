use writgate_core::{CapabilityId, Mode};

use crate::Budget;

/// How the results of some capabilities are shown. What it leaves unset, it does not change.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Treatment {
    /// The mode of a call that names none.
    pub mode: Option<Mode>,
    /// How much is shown.
    pub budget: Budget,
    /// Whether personal and payment data is masked where the capability itself does not ask.
    pub personal: Option<bool>,
    /// The only fields of a row that are shown. A dot reaches inside one, as in `address.city`.
    pub allowed_fields: Option<Vec<String>>,
    /// The detectors whose finds are shown. A run that is shown a secret so has read a secret.
    pub except: Vec<String>,
}

/// Treatments by capability. A later one is laid over an earlier.
#[derive(Debug, Default)]
pub(crate) struct Treatments(Vec<(String, Treatment)>);

impl Treatments {
    pub(crate) fn add(&mut self, capabilities: &str, treatment: Treatment) {
        self.0.push((capabilities.to_lowercase(), treatment));
    }

    pub(crate) fn of(&self, capability: &str) -> Treatment {
        let mut all = Treatment::default();
        for (_, one) in self.0.iter().filter(|(pattern, _)| covers(pattern, capability)) {
            all.mode = one.mode.or(all.mode);
            all.budget = one.budget.or(all.budget);
            all.personal = one.personal.or(all.personal);
            all.allowed_fields = one.allowed_fields.clone().or(all.allowed_fields);
            all.except.extend_from_slice(&one.except);
        }
        all
    }
}

/// Whether `pattern` is the capability, its group, the bare name of a host's tool, or a glob.
fn covers(pattern: &str, capability: &str) -> bool {
    let capability = capability.to_lowercase();
    let Some((start, rest)) = pattern.split_once('*') else {
        let ids = pattern.parse::<CapabilityId>().ok().zip(capability.parse().ok());
        return capability.strip_prefix("tool.") == Some(pattern)
            || ids.is_some_and(|(group, member)| group.covers(&member));
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = capability.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let pass =
        |rest| middle.split('*').try_fold(rest, |rest: &str, part| Some(rest.split_once(part)?.1));
    inner.and_then(pass).is_some()
}
