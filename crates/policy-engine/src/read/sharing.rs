use std::time::Duration;

use writgate_core::Stance;
use writgate_core::internal::Sharing;

use super::Reader;
use crate::yaml::Node;

const KEYS: &[&str] = &[
    "paths",
    "databases",
    "tables",
    "markSeconds",
    "windowSeconds",
    "expectedHosts",
    "quarantineOnAlert",
];
const MAX_SECONDS: u32 = 30 * 24 * 60 * 60;

impl Reader<'_> {
    /// Adds the file's stores and hosts to the inherited ones.
    pub(super) fn sharing(&mut self, node: &Node, sharing: &mut Option<Sharing>) {
        if node.truth() == Some(false) {
            *sharing = None;
            return;
        }
        self.map(node, "`sharedStores`", KEYS);
        let sharing = sharing.get_or_insert_default();
        if let Some(node) = node.get("paths") {
            sharing.paths.extend(self.paths(node, Stance::Restrict));
        }
        for (key, names) in [("databases", &mut sharing.databases), ("tables", &mut sharing.tables)]
        {
            names.extend(node.get(key).map(|node| self.words(node)).unwrap_or_default());
        }
        for (key, life) in
            [("markSeconds", &mut sharing.mark_life), ("windowSeconds", &mut sharing.window)]
        {
            if let Some(seconds) = node.get(key).and_then(|node| self.number(node, 1..=MAX_SECONDS))
            {
                *life = Duration::from_secs(seconds.into());
            }
        }
        if let Some(node) = node.get("expectedHosts") {
            sharing
                .expected_hosts
                .extend(self.list(node, |reader, item| reader.host(item, Stance::Permit)));
        }
        if let Some(node) = node.get("quarantineOnAlert") {
            sharing.quarantine_on_alert = self.truth(node).unwrap_or_default();
        }
    }
}
