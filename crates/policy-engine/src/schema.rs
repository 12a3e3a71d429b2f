//! The JSON Schema of a policy file. The loader has the last word: this is for editors.

mod provisions;
mod sections;

use serde_json::{Map, Value, json};
use writgate_core::{Effect, ProvenanceMode, Role, Seen, Source, Writer};

use crate::matcher::Class;
use crate::{Policy, Preset};

impl Policy {
    /// A JSON Schema (draft 7) of policy files, with a description of each key.
    pub fn schema() -> Value {
        let presets = Preset::names();
        let paths = |about| described(about, list(text()));
        let mut schema = keys(
            [
                ("name", described("For people and records", text())),
                ("version", described("The policy's own version", text())),
                ("description", described("What it is for", text())),
                (
                    "extends",
                    described("A preset, or a path from this file's folder", hinted(&presets)),
                ),
                ("entitlements", described("The most that may be granted", list(entitlement()))),
                ("rules", described("The first that matches decides; none denies", list(rule()))),
                (
                    "sequences",
                    described("Orders of calls that are attacks, by id", named(sequence())),
                ),
                (
                    "quarantine",
                    or_off("Different denied calls that quarantine a run", "afterDenials"),
                ),
                ("secretMemory", or_off("How long a read secret makes egress ask", "hours")),
                ("provenance", described("Tracing of arguments", provenance())),
                ("tools", described("What host and MCP tools do, by name", named(declaration()))),
                (
                    "declarableTools",
                    described("Tools that a child may declare despite hard rules", list(text())),
                ),
                ("untrustedPaths", paths("Files that an outsider may have written")),
                ("trustedHosts", described("Hosts whose answers are trusted", list(text()))),
                ("secretPaths", paths("Where secrets are kept")),
                ("notSecretPaths", paths("Exceptions to secretPaths")),
                (
                    "grants",
                    described(
                        "The most uses and longest life of a grant",
                        keys([("maxCalls", count()), ("ttlSeconds", count())]),
                    ),
                ),
                (
                    "approvals",
                    described("How long a question holds", keys([("ttlSeconds", count())])),
                ),
            ]
            .into_iter()
            .chain(provisions::all())
            .chain(sections::all()),
        );
        let more = [
            ("$schema", "http://json-schema.org/draft-07/schema#".into()),
            ("title", "Writgate policy".into()),
            ("definitions", json!({"matcher": matcher(false), "step": matcher(true)})),
        ];
        schema.as_object_mut().into_iter().for_each(|all| {
            all.extend(more.iter().map(|(key, value)| ((*key).to_owned(), Value::clone(value))));
        });
        schema
    }
}

fn entitlement() -> Value {
    let bound = |about| described(about, list(text()));
    let constraints = keys([
        ("allowedPaths", bound("Every file must lie in one of these")),
        ("deniedPaths", bound("No file may lie in any of these")),
        ("allowedHosts", bound("As in example.org, *.example.org:8443 or *")),
        ("allowedNetworks", bound("Non-public ranges that may be reached")),
        ("allowedCommands", bound("Programs and their first words, as in git status")),
        ("allowedDatabases", bound("The names of databases")),
        ("maxCallsPerMinute", described("Admitted calls of one run in sixty seconds", count())),
    ]);
    let actions = described("Absent is all, and [] is none", list(text()));
    let all = keys([("toolClass", classes()), ("actions", actions), ("constraints", constraints)]);
    required(&["toolClass"], all)
}

fn rule() -> Value {
    let priority = json!({"type": "integer", "minimum": 0, "maximum": 999, "default": 100});
    let all = keys([
        ("id", described("Unique; verdicts name it, and a child replaces the rule by it", text())),
        ("name", text()),
        ("description", text()),
        ("tags", list(text())),
        ("priority", described("The lowest is tried first", priority)),
        ("match", json!({"$ref": "#/definitions/matcher"})),
        ("decision", words(&["allow", "deny", "require-approval", "ask", "quarantine"])),
        ("hard", described("No earlier rule, child policy or observe mode gets past it", truth())),
        ("reason", described("Shown with a denial or a question", text())),
        (
            "approvalCovers",
            described("What an approval for the run covers", words(&["call", "rule"])),
        ),
    ]);
    required(&["id", "match", "decision"], all)
}

fn matcher(is_step: bool) -> Value {
    let itself = if is_step { "#/definitions/step" } else { "#/definitions/matcher" };
    let mut effects = spelt(Effect::ALL);
    effects.push("write".into());
    let test = keys([
        ("pattern", described("An unanchored JavaScript regular expression", text())),
        ("in", list(text())),
        ("notIn", list(text())),
    ]);
    let any = |about| described(about, list(text()));
    let flags = [
        ("secret", "The file holds secrets"),
        ("outsideRoot", "The file lies outside the workspace"),
        ("sandboxed", "The command runs in the sandbox"),
        ("networked", "The command may reach the network"),
        ("destructive", "The command may destroy what cannot be got back"),
        ("readOnly", "The command is known to only read"),
        ("opaque", "The command is not fully understood"),
        ("egress", "Some part of the call could leave the machine"),
        ("cleared", "Provenance has cleared every argument"),
        ("newUrl", "The URL stood in no prompt or result, and its host is not listed"),
    ];
    let of_steps = [
        ("verdict", list(words(&["allow", "deny", "ask", "require-approval"]))),
        ("riskier", described("The call is riskier than that of the step before", truth())),
    ];
    let all = [
        ("toolClass", classes()),
        ("action", any("The part of the capability after its first dot")),
        ("capability", any("Whole names or globs, as in mcp.github.*")),
        ("effect", described("What the call does", list(words(&effects)))),
        ("principalId", any("The caller's id")),
        ("role", any("One of the caller's roles")),
        ("taintSources", described("A label on the call or run", list(words(&spelt(Source::ALL))))),
        ("seen", described("What the run has taken in", list(words(&spelt(Seen::ALL))))),
        ("parameters", described("Tests of arguments", named(either([test, list(text())])))),
        ("path", any("A file that the call touches, whichever tool makes it")),
        ("host", any("A host that the call reaches, whichever tool makes it")),
        ("command", any("A program and its first words")),
        ("access", list(words(&["read", "write"]))),
        ("anyOf", described("One of these holds", list(json!({"$ref": itself})))),
    ];
    let flags = flags.map(|(key, about)| (key, described(about, truth())));
    keys(all.into_iter().chain(flags).chain(of_steps.into_iter().filter(|_| is_step)))
}

