use serde_json::Value;
use writgate_core::View;

pub(crate) const TOO_DEEP: &str = "[cut: nested too deep]";
/// Room for the longest marker, with the punctuation around it.
const MARKER: usize = 50;
/// A field of up to this many characters is kept in preference to larger ones.
const SMALL: usize = 512;
/// At most about this many large siblings are each cut short; the others are left out.
const SHARES: usize = 16;

/// How much of a result a model is shown. What is not set has the default of the frame's mode.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Budget {
    characters: Option<usize>,
    items: Option<usize>,
    fields: Option<usize>,
    depth: Option<usize>,
}

impl Budget {
    /// The deepest nesting that any budget allows.
    pub(crate) const MAX_DEPTH: usize = 128;

    /// Bounds the whole result, markers included, counted as compact JSON with an escape as one
    /// character. The least is 64.
    #[must_use]
    pub fn with_characters(self, characters: usize) -> Self {
        Self { characters: Some(characters), ..self }
    }

    /// Bounds the rows of a table, and the items of each list besides the marker.
    #[must_use]
    pub fn with_items(self, items: usize) -> Self {
        Self { items: Some(items), ..self }
    }

    /// Bounds the fields of each object, besides the marker.
    #[must_use]
    pub fn with_fields(self, fields: usize) -> Self {
        Self { fields: Some(fields), ..self }
    }

    /// Bounds the nesting of lists and objects, up to 128.
    #[must_use]
    pub fn with_depth(self, depth: usize) -> Self {
        Self { depth: Some(depth), ..self }
    }

    /// These bounds, and those of `other` where these are not set.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            characters: self.characters.or(other.characters),
            items: self.items.or(other.items),
            fields: self.fields.or(other.fields),
            depth: self.depth.or(other.depth),
        }
    }

    /// What is set here and else in `defaults`, narrowed by `view`.
    pub(crate) fn bounds(&self, defaults: Bounds, view: &View) -> Bounds {
        let within = |own: usize, most: Option<usize>| own.min(most.unwrap_or(usize::MAX));
        let characters = within(self.characters.unwrap_or(defaults.characters), view.room);
        Bounds {
            characters: characters.clamp(64, Bounds::NONE.characters),
            items: within(self.items.unwrap_or(defaults.items), view.max_rows),
            fields: self.fields.unwrap_or(defaults.fields),
            depth: self.depth.unwrap_or(defaults.depth).min(Self::MAX_DEPTH),
        }
    }
}

/// A budget with every bound settled.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bounds {
    pub(crate) characters: usize,
    pub(crate) items: usize,
    pub(crate) fields: usize,
    pub(crate) depth: usize,
}

impl Bounds {
    /// Lets ordinary work through whole.
    pub(crate) const CONTENT: Self =
        Self { characters: 200_000, items: 10_000, fields: 10_000, depth: 64 };
    pub(crate) const TABLE: Self = Self { characters: 20_000, items: 50, fields: 20, depth: 3 };
    pub(crate) const SUMMARY: Self = Self { characters: 4_000, ..Self::TABLE };
    pub(crate) const NONE: Self = Self {
        characters: usize::MAX / 4,
        items: usize::MAX,
        fields: usize::MAX,
        depth: Budget::MAX_DEPTH,
    };

    pub(crate) fn warning(&self) -> String {
        let Self { characters, items, fields, .. } = self;
        let bounds =
            [(characters, "characters"), (items, "items a list"), (fields, "fields an object")];
        let set = bounds.iter().filter(|(most, _)| **most < Self::NONE.characters);
        let set: Vec<String> = set.map(|(most, what)| format!("{most} {what}")).collect();
        format!("cut to {}", set.join(", "))
    }

    /// Cuts `value`, whose depth is already bounded, and says whether it had to.
    pub(crate) fn fit(&self, value: &mut Value) -> bool {
        self.cut(value, self.characters)
    }

    /// Whether `value`, whose depth is within [`Budget::MAX_DEPTH`], breaks no bound.
    pub(crate) fn admits(&self, value: &Value) -> bool {
        !is_deeper(value, self.depth) && self.size(value, self.characters).is_some()
    }

    /// Removes what nests too deep, and says whether there was any.
    pub(crate) fn prune(&self, value: &mut Value) -> bool {
        prune(value, self.depth)
    }

