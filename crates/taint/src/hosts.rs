//! Which hosts' answers are no untrusted input.

use writgate_core::{Call, Facts, Label, Source, Tracking};

/// Takes the `web` label from an HTTP call that reaches only trusted hosts.
///
/// A command, a browser and a tool keep theirs, as they load more than the hosts that they name.
pub(crate) fn unmark(tracking: &Tracking, call: &Call, facts: &mut Facts) {
    let is_trusted = |host| tracking.trusts(host);
    let reaches_any = facts.hosts().next().is_some();
    if call.capability().class() == "http" && reaches_any && facts.hosts().all(is_trusted) {
        let stays = |label: &&Label| **label != Label::new(Source::Web, &label.origin);
        facts.labels = facts.labels.iter().filter(stays).cloned().collect();
    }
}
