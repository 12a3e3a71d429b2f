//! What the policy's key `capabilities` adds to the registry: words for a search, and schemas.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde_json::Value;
use writgate_core::{Capability, CapabilityId, Effect, PolicyEngine};
use writgate_policy_engine::yaml::Tree;
use writgate_policy_engine::{Diagnostics, Policy};

use super::offer::Offer;
use crate::Error;

/// Finds the mistakes that the policy's loader does not look for.
pub(crate) fn check(policy: &Policy) -> Result<(), Error> {
    for (id, tree) in each(policy) {
        let capability = Capability::new(id.as_str(), Effect::Unknown, "")?;
        describe(&mut Offer::new(capability, None)?, &tree)?;
    }
    Ok(())
}

pub(super) fn add(all: &mut BTreeMap<CapabilityId, Offer>, policy: &Policy) -> Result<(), Error> {
    for (id, tree) in each(policy) {
        let class = policy.provisions().classes.get(&id).cloned().unwrap_or_default();
        let offer = match all.entry(id) {
            Entry::Occupied(offered) => offered.into_mut(),
            Entry::Vacant(hosts) if hosts.key().is_foreign() => {
                let declared = policy.tracking().tools.get(hosts.key().as_str());
                let effect = declared.map_or(Effect::Unknown, |declared| declared.effect);
                let capability = Capability::new(hosts.key().as_str(), effect, "")?;
                hosts.insert(Offer::new(capability, None)?)
            }
            Entry::Vacant(_) => continue,
        };
        let shown = &mut offer.capability.class;
        shown.safety = shown.safety.max(class.safety);
        shown.sensitivity.extend(class.sensitivity);
        shown.allowed_fields = class.allowed_fields.or(shown.allowed_fields.take());
        describe(offer, &tree)?;
    }
    Ok(())
}

fn each(policy: &Policy) -> Vec<(CapabilityId, Tree)> {
    let entry = |section: &Tree, name: &str| {
        let whole = if name.contains('.') { name.into() } else { format!("tool.{name}") };
        Some((whole.parse().ok()?, section.get(name)?))
    };
    let sections = policy.section("capabilities");
    sections
        .flat_map(|section| section.keys().filter_map(move |name| entry(section, name)))
        .collect()
}

fn describe(offer: &mut Offer, tree: &Tree) -> Result<(), Diagnostics> {
    if let Some(description) = tree.get("description") {
        offer.capability.description = description.deserialize()?;
    }
    if let Some(tags) = tree.get("tags") {
        offer.capability.tags.extend(tags.deserialize::<Vec<String>>()?);
    }
    if let Some(schema) = tree.get("schema") {
        let invalid = |why| schema.mistake("this is not a valid JSON Schema", Some(why));
        offer.add_schema(schema.deserialize::<Value>()?).map_err(invalid)?;
    }
    Ok(())
}
