//! A few facts about a result. The same result always gives the same facts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::shape;

const MAX_FACTS: usize = 20;
/// The fewest characters that are worth keeping of a fact that does not fit.
const LEAST: usize = 40;

/// The facts about `result`, within `room` characters. `body` is what it holds as JSON text, or
/// else `result` itself.
pub(crate) fn facts(result: &Value, body: &Value, mut room: usize) -> Vec<String> {
    let (mut all, wraps) = match (shape::rows(body), shape::text(body), body) {
        (Some(rows), ..) => (of_rows(rows), true),
        (_, Some(text), _) => (of_text(&text), true),
        (.., Value::Object(fields)) => (of_object(fields), !std::ptr::eq(result, body)),
        _ => (vec![format!("Value: {}", clip(&body.to_string(), 200))], false),
    };
    let beside = result.as_object().filter(|_| wraps).into_iter().flatten();
    let is_small = |value: &Value| value.as_str().map_or(!value.is_array(), |s| s.len() <= 200);
    let beside = beside.filter(|(_, value)| !value.is_object() && is_small(value));
    let beside: Vec<String> = beside.take(5).map(|(key, value)| entry(key, value)).collect();
    let place = all.len().min(1);
    all.splice(place..place, beside);

    let fit = |fact: String| {
        let most = room.checked_sub(4).filter(|most| *most >= LEAST.min(fact.chars().count()))?;
        let fact = clip(&fact, most);
        room = room.saturating_sub(fact.chars().count() + 3);
        Some(fact)
    };
    all.into_iter().take(MAX_FACTS).map_while(fit).collect()
}

fn of_rows(rows: &[Value]) -> Vec<String> {
    if !rows.iter().any(Value::is_object) {
        let items = rows.iter().take(MAX_FACTS).map(|item| clip(&item.to_string(), 100));
        return [format!("Total items: {}", rows.len())].into_iter().chain(items).collect();
    }
    // By frequency, and then in the order in which the rows have them.
    let mut seen: BTreeMap<&str, (Reverse<usize>, usize)> = BTreeMap::new();
    for key in rows.iter().take(10).filter_map(Value::as_object).flat_map(Map::keys) {
        let place = seen.len();
        seen.entry(key).or_insert((Reverse(0), place)).0.0 += 1;
    }
    let mut keys: Vec<&str> = seen.keys().copied().collect();
    keys.sort_by_key(|key| seen.get(key));
    keys.truncate(10);

    let listed = format!("Top keys: {}", names(keys.iter().copied()));
    let ranges = keys.iter().filter_map(|key| range(key, rows)).take(5);
    let counts = keys.iter().filter_map(|key| distribution(key, rows)).take(5);
    [format!("Total rows: {}", rows.len()), listed]
        .into_iter()
        .chain(ranges)
        .chain(counts)
        .collect()
}

/// The least and the most are given as they are written, so that a large id keeps its digits.
fn range(key: &str, rows: &[Value]) -> Option<String> {
    let numbers = rows.iter().filter_map(|row| row.get(key)?.as_number());
    let numbers = numbers.filter_map(|n| Some((n.as_f64()?, n.as_i128(), n.as_str())));
    let order = |a: &(f64, Option<i128>, &str), b: &(f64, Option<i128>, &str)| {
        a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
    };
    let (least, most) = (numbers.clone().min_by(order)?, numbers.clone().max_by(order)?);
    let count = numbers.clone().count() as f64;
    let sum: f64 = numbers.clone().map(|(n, ..)| n).sum();
    let mean = if sum.is_finite() { sum / count } else { numbers.map(|(n, ..)| n / count).sum() };
    let mean = if mean.abs() < 1e21 { format!("{mean:.2}") } else { format!("{mean:.2e}") };
    let (key, least, most) = (clip(key, 40), clip(least.2, 40), clip(most.2, 40));
    Some(format!("{key}: min={least}, max={most}, mean={mean}"))
}

fn distribution(key: &str, rows: &[Value]) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for value in rows.iter().filter_map(|row| row.get(key)?.as_str()) {
        *counts.entry(value).or_default() += 1;
        if counts.len() > 10 {
            return None;
        }
    }
    let each: Vec<_> = counts.iter().map(|(value, n)| format!("{}={n}", clip(value, 40))).collect();
    (each.len() >= 2).then(|| format!("{} counts: {}", clip(key, 40), each.join(", ")))
}

fn of_text(text: &str) -> Vec<String> {
    let (characters, lines) = (text.chars().count(), text.lines().count());
    vec![
        format!("Text: {characters} characters, {lines} lines"),
        format!("Begins: {}", clip(text, 500)),
    ]
}

fn of_object(fields: &Map<String, Value>) -> Vec<String> {
    let mut sorted: Vec<(&String, &Value)> = fields.iter().collect();
    sorted.sort_by_key(|(key, _)| *key);
    sorted.truncate(MAX_FACTS);
    let keys = format!("Keys ({}): {}", fields.len(), names(sorted.iter().map(|(key, _)| &***key)));
    [keys].into_iter().chain(sorted.iter().map(|(key, value)| entry(key, value))).collect()
}

fn entry(key: &str, value: &Value) -> String {
    let about = match value {
        Value::String(text) => clip(text, 80),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(fields) => {
            format!(
                "an object of {} ({})",
                fields.len(),
                names(fields.keys().take(5).map(|k| &**k))
            )
        }
        _ => clip(&value.to_string(), 80),
    };
    format!("{}: {about}", clip(key, 40))
}

fn names<'a>(keys: impl Iterator<Item = &'a str>) -> String {
    keys.map(|key| clip(key, 40)).collect::<Vec<_>>().join(", ")
}

fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((at, _)) => format!("{}…", text.split_at(at).0),
        None => text.into(),
    }
}
