use writgate_policy_engine::Diagnostic;

use crate::run::{load_with, policy};

/// The text that a diagnostic points at, and all that it says.
fn shown(diagnostic: &Diagnostic) -> String {
    let at = diagnostic.text().get(diagnostic.span()).unwrap();
    format!("<{at}> {}; {}", diagnostic.message(), diagnostic.help().unwrap_or(""))
}

#[track_caller]
fn check(cases: &str, wrap: impl Fn(&str) -> String) {
    let mut wrong = Vec::new();
    for (text, expected) in cases.lines().filter_map(|line| line.trim().split_once(" => ")) {
        let found = load_with(&wrap(&text.replace('¶', "\n")), &[]).err();
        let found: Vec<_> = found.iter().flat_map(|all| all.iter().map(shown)).collect();
        if !matches!(found.as_slice(), [one] if expected.split(" … ").all(|part| one.contains(part)))
        {
            wrong.push(format!("{text}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_matchers_mistakes_are_located_with_the_fix() {
    check(
        r#"
        {tool_class: file} => <tool_class> unknown key … did you mean `toolClass`?
        {toolClass: flie} => <flie> unknown class `flie`; did you mean `file`?
        {toolClass: file, action: reed} => <reed> unknown action `reed`; did you mean `read`?
        {action: reed} => <reed> unknown action
        {capability: file.reed} => <file.reed> unknown action
        {toolClass: file, action: post} => <post> this can never match
        {toolClass: []} => can never match, because `toolClass` lists nothing
        {toolClass: http, path: ./a} => can never match … touches nothing of the kind
        {toolClass: http, capability: "mcp.*"} => can never match … all the classes
        {secret: true, anyOf: [{secret: false}]} => can never match … its opposite
        {toolClass: http, parameters: {ulr: x}} => <ulr> unknown parameter … `url`
        {parameters: {a: {in: [x], notIn: [x]}}} => can never match
        {parameters: {a: {in: []}}} => can never match
        {parameters: {a: {patern: x}}} => <patern> … `pattern`
        {parameters: {a: {pattern: "\d"}}} => backslash … use single quotes
        {action: "*"} => expected an action … remove the key
        {effect: sned} => <sned> unknown effect `sned`; did you mean `send`?
        {taintSources: [wbe]} => did you mean `web`?
        {path: [*.md]} => read as an alias … quote this
        {path: “./a”} => curly quotes
        {path: '.\private'} => separate folders with `/`
        {path: $HOME/a} => variables are not expanded
        {path: "./[a"} => is not a valid path; bad glob
        {host: "https://a.example"} => a host has no scheme
        {secret: maybe} => <maybe> expected true or false
        {verdict: deny} => <verdict> … belongs directly in a step
        ¶      action: get, post => read as one value; write a list in brackets
        ~ => expected a matcher, found nothing
        "#,
        |matcher| format!("rules:\n  - id: é\n    decision: deny\n    match: {matcher}\n"),
    );
}

#[test]
fn a_files_mistakes_are_located_with_the_fix() {
    check(
        "
        # nothing => the file is empty
        - a => expected a policy, found a list
        name: a¶name: b => <name> duplicate key `name`; it is also on line 1
        name: a¶---¶name: b => a second YAML document
        name: !private a => read as a YAML tag; quote this
        rules:¶\t- id: a => tab … indent with spaces
        ```yaml¶name: a¶``` => <```yaml> a Markdown fence is not YAML
        name:\u{A0}a¶rules: [] => looks like a space … type a plain one
        secretPaths:¶  - **/*.key => read as an alias … quote this
        secretPaths: * => read as an alias … quote this
        Rules: [] => <Rules> … did you mean `rules`?
        extends: saef => <saef> cannot read `saef` … the preset `safe`?
        extends: [safe, strict] => expected one parent
        rules: {id: a, match: {}, decison: deny} => <decison> … `decision`
        rules: {id: a, match: {}} => the key `decision` is missing
        rules: {id: a, match: {}, decision: alow} => did you mean `allow`?
        rules: {id: a, match: {}, decision: deny, priority: 1000} => <1000> … from 0 to 999
        rules: [&r {id: a, match: {}, decision: deny}, {<<: *r, id: a}] => duplicate rule id `a`
        entitlements: => <entitlements> expected a list, found nothing
        entitlements: {toolClass: http, constraints: {allowedHosts: }} => <allowedHosts> expected a list
        entitlements: {toolClass: http, constraints: {allowedPaths: a}} => move it to the file entitlement
        entitlements: {toolClass: http, actions: [gte]} => did you mean `get`?
        sequences: {tainted_databse_write: off} => did you mean `tainted_database_write`?
        sequences: {a: {steps: []}} => 1 to 16 steps
        sequences: {a: {steps: [{riskier: true}]}} => no call comes before it
        quarantine: {afterDenials: 0} => <0> … from 1 to
        trustedHosts: [a.test, '*'] => <'*'> this would trust the whole web; list each host by name
        trustedHosts: https://a.test => <https://a.test> … no scheme
        provenance: {mode: strcit} => did you mean `strict`?
        provenance: {mode: strict, words: {sned: ping}} => did you mean `send`?
        tools: {pay: {effect: pay, args: {sum: amount}}} => <amount> this amount has no destination
        tools: {get: {effect: read, args: {u: url}}} => <url> … `effect: fetch`
        tools: {a: {effect: send, args: {to: destinaton}}} => did you mean `destination`?
        tools: {a: read, tool.a: read} => tool.a is declared twice
        ",
        str::to_owned,
    );
}

#[test]
fn every_mistake_is_reported_in_order() {
    let text = "nmae: é\nrules:\n  - {id: é, match: {efect: read}, decision: dney}\ngrants: 3\n";
    assert_eq!(
        load_with(text, &[]).unwrap_err().to_string(),
        "p.yaml:1:1: unknown key `nmae` in a policy; did you mean `name`?
p.yaml:3:21: unknown key `efect` in a matcher; did you mean `effect`?
p.yaml:3:45: unknown decision `dney`; did you mean `deny`?
p.yaml:4:9: expected `grants`, found `3`; write a map with the keys: maxCalls, ttlSeconds"
    );
}

#[test]
fn what_may_be_meant_loads_with_a_warning() {
    for (text, expected) in [
        ("rules: {id: a, match: {toolClass: ticket}, decision: allow}", "<ticket> unknown class"),
        (
            "rules: {id: a, match: {capability: file.chmod}, decision: deny}",
            "unknown action `chmod`",
        ),
        (
            "tools: {rm: {effect: delete, args: {id: 'target:file'}}}",
            "issues an id of the kind `file`",
        ),
        ("entitlements: {toolClass: http, constraints: {allowedHosts: localhost}}", "127.0.0.1/32"),
        ("provenance: {self: a@example.org}", "provenance is still off"),
        ("rules: {id: a, match: {role: 'intern*'}, decision: deny}", "no wildcard"),
        ("rules: {id: a, match: {capability: mcp.github}, decision: deny}", "`mcp.github.*`"),
        ("rules: {id: a, match: {toolClass: mcp, action: mcp__a__b}, decision: deny}", "mcp.a.b"),
        ("rules: {id: a, match: {parameters: {a.b: [true]}}, decision: deny}", "a dot does not"),
    ] {
        let policy = policy(&format!("extends: safe\n{text}"));
        let found: Vec<_> = policy.warnings().iter().map(shown).collect();
        assert!(matches!(found.as_slice(), [one] if one.contains(expected)), "{found:?}");
    }
}