fn sequence() -> Value {
    let decisions = words(&["quarantine", "deny", "require-approval", "ask", "off"]);
    let decision = either([decisions, json!({"const": false})]);
    let whole = keys([
        ("steps", described("Matchers, in order", list(json!({"$ref": "#/definitions/step"})))),
        ("within", described("How many calls after the first step the last may come", count())),
        ("decision", decision.clone()),
        ("hard", described("No child policy or observe mode gets past it", truth())),
        ("reason", text()),
        ("description", text()),
    ]);
    either([whole, decision])
}

fn provenance() -> Value {
    let mode = either([words(&spelt(ProvenanceMode::ALL)), json!({"const": false})]);
    let whole = keys([
        ("mode", mode.clone()),
        ("appliesTo", words(&["all", "tools"])),
        ("self", described("Addresses that are always fit to be a destination", list(text()))),
        ("words", described("Further words that ask for an effect", named(list(text())))),
    ]);
    either([whole, mode])
}

fn declaration() -> Value {
    let effect = words(&spelt(Effect::ALL));
    let sources: Vec<Source> = Source::ALL.iter().copied().filter(|s| s.is_untrusted()).collect();
    let whole = keys([
        ("effect", effect.clone()),
        ("resource", described("A noun that narrows the effect", text())),
        ("args", described("What each argument chooses", named(words(Role::WORDS)))),
        ("result", described("Who can write each field", named(words(Writer::WORDS)))),
        ("secret", described("The result is confidential", truth())),
        ("source", described("The label of its untrusted fields", words(&spelt(&sources)))),
        ("description", text()),
    ]);
    either([required(&["effect"], whole), effect])
}

fn classes() -> Value {
    let known = Class::names();
    described("The part of the capability before its first dot", list(hinted(&known)))
}

/// A map with only these keys, and those that start with `x-`.
fn keys(all: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let properties: Map<String, Value> = all.into_iter().map(|(k, v)| (k.into(), v)).collect();
    json!({
        "type": "object",
        "properties": properties,
        "patternProperties": {"^x-": {}},
        "additionalProperties": false,
    })
}

/// A map whose keys the author chooses.
fn named(value: Value) -> Value {
    json!({"type": ["object", "null"], "additionalProperties": value})
}

/// A list, or one value that stands for a list.
fn list(item: Value) -> Value {
    either([json!({"type": ["array", "null"], "items": item}), item])
}

fn either<const N: usize>(forms: [Value; N]) -> Value {
    json!({"anyOf": forms.as_slice()})
}

/// The `enum` is what an editor offers, and the pattern lets any letter case pass.
fn words(all: &[impl AsRef<str>]) -> Value {
    let any_case = |word: &str| -> String {
        let (word, rest) = word.strip_suffix("KIND").map_or((word, ""), |start| (start, ".+"));
        let letter = |c: char| match c.is_ascii_alphabetic() {
            true => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
            false => c.into(),
        };
        word.chars().map(letter).collect::<String>() + rest
    };
    let all: Vec<&str> = all.iter().map(AsRef::as_ref).collect();
    let pattern = all.iter().map(|word| any_case(word)).collect::<Vec<_>>().join("|");
    either([json!({"enum": all}), json!({"type": "string", "pattern": format!("^({pattern})$")})])
}

/// Any text, with these on offer.
fn hinted(usual: &[&str]) -> Value {
    either([json!({"enum": usual}), json!({"type": "string"})])
}

fn spelt(all: &[impl ToString]) -> Vec<String> {
    all.iter().map(ToString::to_string).collect()
}

fn or_off(about: &str, key: &'static str) -> Value {
    described(about, either([keys([(key, either([count(), off()]))]), off()]))
}

fn off() -> Value {
    json!({"enum": ["off", false]})
}

/// The loader reads any scalar as text, as in `version: 1.0`.
fn text() -> Value {
    json!({"type": ["string", "number", "boolean"]})
}

fn truth() -> Value {
    either([json!({"type": "boolean"}), json!({"enum": ["yes", "no", "on", "off"]})])
}

fn whole() -> Value {
    json!({"type": "integer", "minimum": 0})
}

fn count() -> Value {
    json!({"type": "integer", "minimum": 1})
}

fn described(about: &str, schema: Value) -> Value {
    with(schema, "description", about.into())
}

fn required(names: &[&str], schema: Value) -> Value {
    with(schema, "required", names.into())
}

fn with(mut schema: Value, key: &str, value: Value) -> Value {
    schema.as_object_mut().map(|keys| keys.insert(key.into(), value));
    schema
}
