use writgate_runtime::core::{CapabilityId, Decided, Timestamp};

use crate::Moment;

/// Which moments to show. All its parts must hold, and any one value of a list. Damage always
/// passes.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// The verdict, or the one that observe mode set aside.
    pub verdicts: Vec<Decided>,
    /// A capability, a class such as `http`, a group such as `http.write`, or a start and a `*`.
    pub capabilities: Vec<String>,
    /// A rule, a sequence or a code.
    pub rules: Vec<String>,
    /// The record's kind.
    pub kinds: Vec<String>,
    /// Text in the title, the reason or a note, in any case.
    pub text: Option<String>,
    /// Not before this.
    pub since: Option<Timestamp>,
    /// Before this.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// Whether it lets everything pass.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether `moment` passes.
    pub fn admits(&self, moment: &Moment) -> bool {
        let Moment { verdict, observed, capability, rule, code, kind, title, reason, .. } = moment;
        let same = |a: &String, b: &String| a.eq_ignore_ascii_case(b);
        let says = |wanted: &String| {
            let mut texts = [title].into_iter().chain(reason).chain(&moment.notes);
            texts.any(|text| text.to_lowercase().contains(&wanted.to_lowercase()))
        };
        let passes = any(&self.verdicts, |one| [verdict, observed].contains(&&Some(*one)))
            && any(&self.capabilities, |one| capability.iter().any(|name| covers(one, name)))
            && any(&self.rules, |one| rule.iter().chain(code).any(|name| same(one, name)))
            && any(&self.kinds, |one| same(one, kind))
            && self.text.as_ref().is_none_or(says)
            && self.since.is_none_or(|since| moment.at >= since)
            && self.until.is_none_or(|until| moment.at < until);
        passes || moment.damage.is_some()
    }
}

fn any<T>(wanted: &[T], test: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(test)
}

fn covers(wanted: &str, name: &str) -> bool {
    let by_group = || Some(wanted.parse::<CapabilityId>().ok()?.covers(&name.parse().ok()?));
    let (lower, name) = (wanted.to_lowercase(), name.to_lowercase());
    match lower.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => {
            name == lower
                || name.starts_with(&format!("{lower}."))
                || name.ends_with(&format!(".{lower}"))
                || by_group() == Some(true)
        }
    }
}
