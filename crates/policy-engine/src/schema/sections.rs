//! The keys that drivers and adapters read for themselves.

use serde_json::Value;

use super::{count, described, either, keys, list, named, required, text, truth, whole, words};

pub(super) fn all() -> Vec<(&'static str, Value)> {
    vec![
        ("http", described("Settings of the HTTP driver", http())),
        ("credentials", described("Secrets that are added to requests", named(credential()))),
        ("shell", described("Settings of commands", shell())),
        ("databases", described("Rules for each database, by name", named(database()))),
        ("retrieval", described("The folder of each source, by name", named(text()))),
        ("memory", described("Settings of memory", memory())),
        ("firewall", described("Bounds on what the model is shown", firewall())),
        ("redaction", described("What is masked", redaction())),
        ("sinks", described("Where copies of records go", list(sink()))),
    ]
}

fn secret() -> Value {
    described("Where the secret is kept", keys([("env", text()), ("file", text())]))
}

fn http() -> Value {
    let proxy = keys([
        ("url", text()),
        ("user", text()),
        ("password", secret()),
        ("bypass", list(text())),
        ("dangerousResolveNames", described("Gives up the address check for names", truth())),
    ]);
    keys([
        ("timeoutSeconds", count()),
        ("maxResponseBytes", count()),
        ("rootCertificates", described("PEM files, trusted beside the system's", list(text()))),
        ("proxy", required(&["url"], proxy)),
    ])
}

fn credential() -> Value {
    let all = keys([
        ("host", text()),
        ("secret", secret()),
        ("methods", list(text())),
        ("pathPrefix", text()),
        ("header", text()),
        ("prefix", text()),
        ("basic", keys([("user", text())])),
        ("query", text()),
    ]);
    required(&["host", "secret"], all)
}

fn shell() -> Value {
    keys([
        ("env", described("Variables to pass on", list(text()))),
        ("timeoutSeconds", count()),
        ("maxOutputBytes", count()),
    ])
}

fn database() -> Value {
    let lists =
        ["allowedTables", "deniedTables", "deniedColumns", "secretTables", "untrustedTables"];
    let rest = [
        ("readOnly", truth()),
        ("maxRows", count()),
        ("timeoutSeconds", count()),
        ("role", text()),
    ];
    keys(lists.map(|key| (key, list(text()))).into_iter().chain(rest))
}

fn memory() -> Value {
    let access = keys([
        ("prefixes", list(text())),
        ("operations", list(words(&["read", "write", "delete", "list"]))),
        ("roles", list(text())),
        ("principals", list(text())),
    ]);
    let sizes = ["defaultTtlSeconds", "maxTtlSeconds", "maxEntries", "maxBytes"];
    keys([("access", list(access))].into_iter().chain(sizes.map(|key| (key, count()))))
}

fn firewall() -> Value {
    let treatment = || {
        let sizes =
            ["maxCharacters", "maxChars", "maxFields", "maxDepth"].map(|key| (key, count()));
        let rows = ["maxRows", "maxItems"].map(|key| (key, whole()));
        let modes = words(&["content", "summary", "table", "handle_only", "raw"]);
        let shape = [
            ("mode", described("For a call that names none", modes)),
            ("allowedFields", described("The only fields that are shown", list(text()))),
        ];
        shape.into_iter().chain(sizes).chain(rows).chain(masking())
    };
    let handles = keys([("ttlSeconds", count()), ("perRun", whole()), ("megabytes", count())]);
    let context = keys([("tokens", count()), ("characters", count())]);
    keys(treatment().chain([
        ("context", described("How much one run may be shown in all", context)),
        ("handles", described("How long and how many whole results are kept", handles)),
        ("capabilities", described("Settings by name, group or glob", named(keys(treatment())))),
    ]))
}

fn masking() -> [(&'static str, Value); 3] {
    [
        ("personal", described("Also mask personal and payment data", truth())),
        ("pii", described("Another name for personal", truth())),
        ("except", described("Detectors that are left off", list(text()))),
    ]
}

fn redaction() -> Value {
    let texts = ["name", "id", "pattern", "regex"].map(|key| (key, text()));
    let rest = [
        ("triggers", list(text())),
        ("checksum", words(&["luhn", "mod97"])),
        ("personal", truth()),
    ];
    keys(masking().into_iter().chain([
        ("detectors", described("Patterns of your own", list(keys(texts.into_iter().chain(rest))))),
        ("fields", described("Further names of secrets", list(text()))),
        ("notSecrets", described("Patterns of what is left alone", list(text()))),
    ]))
}

fn sink() -> Value {
    let kind = || words(&["jsonl", "file", "otlp", "otel", "opentelemetry"]);
    let texts = ["path", "file", "endpoint", "url", "service"].map(|key| (key, text()));
    let headers = named(either([text(), keys([("env", text())])]));
    let rest = [("type", kind()), ("kind", kind()), ("headers", headers), ("redact", truth())];
    keys(rest.into_iter().chain(texts))
}