    /// The size of `value`, or `None` as soon as it is known to break a bound.
    pub(crate) fn size(&self, value: &Value, room: usize) -> Option<usize> {
        let add = |used: usize, label: usize, inner| {
            Some(used + label + self.size(inner, room.checked_sub(used + label)?)?)
        };
        let size = match value {
            Value::Null | Value::Bool(true) => 4,
            Value::Bool(false) => 5,
            Value::Number(number) => number.as_str().len(),
            Value::String(text) if text.len() / 4 > room => return None,
            Value::String(text) => text.chars().count() + 2,
            Value::Array(items) if items.len() > self.items => return None,
            Value::Array(items) => {
                items.iter().try_fold(1, |used, item| add(used, 1, item))?.max(2)
            }
            Value::Object(fields) if fields.len() > self.fields => return None,
            Value::Object(fields) => {
                fields.iter().try_fold(1, |used, (key, inner)| add(used, label(key), inner))?.max(2)
            }
        };
        (size <= room).then_some(size)
    }

    fn cut(&self, value: &mut Value, room: usize) -> bool {
        if self.size(value, room).is_some() {
            return false;
        }
        let part = |index, label, inner: &Value| {
            let size = self.size(inner, room).unwrap_or(room);
            Part { index, label, size, room: size.min(MARKER.max(room / SHARES)) }
        };
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Number(number) => *value = clip(number.as_str(), room).into(),
            Value::String(text) => *text = clip(text, room),
            Value::Array(items) => {
                let parts = items.iter().take(self.items).enumerate();
                let kept = share(parts.map(|(index, item)| part(index, 1, item)), room);
                let left_out = items.len() - kept.len();
                items.truncate(kept.len());
                for (item, part) in items.iter_mut().zip(kept) {
                    self.cut(item, part.room);
                }
                items
                    .extend((left_out > 0).then(|| format!("[cut: {left_out} more items]").into()));
            }
            Value::Object(fields) => {
                let parts = fields.iter().enumerate();
                let mut parts: Vec<Part> =
                    parts.map(|(index, (key, inner))| part(index, label(key), inner)).collect();
                parts.sort_by_key(|part| (part.label > SMALL, part.size > SMALL.min(room / 4)));
                let kept = share(parts.into_iter().take(self.fields), room);
                let left_out = fields.len() - kept.len();
                let (mut kept, mut indices) = (kept.into_iter().peekable(), 0..);
                fields.retain(|_, inner| {
                    let index = indices.next();
                    let part = kept.next_if(|part| Some(part.index) == index);
                    part.map(|part| self.cut(inner, part.room)).is_some()
                });
                if left_out > 0 {
                    fields.insert("…".into(), format!("[cut: {left_out} more fields]").into());
                }
            }
        }
        true
    }
}

fn is_deeper(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth == 0 || items.iter().any(|one| is_deeper(one, depth - 1)),
        Value::Object(fields) => depth == 0 || fields.values().any(|one| is_deeper(one, depth - 1)),
        _ => false,
    }
}

fn prune(value: &mut Value, depth: usize) -> bool {
    let each = |cut, inner| prune(inner, depth - 1) | cut;
    match value {
        Value::Array(_) | Value::Object(_) if depth == 0 => {
            *value = TOO_DEEP.into();
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, each),
        Value::Object(fields) => fields.values_mut().fold(false, each),
        _ => false,
    }
}

/// An item or a field, with the room that its value wants and the room that it gets.
struct Part {
    index: usize,
    label: usize,
    size: usize,
    room: usize,
}

/// Keeps as many of the first `parts` as fit, and divides what is left among those that want more.
fn share(parts: impl Iterator<Item = Part>, room: usize) -> Vec<Part> {
    let mut spare = room.saturating_sub(MARKER);
    let fits = |part: Part| {
        spare = spare.checked_sub(part.label + part.room)?;
        Some(part)
    };
    let mut kept: Vec<Part> = parts.map_while(fits).collect();
    kept.sort_by_key(|part| part.size);
    for (waiting, part) in (1..=kept.len()).rev().zip(&mut kept) {
        let more = (part.size - part.room).min(spare / waiting);
        part.room += more;
        spare -= more;
    }
    kept.sort_by_key(|part| part.index);
    kept
}

/// A key with its quotes, its colon and a comma.
fn label(key: &str) -> usize {
    key.chars().count() + 4
}

fn clip(text: &str, room: usize) -> String {
    let end = text.char_indices().nth(room.saturating_sub(MARKER)).map_or(text.len(), |(at, _)| at);
    let (kept, rest) = text.split_at(end);
    format!("{kept}… [cut: {} more characters]", rest.chars().count())
}
