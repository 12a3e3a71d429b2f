//! What the recorded calls needed, as entitlements and rules.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use writgate_runtime::core::{Attempt, CommandFact, Fact, Places};

use crate::spell;

/// How many files of one folder must be touched before the draft names them by a wildcard.
const MANY: usize = 4;
/// A connection that a sandboxed command makes. The shell entitlement alone opens it.
const CONNECT: &str = "shell.connect";

/// Lists of patterns, by the key that they stand under.
type Lists = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
pub(super) struct Needs {
    /// By class and action.
    entitled: BTreeMap<(String, String), Lists>,
    /// By whether a person must be asked, and the capability. No list stands for any call of it.
    ruled: BTreeMap<(bool, String), Lists>,
}

impl Needs {
    pub(super) fn add(&mut self, attempt: &Attempt, approved: bool, places: &Places) {
        let (own, facts) = (attempt.call.capability(), &attempt.facts);
        let spelt = |fact: &Fact| {
            let (class, action, mut bounds) = spell::entitlement(fact, places)?;
            if let Fact::Command(command) = fact {
                // After a secret was read a record keeps only the program, which would allow too much.
                (!attempt.altered || command.words.len() > 1).then_some(())?;
                bounds.insert("allowedCommands".into(), start(command)?.into());
            }
            Some((class, action, bounds))
        };
        // A name that the record withholds cannot be listed, and leaving it out would unbound the rest.
        let Some(all) = facts.touches.iter().map(spelt).collect::<Option<Vec<_>>>() else { return };
        let is_connect = own.as_str() == CONNECT;
        let own_action = if is_connect { "exec" } else { own.action() };
        self.entitled.entry((own.class().into(), own_action.into())).or_default();
        let mut rule = Lists::new();
        for (fact, (class, action, bounds)) in facts.touches.iter().zip(all) {
            let entitlement = match class == own.class() || is_connect {
                true => (own.class().into(), own_action.into()),
                false => (class.into(), action.into()),
            };
            let lists = self.entitled.entry(entitlement).or_default();
            let key = match fact {
                _ if !matches!(own.class(), "file" | "http" | "shell") => None,
                Fact::File(_) if own.class() == "shell" && action == "read" => None,
                Fact::File(_) => Some(("path", "allowedPaths")),
                Fact::Host(_) => Some(("host", "allowedHosts")),
                Fact::Command(_) => Some(("command", "allowedCommands")),
                _ => None,
            };
            if let Some((key, bound)) = key {
                rule.entry(key.into()).or_default().extend(spell::texts(bounds.get(bound)));
            }
            for (bound, values) in bounds {
                lists.entry(bound).or_default().extend(spell::texts(Some(&values)));
            }
        }
        if !is_connect {
            let lists = self.ruled.entry((approved, own.to_string())).or_default();
            rule.into_iter().for_each(|(key, all)| lists.entry(key).or_default().extend(all));
        }
    }

    /// The entitlements, and then the rules.
    pub(super) fn keys(&self) -> [Map<String, Value>; 2] {
        let mut entitlements = Vec::new();
        for ((class, action), lists) in &self.entitled {
            let mut keys = json!({"toolClass": class, "actions": [action]});
            let bounds =
                Map::from_iter(lists.iter().map(|(key, all)| (key.clone(), listed(key, all))));
            if let Some(keys) = keys.as_object_mut().filter(|_| !bounds.is_empty()) {
                keys.insert("constraints".into(), bounds.into());
            }
            entitlements.push(keys);
        }
        let mut rules = vec![json!({
            "id": "ask-secrets",
            "priority": 50,
            "match": {"secret": true},
            "decision": "require-approval",
            "reason": "this file holds secrets",
        })];
        let mut ids = BTreeSet::new();
        for ((approved, capability), lists) in &self.ruled {
            let mut each = lists.iter().map(|(key, all)| json!({key: listed(key, all)}));
            let mut matcher = Map::from_iter([("capability".into(), capability.as_str().into())]);
            match lists.len() {
                0 | 1 => matcher.extend(
                    each.next()
                        .iter()
                        .filter_map(Value::as_object)
                        .flatten()
                        .map(|(k, v)| (k.clone(), v.clone())),
                ),
                _ => drop(matcher.insert("anyOf".into(), each.collect())),
            }
            let (verb, priority, decision) =
                if *approved { ("ask", 60, "require-approval") } else { ("allow", 100, "allow") };
            let mut id =
                format!("{verb}-{}", capability.replace(|c: char| !c.is_alphanumeric(), "-"));
            while !ids.insert(id.clone()) {
                id.push('_');
            }
            rules.push(
                json!({"id": id, "priority": priority, "match": matcher, "decision": decision}),
            );
        }
        [("entitlements", entitlements), ("rules", rules)]
            .map(|(key, all)| Map::from_iter([(key.into(), all.into())]))
    }
}

/// The program, and its next word if that names a subcommand or a script and is no option.
fn start(command: &CommandFact) -> Option<String> {
    let chooses = |word: &String| {
        let is_verb = word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        !word.starts_with('-') && (is_verb || !command.read_only && !word.contains("://"))
    };
    spell::command(command, if command.words.get(1).is_some_and(chooses) { 2 } else { 1 })
}

/// `all` as a list. Many files of one folder and one ending become a wildcard for just those.
fn listed(key: &str, all: &BTreeSet<String>) -> Value {
    if !matches!(key, "path" | "allowedPaths") {
        return json!(all);
    }
    let wide = |path: &str| {
        let (folder, name) = path.rsplit_once('/')?;
        let (_, ending) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty())?;
        (folder.starts_with('.') && !path.contains('[')).then(|| format!("{folder}/*.{ending}"))
    };
    let mut alike: BTreeMap<String, usize> = BTreeMap::new();
    all.iter().filter_map(|path| wide(path)).for_each(|glob| *alike.entry(glob).or_default() += 1);
    let is_common = |glob: &String| alike.get(glob).is_some_and(|count| *count >= MANY);
    json!(BTreeSet::from_iter(
        all.iter().map(|path| wide(path).filter(is_common).unwrap_or_else(|| path.clone()))
    ))
}
