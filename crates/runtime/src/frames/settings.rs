//! The policy's keys `firewall` and `redaction`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use writgate_core::{Framing, Mode, PolicyEngine};
use writgate_firewall::{Budget, Checksum, ContextFirewall, Detector, Treatment};
use writgate_policy_engine::yaml::{Shape, Tree};
use writgate_policy_engine::{Diagnostics, Policy};

/// About what a token of a language model takes.
const CHARACTERS_A_TOKEN: u64 = 4;
const MAX_HANDLES: usize = 10_000;
const MAX_DETECTORS: usize = 256;
/// The keys of `firewall` that speak of a run, and so of no one capability.
const OF_THE_RUN: [&str; 3] = ["context", "handles", "capabilities"];

/// `firewall`, or what it says of one capability.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    mode: Option<Mode>,
    #[serde(alias = "maxChars")]
    max_characters: Option<NonZeroUsize>,
    #[serde(alias = "maxItems")]
    max_rows: Option<usize>,
    max_fields: Option<NonZeroUsize>,
    max_depth: Option<NonZeroUsize>,
    #[serde(alias = "pii")]
    personal: Option<bool>,
    allowed_fields: Option<Vec<String>>,
    #[serde(default)]
    except: Vec<String>,
    context: Option<Context>,
    handles: Option<Handles>,
    #[serde(rename = "capabilities")]
    _capabilities: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Context {
    tokens: Option<NonZeroU64>,
    characters: Option<NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Handles {
    ttl_seconds: Option<NonZeroU64>,
    per_run: Option<usize>,
    megabytes: Option<NonZeroUsize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Redaction {
    #[serde(alias = "pii")]
    personal: Option<bool>,
    #[serde(default)]
    except: Vec<String>,
    #[serde(rename = "detectors")]
    _detectors: Option<IgnoredAny>,
    #[serde(rename = "fields")]
    _fields: Option<Vec<String>>,
    #[serde(rename = "notSecrets")]
    _not_secrets: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct WrittenDetector {
    #[serde(alias = "id")]
    name: String,
    #[serde(alias = "regex")]
    pattern: String,
    #[serde(default)]
    triggers: Vec<String>,
    checksum: Option<WrittenChecksum>,
    #[serde(default)]
    personal: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum WrittenChecksum {
    Luhn,
    Mod97,
}

pub(super) fn read(policy: &Policy) -> Result<ContextFirewall, Diagnostics> {
    let (mut firewall, mut framing) = (ContextFirewall::new(), Framing::default());
    let mut excepted = Vec::new();
    for section in policy.section("redaction") {
        let Redaction { personal, except, .. } = section.deserialize()?;
        let mut treatment = Treatment::default();
        (treatment.personal, treatment.except) = (personal, except);
        firewall = detectors(firewall.with_treatment("*", treatment), section)?;
        excepted.extend(items(section, "except"));
    }
    let mut specific = Vec::new();
    for section in policy.section("firewall") {
        let written: Written = section.deserialize()?;
        written.set(&mut framing, section)?;
        firewall = firewall.with_treatment("*", written.treatment());
        excepted.extend(items(section, "except"));
        specific.extend(
            section.get("capabilities").map(|all| each(&all)).transpose()?.into_iter().flatten(),
        );
    }
    // What any file says of a capability outranks what any file says of them all.
    for (name, tree) in specific {
        firewall = firewall.with_treatment(&name, tree.deserialize::<Written>()?.treatment());
        excepted.extend(items(&tree, "except"));
    }
    // The file driver masks before it cuts, searches or edits, and so must know of a class too.
    let mut classes = policy.provisions().classes.iter();
    if classes.any(|(id, class)| {
        id.as_str() == "file.read" && ["pii", "pci"].iter().any(|w| class.sensitivity.contains(*w))
    }) {
        let mut treatment = Treatment::default();
        treatment.personal = Some(true);
        firewall = firewall.with_treatment("file.read", treatment);
    }
    for item in excepted {
        let (name, known) = (item.deserialize::<String>()?, firewall.detectors());
        if !known.contains(name.as_str()) {
            let help = format!("the detectors are: {}", Vec::from_iter(known).join(", "));
            return Err(item.mistake("there is no such detector", Some(help)));
        }
    }
    Ok(firewall.with_framing(framing))
}

impl Written {
    fn set(&self, framing: &mut Framing, section: &Tree) -> Result<(), Diagnostics> {
        let at = |key: &str| section.get(key).unwrap_or_else(|| section.clone());
        framing.context = match &self.context {
            None => framing.context,
            Some(Context { tokens: Some(tokens), characters: None }) => {
                Some(tokens.get().saturating_mul(CHARACTERS_A_TOKEN))
            }
            Some(Context { tokens: None, characters: Some(characters) }) => Some(characters.get()),
            Some(_) => {
                let help = "write it as in `context: {tokens: 100000}`".into();
                return Err(at("context").mistake("give `tokens` or `characters`", Some(help)));
            }
        };
        let Some(Handles { ttl_seconds, per_run, megabytes }) = self.handles else { return Ok(()) };
        if per_run.is_some_and(|count| count > MAX_HANDLES) {
            return Err(at("handles").mistake(format!("`perRun` is at most {MAX_HANDLES}"), None));
        }
        let life = ttl_seconds.map(|seconds| Duration::from_secs(seconds.get()));
        framing.handle_life = life.unwrap_or(framing.handle_life);
        framing.handles = per_run.unwrap_or(framing.handles);
        framing.handle_bytes =
            megabytes.map_or(framing.handle_bytes, |n| n.get().saturating_mul(1 << 20));
        Ok(())
    }

    fn treatment(self) -> Treatment {
        let mut budget = Budget::default();
        budget = self.max_characters.map_or(budget, |most| budget.with_characters(most.get()));
        budget = self.max_rows.map_or(budget, |most| budget.with_items(most));
        budget = self.max_fields.map_or(budget, |most| budget.with_fields(most.get()));
        budget = self.max_depth.map_or(budget, |most| budget.with_depth(most.get()));
        let mut treatment = Treatment::default();
        (treatment.mode, treatment.budget, treatment.personal) = (self.mode, budget, self.personal);
        (treatment.allowed_fields, treatment.except) = (self.allowed_fields, self.except);
        treatment
    }
}

/// The entries of `capabilities`.
fn each(all: &Tree) -> Result<Vec<(String, Tree)>, Diagnostics> {
    if all.shape() != Shape::Map {
        let help = "write it as in `capabilities: {database.query: {maxRows: 100}}`".into();
        return Err(all.mistake("`capabilities` maps names or globs to settings", Some(help)));
    }
    let entry = |(name, tree): (&str, Tree)| match OF_THE_RUN.iter().find_map(|key| tree.get(key)) {
        Some(misplaced) => Err(misplaced.mistake(
            "this key speaks of a whole run",
            Some("move it up, to stand directly under `firewall`".into()),
        )),
        None if name.contains(['?', '[', '{']) => {
            Err(tree.mistake("the only wildcard in a capability's name here is `*`", None))
        }
        None => Ok((name.to_owned(), tree)),
    };
    all.keys().filter_map(|name| Some((name, all.get(name)?))).map(entry).collect()
}

pub(super) fn detectors(
    mut firewall: ContextFirewall,
    section: &Tree,
) -> Result<ContextFirewall, Diagnostics> {
    let refused = |item: &Tree, why: writgate_firewall::Error| item.mistake(why.to_string(), None);
    for key in ["detectors", "fields", "notSecrets"] {
        if let Some(extra) = items(section, key).get(MAX_DETECTORS) {
            return Err(extra.mistake(format!("`{key}` lists at most {MAX_DETECTORS}"), None));
        }
    }
    for item in items(section, "detectors") {
        firewall = firewall
            .with_detector(detector(item.deserialize()?).map_err(|why| refused(&item, why))?);
    }
    for item in items(section, "fields") {
        let name: String = item.deserialize()?;
        firewall = firewall.with_secret_field(&name).map_err(|why| refused(&item, why))?;
    }
    for item in items(section, "notSecrets") {
        let pattern: String = item.deserialize()?;
        firewall = firewall.with_not_secret(&pattern).map_err(|why| refused(&item, why))?;
    }
    Ok(firewall)
}

fn detector(written: WrittenDetector) -> Result<Detector, writgate_firewall::Error> {
    let WrittenDetector { name, pattern, triggers, checksum, personal } = written;
    let name = name.to_ascii_lowercase().replace(['_', ' '], "-");
    let detector = match triggers.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        [] => Detector::anywhere(&name, &pattern),
        triggers => Detector::new(&name, triggers, &pattern),
    }?;
    let detector = match checksum {
        Some(WrittenChecksum::Luhn) => detector.with_checksum(Checksum::Luhn),
        Some(WrittenChecksum::Mod97) => detector.with_checksum(Checksum::Mod97),
        None => detector,
    };
    Ok(if personal { detector.personal() } else { detector })
}

fn items(section: &Tree, key: &str) -> Vec<Tree> {
    section.get(key).map(|list| list.items().collect()).unwrap_or_default()
}
