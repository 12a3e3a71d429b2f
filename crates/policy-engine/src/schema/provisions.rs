//! The keys of the stages outside the policy's engine.

use serde_json::{Value, json};
use writgate_core::Safety;
use writgate_core::internal::Variant;

use super::{
    count, described, either, keys, list, named, off, required, spelt, text, truth, whole, words,
};

pub(super) fn all() -> [(&'static str, Value); 7] {
    let mode = words(&["enforce", "observe"]);
    [
        ("capabilities", described("The class of each capability, by name", named(class()))),
        ("requirements", described("What each class asks of a caller", requirements())),
        ("budgets", described("What one run may use", budgets())),
        ("variant", described("What a request must say about itself", words(&spelt(Variant::ALL)))),
        ("checks", described("Programs of your own that have a say", list(check()))),
        ("sharedStores", described("What principals share", either([sharing(), off()]))),
        ("mode", described("Observe enforces only hard rules, and records the rest", mode)),
    ]
}

fn class() -> Value {
    keys([
        ("safety", words(&spelt(Safety::ALL))),
        ("sensitivity", described("As in pii, pci or secrets", list(text()))),
        ("allowedFields", described("The only fields of a result that are shown", list(text()))),
        ("description", text()),
        ("tags", list(text())),
        (
            "schema",
            described("A JSON Schema of its arguments", json!({"type": ["object", "boolean"]})),
        ),
    ])
}

fn requirements() -> Value {
    let one = keys([
        ("roles", described("The caller needs one of these", list(text()))),
        ("attributes", described("The caller needs all of these", list(text()))),
        ("justification", described("The fewest characters of a justification", whole())),
        ("callsPerMinute", either([count(), off()])),
        ("maxRows", either([count(), off()])),
        ("onlyWrites", truth()),
    ]);
    json!({
        "type": "object",
        "properties": {"appliesTo": words(&["classified", "all"]), "serviceFactor": count()},
        "additionalProperties": either([one, off(), json!({"type": "null"})]),
    })
}

fn budgets() -> Value {
    let calls = || [("calls", whole()), ("callsPerMinute", whole())];
    let rest = [
        ("seconds", amount()),
        ("tokens", whole()),
        ("cost", amount()),
        ("capabilities", named(either([keys(calls()), whole()]))),
    ];
    keys(calls().into_iter().chain(rest))
}

fn check() -> Value {
    let all = keys([
        ("id", text()),
        ("description", text()),
        ("match", json!({"$ref": "#/definitions/matcher"})),
        ("command", described("The program, then its arguments", list(text()))),
        ("reads", described("What else it may read", list(text()))),
        ("timeoutSeconds", amount()),
    ]);
    required(&["id", "match", "command"], all)
}

fn sharing() -> Value {
    let lists = ["paths", "databases", "tables", "expectedHosts"].map(|key| (key, list(text())));
    let rest =
        [("markSeconds", count()), ("windowSeconds", count()), ("quarantineOnAlert", truth())];
    keys(lists.into_iter().chain(rest))
}

fn amount() -> Value {
    json!({"type": "number", "minimum": 0})
}
