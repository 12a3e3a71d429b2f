//! Remembers what the agent passes in, so that no result can vouch for it by handing it back.

use std::collections::BTreeSet;

use serde_json::Value;
use writgate_core::{Call, Memo};

use crate::lexicon::{FIELDS, split_name};
use crate::memory::{FLOODED, Memory, flag};
use crate::text::{Normal, addressees, atoms, each_text, units, written_urls};

/// How many values of one call are remembered. Past that, no result of the run vouches any more.
const MAX_PASSED: usize = 8192;
/// The longest string that is remembered whole, in bytes.
const SHORT: usize = 512;

/// How much of a call can come back in a result that vouches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only URLs, which `new_url` asks about in every mode.
    Urls,
    /// Addresses and account numbers too.
    Atoms,
    /// Every value.
    Values,
}

/// The key under which an amount is remembered, however it is written.
pub(crate) fn amount(units: u64) -> String {
    format!("amount {units}")
}

pub(crate) fn memos(memory: &Memory<'_>, call: &Call, depth: Depth) -> Vec<Memo> {
    let mut passed = BTreeSet::new();
    for (name, value) in call.args() {
        let is_paging =
            || split_name(name).last().is_some_and(|last| FIELDS.has_noun("paging", last));
        if depth == Depth::Values && matches!(value, Value::Number(_)) && is_paging() {
            continue;
        }
        // What is fetched has left already, so seeing it again gives nothing away.
        let own = usize::from(depth != Depth::Values && name == "url");
        each_text(value, &mut |text| {
            let mut found: Box<dyn Iterator<Item = Normal>> = match depth {
                Depth::Urls => Box::new(written_urls(text).skip(own)),
                Depth::Atoms | Depth::Values => {
                    Box::new(atoms(text).skip(own).map(|(_, atom)| atom))
                }
            };
            while let Some(atom) = found.next().filter(|_| passed.len() <= MAX_PASSED) {
                passed.insert(atom.key);
            }
            if depth == Depth::Values && text.len() <= SHORT && passed.len() <= MAX_PASSED {
                let parts = addressees(text).into_iter().chain([text]);
                passed
                    .extend(parts.map(|part| Normal::of(part).key).chain(units(text).map(amount)));
            }
        });
    }
    if passed.len() > MAX_PASSED {
        return vec![flag(FLOODED)];
    }
    passed.iter().map(|value| flag(memory.echo_key(value))).collect()
}
