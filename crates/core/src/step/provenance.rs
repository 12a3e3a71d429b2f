//! Untrusted text may shape what an action says. It may not choose whom the action reaches, what
//! it touches, or what kind of action it is.

use crate::{Code, Concern, Effect, ProvenanceMode, Query, Ruling, Verdict};

/// The ruling of this stage, or `None` where it has nothing to say of the call.
pub(super) fn judge(mode: ProvenanceMode, query: &Query<'_>) -> Option<Ruling> {
    (mode != ProvenanceMode::Off && query.facts().effect == Effect::Unknown).then(|| {
        let reason = format!("nothing says what {} does", query.call().capability());
        Verdict::ask(Concern::new(Code::UnknownEffect, reason)).into()
    })
}
