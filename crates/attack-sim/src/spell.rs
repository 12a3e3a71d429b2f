//! Facts as a policy spells them. An agent chose their text, so none may become a wildcard or YAML.

use serde_json::{Map, Value, json};
use writgate_runtime::core::internal::is_public;
use writgate_runtime::core::{
    Access, CommandFact, Fact, FileFact, HostFact, HostPattern, PathPattern, Places, Stance,
};

/// The pattern for `file` and what lies beneath it, unless no pattern can have its name.
pub(crate) fn path(file: &FileFact, places: &Places) -> Option<String> {
    let text = name(&literal(&file.path, places))?;
    PathPattern::parse(&text, places, Stance::Permit).ok()?.matches(file).then_some(text)
}

/// `text`, if a policy would read it back as it is.
fn name(text: &str) -> Option<String> {
    (!text.is_empty() && text.trim() == text && !text.contains(char::is_control))
        .then(|| text.into())
}

fn literal(name: &str, places: &Places) -> String {
    let beneath = |folder: &str| {
        let rest = name.strip_prefix(folder.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    };
    let in_home = || places.home().and_then(beneath).map(|rest| ("~", rest));
    let in_root = beneath(places.root()).map(|rest| (".", rest));
    let (start, rest) = in_root.or_else(in_home).unwrap_or(("", name));
    if !rest.contains(['*', '?', '[', '{']) {
        return format!("{start}{rest}");
    }

    let literal = |c: char| match c {
        '*' | '?' | '[' | '{' | '}' => format!("[{c}]"),
        _ => c.into(),
    };
    start.to_owned() + &rest.chars().map(literal).collect::<String>()
}

/// The pattern for just `host`, unless its name is none that a pattern can have.
pub(crate) fn host(host: &HostFact) -> Option<String> {
    let plain = host.address().is_some()
        || host.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let text = Fact::Host(host.clone()).to_string();
    (plain && HostPattern::parse(&text, Stance::Permit).is_ok()).then_some(text)
}

/// The pattern for the first `words` of `command`, as far as a pattern can hold them.
pub(crate) fn command(command: &CommandFact, words: usize) -> Option<String> {
    let plain = |word: &&String| {
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./+=:@,".contains(c))
    };
    let start: Vec<&str> =
        command.words.iter().take(words).take_while(plain).map(String::as_str).collect();
    (!start.is_empty()).then(|| start.join(" "))
}

/// The class, the action and the bounds of an entitlement to just `fact`.
pub(crate) fn entitlement(
    fact: &Fact,
    places: &Places,
) -> Option<(&'static str, &'static str, Map<String, Value>)> {
    let pick = |access, read, write| if access == Access::Read { read } else { write };
    let (class, action, key, value) = match fact {
        Fact::File(file) => {
            ("file", pick(file.access, "read", "write"), "allowedPaths", path(file, places)?)
        }
        Fact::Host(one) => ("http", pick(one.access, "get", "post"), "allowedHosts", host(one)?),
        Fact::Command(one) => ("shell", "exec", "allowedCommands", command(one, 8)?),
        Fact::Table(table) => {
            let action = pick(table.access, "query", "write");
            ("database", action, "allowedDatabases", name(&table.database)?)
        }
        _ => return None,
    };
    let mut bounds = Map::from_iter([(key.into(), json!([value]))]);
    if let Fact::Host(host) = fact {
        let private = host.address().filter(|address| !is_public(*address));
        bounds.extend(private.map(|address| ("allowedNetworks".into(), json!([address]))));
    }
    Some((class, action, bounds))
}

/// A policy's list, or the one value that stands for a list, as texts.
pub(crate) fn texts(value: Option<&Value>) -> Vec<String> {
    match value {
        Some(Value::Array(items)) => items.iter().flat_map(|item| texts(Some(item))).collect(),
        Some(Value::String(text)) => vec![text.clone()],
        Some(scalar @ (Value::Number(_) | Value::Bool(_))) => vec![scalar.to_string()],
        Some(Value::Null | Value::Object(_)) | None => Vec::new(),
    }
}

/// `keys` as the lines of a YAML file.
pub(crate) fn yaml(keys: &Map<String, Value>) -> String {
    let mut text = String::new();
    block(keys, "", "", &mut text);
    text
}

fn block(keys: &Map<String, Value>, first: &str, rest: &str, text: &mut String) {
    const WIDTH: usize = 100;
    let deeper = format!("{rest}  ");
    for (at, (key, value)) in keys.iter().enumerate() {
        let (start, short) =
            (format!("{}{}:", if at == 0 { first } else { rest }, word(key)), flow(value));
        let is_table = value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
        match value {
            _ if !is_table && start.len() + short.len() < WIDTH => {
                *text += &format!("{start} {short}\n")
            }
            Value::Object(inner) if !inner.is_empty() => {
                *text += &format!("{start}\n");
                block(inner, &deeper, &deeper, text);
            }
            Value::Array(items) if !items.is_empty() => {
                *text += &format!("{start}\n");
                for item in items {
                    match item.as_object().filter(|inner| !inner.is_empty()) {
                        Some(inner) => {
                            block(inner, &format!("{deeper}- "), &format!("{deeper}  "), text)
                        }
                        None => *text += &format!("{deeper}- {}\n", flow(item)),
                    }
                }
            }
            _ => *text += &format!("{start} {short}\n"),
        }
    }
}

/// `value` as YAML on one line.
pub(crate) fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => word(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(keys) => {
            let pairs = keys.iter().map(|(key, value)| format!("{}: {}", word(key), flow(value)));
            format!("{{{}}}", Vec::from_iter(pairs).join(", "))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// `text` as a YAML scalar, in which nothing is hidden from the person who reviews it.
pub(crate) fn word(text: &str) -> String {
    const TYPED: &[&str] = &["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let starts = text.starts_with(|c: char| c.is_ascii_alphabetic()) || text.starts_with("./");
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if starts && plain && !TYPED.contains(&text.to_lowercase().as_str()) {
        return text.into();
    }
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ if c.is_alphanumeric() => c.into(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
