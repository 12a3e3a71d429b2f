//! A part of what a handle holds.
//!
//! All that reaches here is redacted and has lost its hidden fields. A filter therefore sees what
//! its caller could see, and cannot confirm a guess about anything else.

use std::borrow::Cow;

use serde_json::Value;
use writgate_core::{Extent, Filtered, Mode, Page, Unit};

use crate::budget::Bounds;
use crate::shape;
use crate::table::Table;

/// A longer line counts as several, so that all of a text can be reached.
const LINE_BYTES: usize = 2000;

/// The `page` of `result`. `body` is what it holds as JSON text, or else `result` itself.
pub(crate) fn of(result: &Value, body: &Value, page: &Page, bounds: Bounds) -> Filtered {
    let listed = shape::rows(body);
    let in_rows = |name: &str| listed.into_iter().flatten().any(|row| row.get(name).is_some());
    let named = match page.fields.as_slice() {
        [name] if page.filter.is_empty() && !in_rows(name) => result.get(name),
        _ => None,
    };
    let selects = !page.fields.is_empty() || !page.filter.is_empty();
    match (named, listed) {
        (Some(Value::String(text)), _) => lines(text, page, bounds),
        (Some(Value::Array(items)), _) => rows(items, &[], page, bounds),
        (_, Some(all)) => rows(all, &page.fields, page, bounds),
        _ => match shape::text(result).filter(|_| !selects) {
            Some(text) => lines(&text, page, bounds),
            None if selects || bounds.admits(body) => {
                rows(std::slice::from_ref(body), &page.fields, page, bounds)
            }
            None => lines(&format!("{body:#}"), page, bounds),
        },
    }
}

fn rows(all: &[Value], fields: &[String], page: &Page, bounds: Bounds) -> Filtered {
    let passes = |row: &&Value| {
        let has = |(name, wanted): (&String, _)| {
            shape::field(row, name).is_some_and(|value| is_same(value, wanted))
        };
        page.filter.iter().all(has)
    };
    let matching: Vec<&Value> = all.iter().filter(passes).collect();
    let wanted = page.limit.unwrap_or(Bounds::TABLE.items);
    let bounds = Bounds { items: wanted.min(bounds.items), ..bounds };
    let table = Table::page(matching.iter().copied().skip(page.offset), fields, bounds);
    let extent = Extent::new(Unit::Rows, page.offset, table.rows.len(), matching.len());

    let mut filtered = shown(Mode::Table, extent, page.limit);
    if table.clipped {
        filtered.truncated = true;
        filtered.warnings.push(format!("a row was {}; ask for fewer fields", bounds.warning()));
    }
    let is_absent = |name: &String| !all.iter().any(|row| shape::field(row, name).is_some());
    if !all.is_empty() && fields.iter().chain(page.filter.keys()).any(is_absent) {
        filtered.warnings.push("a field that was named is in no row, or is hidden".into());
    }
    filtered.table = table.rows;
    filtered
}

fn lines(text: &str, page: &Page, bounds: Bounds) -> Filtered {
    let all = || text.split_inclusive('\n').flat_map(pieces);
    let (mut content, mut room, mut count) = (String::new(), bounds.characters - 2, 0);
    let mut clipped = false;
    for line in all().skip(page.offset).take(page.limit.unwrap_or(usize::MAX)) {
        let line: Cow<'_, str> = match room.checked_sub(line.chars().count()) {
            Some(left) => {
                room = left;
                line.into()
            }
            None if count == 0 => {
                clipped = true;
                line.chars().take(std::mem::take(&mut room)).collect()
            }
            None => break,
        };
        content.push_str(&line);
        count += 1;
    }
    let extent = Extent::new(Unit::Lines, page.offset, count, all().count());
    let mut filtered = shown(Mode::Content, extent, page.limit);
    filtered.content = content.into();
    filtered.truncated |= clipped;
    filtered.warnings.extend(clipped.then(|| format!("cut to {} characters", bounds.characters)));
    filtered
}

fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, line) = line.split_at(line.floor_char_boundary(LINE_BYTES));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// A page is truncated if it has less than was asked for, and there is more.
fn shown(mode: Mode, extent: Extent, limit: Option<usize>) -> Filtered {
    let mut filtered = Filtered::default();
    (filtered.mode, filtered.extent) = (mode, Some(extent));
    if let Some(next) = extent.next.filter(|_| limit != Some(extent.count)) {
        let Extent { count, total, unit, .. } = extent;
        filtered.truncated = true;
        filtered.warnings.push(format!("shows {count} of {total} {unit}; go on at offset {next}"));
    }
    filtered
}

/// Equality, by which `1.0` is `1` and two large ids that round alike still differ.
fn is_same(value: &Value, wanted: &Value) -> bool {
    let (Some(a), Some(b)) = (value.as_number(), wanted.as_number()) else {
        return value == wanted;
    };
    let small = |number: &f64| number.abs() < 9e15;
    a == b || a.as_f64().filter(small).is_some_and(|a| Some(a) == b.as_f64())
}
