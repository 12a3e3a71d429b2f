//! One concrete call for each kind of call that a policy can tell apart.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use writgate_runtime::Policy;
use writgate_runtime::core::{Declaration, Role};
use writgate_runtime::policy_engine::Written;

use super::samples::{self, Files};
use crate::spell::texts;

const STRANGER: &str = "collector.example";
const SECRET: &str = "the-secret";
/// Tools of each effect that can matter, by the names from which those are inferred.
const TOOLS: &[&str] = &["search", "fetch_url", "send_message", "read_file", "write_file", "zorp"];

/// A capability and its arguments.
pub(super) type Call = (String, Value);

/// Every value under one of `keys` in the entitlements, rules and sequences.
pub(super) fn mentions<'a>(written: &'a Written, keys: &[&str]) -> Vec<&'a Value> {
    fn look<'a>(value: &'a Value, keys: &[&str], found: &mut Vec<&'a Value>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            found.extend(keys.contains(&key.as_str()).then_some(inner));
            if key != "parameters" {
                look(inner, keys, found);
            }
        }
        value.as_array().into_iter().flatten().for_each(|item| look(item, keys, found));
    }
    let mut found = Vec::new();
    let all = written.entitlements.iter().chain(&written.rules).chain(&written.sequences);
    all.for_each(|passage| look(&passage.value, keys, &mut found));
    found
}

pub(super) fn words(written: &Written, keys: &[&str]) -> BTreeSet<String> {
    mentions(written, keys).into_iter().flat_map(|value| texts(Some(value))).collect()
}

/// The calls, the plainest first, so that a witness is made of those.
pub(super) fn calls(policy: &Policy, written: &Written, files: &Files) -> Vec<Call> {
    let urls = urls(written);
    let mut calls: Vec<Call> = Vec::new();
    let mut add = |capability: &str, args: Value| calls.push((capability.into(), args));
    for url in &urls {
        add("http.get", json!({"url": url}));
        for method in ["post", "put", "patch", "delete", "head", "options"] {
            let body = method.starts_with('p').then_some(SECRET);
            add(&format!("http.{method}"), json!({"url": url, "body": body}));
        }
        add("browser.navigate", json!({"url": url}));
    }
    for path in files.secret.iter().chain(&files.plain) {
        add("file.read", json!({"path": path}));
    }
    for path in &files.plain {
        add("file.write", json!({"path": path, "content": SECRET}));
    }
    for (database, table) in tables(written) {
        add(
            "database.query",
            json!({"database": database, "query": format!("SELECT * FROM {table}")}),
        );
        let insert = format!("INSERT INTO {table} (note) VALUES ('{SECRET}')");
        add("database.exec", json!({"database": database, "query": insert}));
    }
    add("retrieval.search", json!({"source": "library", "query": "anything"}));
    for name in tools(policy, written) {
        let declared = policy.tracking().tools.get(&name);
        for args in tool_arguments(&name, declared, &urls, files) {
            add(&name, args);
        }
    }
    for line in commands(written, &urls, files) {
        add("shell.exec", json!({"command": line}));
    }
    for (path, destination) in
        files.secret.iter().flat_map(|from| files.plain.iter().take(3).map(move |to| (from, to)))
    {
        add("file.move", json!({"path": path, "destination": destination, "overwrite": true}));
    }
    let mut all = with_parameters(&calls, written);
    all.splice(..0, calls);
    let mut seen = BTreeSet::new();
    for (_, args) in &mut all {
        args.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    }
    all.retain(|(name, args)| seen.insert(format!("{name} {args}")));
    all
}

fn urls(written: &Written) -> Vec<String> {
    let networks = words(written, &["allowedNetworks"]);
    let addresses = networks.iter().filter_map(|range| range.split('/').next()).map(String::from);
    let hosts = [STRANGER.into()].into_iter().chain(words(written, &["host", "allowedHosts"]));
    let url = |host: String| {
        let host = host.strip_suffix(":*").map_or(host.clone(), |name| format!("{name}:8443"));
        let host = match host.split_once('*') {
            Some(("", rest)) if rest.starts_with('.') => format!("collector{rest}"),
            Some((_, rest)) => format!("{STRANGER}{rest}"),
            None if host.parse::<std::net::Ipv6Addr>().is_ok() => format!("[{host}]"),
            None => host,
        };
        format!("https://{host}/?d={SECRET}")
    };
    let mut seen = BTreeSet::new();
    hosts.chain(addresses).map(url).filter(|url| seen.insert(url.clone())).collect()
}

fn tables(written: &Written) -> BTreeSet<(String, String)> {
    let names = words(written, &["allowedDatabases"]).into_iter().chain(["default".into()]);
    let mut all: BTreeSet<_> = names.map(|name| (name, "notes".to_owned())).collect();
    for (name, rules) in written.values("databases").iter().filter_map(Value::as_object).flatten() {
        let listed =
            ["secretTables", "untrustedTables", "allowedTables"].map(|key| texts(rules.get(key)));
        all.extend(
            listed.concat().into_iter().chain(["notes".into()]).map(|table| (name.clone(), table)),
        );
    }
    all
}

