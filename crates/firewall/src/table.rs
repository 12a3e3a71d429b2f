//! Rows within a budget. No marker stands in for a row or a field, so a table stays a table.

use serde_json::Value;

use crate::budget::Bounds;
use crate::shape;

/// The least room that a row is given before later rows are left out.
const LEAST_ROW: usize = 1024;

/// Some rows, and whether any of them lost a part.
#[derive(Default)]
pub(crate) struct Table {
    pub(crate) rows: Vec<Value>,
    pub(crate) clipped: bool,
}

impl Table {
    /// The first of `rows`, each cut to its share, so that one large row does not hide the rest.
    pub(crate) fn preview(rows: &[Value], bounds: Bounds) -> Self {
        let share = bounds.characters / rows.len().min(bounds.items).max(1);
        Self::fill(rows.iter().map(|row| pick(row, &[])), bounds, share.max(LEAST_ROW))
    }

    /// As many whole rows as fit. Only a row that fits no page is cut.
    pub(crate) fn page<'v>(
        rows: impl Iterator<Item = &'v Value>,
        fields: &[String],
        bounds: Bounds,
    ) -> Self {
        Self::fill(rows.map(|row| pick(row, fields)), bounds, bounds.characters)
    }

    fn fill(rows: impl Iterator<Item = Value>, bounds: Bounds, each: usize) -> Self {
        let (mut table, mut room) = (Self::default(), bounds.characters.saturating_sub(2));
        // The bound on rows says nothing of a list inside one.
        let of_row = Bounds {
            characters: each.min(room.saturating_sub(1)),
            items: Bounds::CONTENT.items.max(bounds.items),
            depth: bounds.depth.max(1),
            ..bounds
        };
        for mut row in rows.take(bounds.items) {
            let mut clipped = false;
            if let Some(fields) = row.as_object_mut().filter(|all| all.len() > bounds.fields) {
                let mut places = 0..bounds.fields;
                fields.retain(|_, _| places.next().is_some());
                clipped = true;
            }
            clipped |= of_row.prune(&mut row) | of_row.fit(&mut row);
            let Some(size) = Bounds::NONE.size(&row, room.saturating_sub(1)) else { break };
            room -= size + 1;
            table.clipped |= clipped;
            table.rows.push(row);
        }
        table
    }
}

/// `row` as an object: its `fields`, or with none all of it.
fn pick(row: &Value, fields: &[String]) -> Value {
    match row {
        _ if !fields.is_empty() => {
            let found = |name: &String| Some((name.clone(), shape::field(row, name)?.clone()));
            Value::Object(fields.iter().filter_map(found).collect())
        }
        Value::Object(_) => row.clone(),
        _ => serde_json::json!({"value": row}),
    }
}
