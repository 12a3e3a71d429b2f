//! Serde over the tree, so that each mistake keeps its place.

use std::cell::RefCell;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::{Entry, Node, Value};
use crate::diagnostic::{Mistake, Span};
use crate::spelling::{quoted, suggest};

/// Reads `node`, and returns with the outcome every mistake that was met on the way.
pub(super) fn read<T: DeserializeOwned>(node: &Node) -> (Result<T, Mistake>, Vec<Mistake>) {
    let passed = RefCell::default();
    let reader = Reader { node, passed: &passed };
    let value = reader.placed(T::deserialize(reader));
    let mut mistakes = passed.into_inner();
    mistakes.extend(value.as_ref().err().cloned());
    (value, mistakes)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    /// Unknown keys, which need not stop the reading.
    passed: &'a RefCell<Vec<Mistake>>,
}

impl<'a> Reader<'a> {
    fn at(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    fn placed<T>(self, result: Result<T, Mistake>) -> Result<T, Mistake> {
        result.map_err(|mistake| match mistake.span.line {
            0 => Mistake { span: self.node.span, ..mistake },
            _ => mistake,
        })
    }

    fn expected<T>(self, what: &str) -> Result<T, Mistake> {
        let message = format!("expected {what}, found {}", self.node.describe());
        Err(Mistake::new(self.node.span, message))
    }

    fn map<'de, V: Visitor<'de>>(
        self,
        keep: impl Fn(&Entry) -> bool,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        if !self.node.is_map() && !self.node.is_null() {
            return self.expected("a map of keys and values");
        }
        let entries: Vec<&Entry> = self.node.entries().iter().filter(|one| keep(one)).collect();
        let fields = Fields { reader: self, entries: entries.into_iter(), value: self.node };
        self.placed(visitor.visit_map(fields))
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.placed(match (&self.node.value, self.node.plain()) {
            _ if self.node.is_null() => visitor.visit_unit(),
            (Value::List(_), _) => self.deserialize_seq(visitor),
            (Value::Map(_), _) => self.deserialize_map(visitor),
            (_, Some(plain)) => typed(plain, visitor),
            (Value::Scalar { text, .. }, None) => visitor.visit_str(text),
        })
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.node.truth().map_or_else(|| self.expected("true or false"), |b| visitor.visit_bool(b))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.node.scalar().filter(|_| !self.node.is_null()) {
            Some(text) => self.placed(visitor.visit_str(text)),
            None => self.expected("text"),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let mut items = Items { reader: self, items: self.node.items().iter() };
        let value = self.placed(visitor.visit_seq(&mut items))?;
        self.placed(SeqDeserializer::new(items.items).end()).map(|()| value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.map(|_| true, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let known = |entry: &Entry| {
            let known = fields.contains(&entry.name());
            if !known && !entry.name().starts_with("x-") {
                let mistake = de::Error::unknown_field(entry.name(), fields);
                self.passed.borrow_mut().push(Mistake { span: entry.key.span, ..mistake });
            }
            known
        };
        self.map(known, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        self.placed(match (self.node.scalar(), self.node.entries()) {
            (Some(word), _) => {
                let exact = variants.iter().find(|variant| **variant == word);
                let known = exact.or(variants.iter().find(|one| one.eq_ignore_ascii_case(word)));
                visitor.visit_enum(known.map_or(word, |variant| variant).into_deserializer())
            }
            (None, [only]) => {
                let pair = std::iter::once((self.at(&only.key), self.at(&only.value)));
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(pair)))
            }
            (None, _) => self.expected(&format!("one of: {}", variants.join(", "))),
        })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct tuple
        tuple_struct ignored_any
    }
}

impl IntoDeserializer<'_, Mistake> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Gives an unquoted scalar the type that `serde_yaml` gives it.
fn typed<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value, Mistake> {
    let one_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
    // An id may be wider than the 64 bits that a `serde_yaml::Value` holds.
    let wide = text.parse::<i128>().ok().filter(|n| n.unsigned_abs() > u64::MAX.into());
    match (wide, one_word.then(|| serde_yaml::from_str(text).ok()).flatten()) {
        (Some(number), _) => visitor.visit_i128(number),
        (None, Some(value @ (serde_yaml::Value::Bool(_) | serde_yaml::Value::Number(_)))) => {
            de::Deserializer::deserialize_any(value, visitor).map_err(de::Error::custom)
        }
        (None, _) => visitor.visit_str(text),
    }
}

struct Items<'a> {
    reader: Reader<'a>,
    items: std::slice::Iter<'a, Node>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let item = self.items.next().map(|node| self.reader.at(node));
        item.map(|item| item.placed(seed.deserialize(item))).transpose()
    }
}

struct Fields<'a> {
    reader: Reader<'a>,
    entries: std::vec::IntoIter<&'a Entry>,
    value: &'a Node,
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let Some(entry) = self.entries.next() else { return Ok(None) };
        self.value = &entry.value;
        let key = self.reader.at(&entry.key);
        key.placed(seed.deserialize(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        let value = self.reader.at(self.value);
        value.placed(seed.deserialize(value))
    }
}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(Span::default(), message.to_string())
    }

    fn unknown_variant(word: &str, valid: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown word {}", quoted(word))).help(suggest(word, valid))
    }

    fn unknown_field(key: &str, valid: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown key {}", quoted(key))).help(suggest(key, valid))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("the key `{key}` is missing"))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mistake {}
