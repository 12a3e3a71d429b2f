//! The keys that drivers and adapters read for themselves.

use serde_json::{Value, json};

use super::{count, described, keys, list, named, required, text, truth, words};

pub(super) fn all() -> Vec<(&'static str, Value)> {
    let open = || json!({"type": ["object", "array", "null"]});
    vec![
        ("http", described("Settings of the HTTP driver", http())),
        ("credentials", described("Secrets that are added to requests", named(credential()))),
        ("shell", described("Settings of commands", shell())),
        ("databases", described("Rules for each database, by name", named(database()))),
        ("retrieval", described("The folder of each source, by name", named(text()))),
        ("memory", described("Settings of memory", memory())),
        ("firewall", described("Bounds on what the model is shown", open())),
        ("redaction", described("What is masked", open())),
        ("sinks", described("Where copies of records go", open())),
        ("mcp", described("Settings of the MCP proxy", open())),
        ("hooks", described("Settings of coding agents' hooks", open())),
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