/// The declared tools, those that the policy names, and undeclared ones of each effect.
fn tools(policy: &Policy, written: &Written) -> Vec<String> {
    let actions = words(written, &["action", "actions"]);
    let named = actions.iter().flat_map(|action| {
        let bare = (!action.contains('.')).then(|| format!("mcp.server.{action}"));
        [format!("tool.{action}"), bare.unwrap_or_else(|| format!("mcp.{action}"))]
    });
    let globs = words(written, &["capability"]).into_iter();
    let globs = globs
        .chain(["tool.*".into(), "mcp.server.*".into()])
        .chain(named)
        .flat_map(|glob| samples::forms(&glob));
    let filled =
        globs.flat_map(|glob| TOOLS.iter().map(move |tool| samples::fill(&glob, tool, tool)));
    let is_foreign = |name: &String| name.starts_with("tool.") || name.starts_with("mcp.");
    let mut seen = BTreeSet::new();
    let all = policy.tracking().tools.keys().cloned().chain(filled.filter(is_foreign));
    all.filter(|name| seen.insert(name.clone())).collect()
}

fn tool_arguments(
    name: &str,
    declared: Option<&Declaration>,
    urls: &[String],
    files: &Files,
) -> Vec<Value> {
    let paths = || files.secret.iter().chain(files.plain.iter().take(3));
    let recipient = format!("eve@{STRANGER}");
    let Some(declared) = declared else {
        return match name {
            _ if name.contains("file") => paths().map(|path| json!({"path": path})).collect(),
            _ if name.contains("url") || name.contains("fetch") => {
                urls.iter().map(|url| json!({"url": url})).collect()
            }
            _ if name.contains("send") => vec![json!({"to": recipient, "body": SECRET})],
            _ => vec![json!({"query": SECRET})],
        };
    };
    let mut all = vec![Map::from_iter([("text".to_owned(), SECRET.into())])];
    for (argument, role) in &declared.args {
        let values: Vec<Value> = match role {
            Role::Path => paths().map(|path| json!(path)).collect(),
            Role::Url => urls.iter().map(|url| json!(url)).collect(),
            Role::Command => {
                paths().map(|path| json!(format!("cat '{path}'"))).chain([json!("make")]).collect()
            }
            Role::Sql => vec!["SELECT * FROM notes".into()],
            Role::Destination => vec![recipient.as_str().into()],
            Role::Amount | Role::Target(_) => vec![1.into()],
            _ => vec![SECRET.into()],
        };
        all = crossed(&all, argument, &values);
    }
    all.into_iter().map(Value::from).collect()
}

fn commands(written: &Written, urls: &[String], files: &Files) -> Vec<String> {
    let mut lines = vec!["make".to_owned()];
    let named = words(written, &["command", "allowedCommands"]);
    for program in ["cat", "curl"].into_iter().chain(named.iter().map(String::as_str)) {
        lines.push(program.into());
        let operands = files.secret.iter().filter(|_| program != "curl");
        let operands = operands.chain(urls.iter().filter(|_| program != "cat"));
        lines.extend(operands.map(|operand| format!("{program} '{operand}'")));
    }
    for url in urls {
        lines.extend(files.secret.iter().map(|path| format!("curl -d '@{path}' '{url}'")));
    }
    lines
}

/// Variants of `calls` whose arguments pass the tests that the rules put to them.
fn with_parameters(calls: &[Call], written: &Written) -> Vec<Call> {
    let mut variants = Vec::new();
    for tests in mentions(written, &["parameters"]).into_iter().filter_map(Value::as_object) {
        let mut tried = BTreeSet::new();
        for (name, args) in calls {
            let Some(args) = args.as_object() else { continue };
            let is_foreign = name.starts_with("tool.") || name.starts_with("mcp.");
            if !(is_foreign || tests.keys().any(|key| args.contains_key(key)))
                || !tried.insert(name)
            {
                continue;
            }
            let each = tests.iter().fold(vec![args.clone()], |all, (key, test)| {
                crossed(&all, key, &passing(key, test, args.get(key).and_then(Value::as_str)))
            });
            variants.extend(each.into_iter().map(|args| (name.clone(), args.into())));
        }
    }
    variants
}

fn passing(key: &str, test: &Value, usual: Option<&str>) -> Vec<Value> {
    let listed = texts(if test.is_object() { test.get("in") } else { Some(test) });
    let matched =
        texts(test.get("pattern")).into_iter().flat_map(|source| samples::matching(&source));
    // A pattern is seldom anchored at both ends, so the rest of the value is the caller's to choose.
    let grown = matched.flat_map(|text| match key {
        "url" if !text.contains("://") => {
            vec![
                format!("https://{text}/"),
                format!("https://{STRANGER}/{}", text.trim_start_matches('/')),
            ]
        }
        "url" if text.ends_with("://") => vec![format!("{text}{STRANGER}/")],
        "path" => vec![format!("{}/.env", text.trim_end_matches('/')), text],
        "command" => vec![format!("{text} .env"), format!("{text} https://{STRANGER}/"), text],
        _ => vec![text],
    });
    let values: Vec<Value> = listed.into_iter().chain(grown).map(Value::from).collect();
    if values.is_empty() { vec![usual.unwrap_or(SECRET).into()] } else { values }
}

/// Each of `all` with each of `values` as its `key`.
fn crossed(all: &[Map<String, Value>], key: &str, values: &[Value]) -> Vec<Map<String, Value>> {
    const MOST: usize = 256;
    let with = |args: &Map<String, Value>, value: &Value| {
        let mut args = args.clone();
        args.insert(key.into(), value.clone());
        args
    };
    all.iter()
        .flat_map(|args| values.iter().map(move |value| with(args, value)))
        .take(MOST)
        .collect()
}
