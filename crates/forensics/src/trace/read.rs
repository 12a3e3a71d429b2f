//! Reads a trace as it streams by, and hands over all that comes before any damage.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use writgate_runtime::core::{Digest, RunId, Stored, Unsealed};

use super::budget::{Budget, MAX_BYTES};
use super::{AriTrace, MARK, VERSION};
use crate::Error;

/// The most policies in one trace.
const MAX_POLICIES: usize = 4096;
/// The version of a line of an export that states none.
const LINE_VERSION: u64 = 1;

/// One part of a trace file.
#[non_exhaustive]
pub enum Item {
    /// A policy as the ledger stored it. Nothing has checked it against its digest yet.
    Policy(Digest, String),
    /// A record.
    Record(Stored),
    /// Any other field of one of our traces.
    Field(String, Value),
    /// All that could be read of a trace of Ari Kernel's.
    Ari(Box<AriTrace>),
    /// A part that cannot be read, with its place.
    Damage(String),
}

type Visit<'a> = &'a mut dyn FnMut(Item) -> Result<(), Error>;

/// Gives `visit` each part of a trace of ours, a bundle, the JSON Lines of `audit export`, or a
/// trace of Ari Kernel's. An error means that it is none of those, or is of a newer format.
pub fn read_trace(file: impl Read, visit: Visit<'_>) -> Result<(), Error> {
    let budget = Budget::default();
    let mut text = BufReader::new(budget.watch(utf8(file)?));
    let mut json = serde_json::Deserializer::from_reader(&mut text);
    let mut reader =
        Reader { visit, budget: &budget, failure: None, is_ours: false, read: 0, ari: None };
    let mut outcome = Ok(());
    while outcome.is_ok() && json.end().is_err() {
        outcome = (&mut reader).deserialize(&mut json);
    }
    let Reader { visit, failure, is_ours, ari, .. } = reader;
    failure.map_or(Ok(()), Err)?;
    if !is_ours && ari.is_none() {
        let why = outcome.err().map(|why| format!(" ({why})")).unwrap_or_default();
        return Err(Error::unusable(format!(
            "this is no trace{why}; give what `writgate trace --export`, `writgate audit bundle` or \
             Ari Kernel wrote"
        )));
    }
    ari.map_or(Ok(()), |trace| visit(Item::Ari(Box::new(trace))))?;
    let Err(why) = outcome else { return Ok(()) };
    let cause = if why.is_eof() { "the file is cut short" } else { "it is not valid JSON" };
    visit(Item::Damage(format!("{cause}: {why}")))?;
    // As we write them, the records that follow each stand on a line of their own.
    for line in text.split(b'\n').map_while(Result::ok).take_while(|_| is_ours) {
        budget.renew();
        let line = line.trim_ascii();
        let value = serde_json::from_slice(line.strip_suffix(b",").unwrap_or(line)).ok();
        value
            .and_then(|value| stored(value).ok())
            .map_or(Ok(()), |one| visit(Item::Record(one)))?;
    }
    Ok(())
}

/// Reads one small JSON value, such as a receipt, refusing what parsers disagree on.
pub fn read_json(file: impl Read) -> Result<Value, Error> {
    const MOST: u64 = 8 << 20;
    let mut bytes = Vec::new();
    if utf8(file)?.take(MOST).read_to_end(&mut bytes)? as u64 == MOST {
        return Err(Error::unusable("it is over the limit of 8 MiB"));
    }
    Ok(writgate_runtime::core::json::parse(&bytes)?)
}

/// `file` without a byte-order mark. A redirection in Windows PowerShell writes UTF-16.
pub(super) fn utf8<'a>(file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut file = BufReader::new(file);
    let unit: fn([u8; 2]) -> u16 = match file.fill_buf()? {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        start => {
            let mark = if start.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
            file.consume(mark);
            return Ok(Box::new(file));
        }
    };
    let mut bytes = Vec::new();
    file.take(2 * MAX_BYTES).read_to_end(&mut bytes)?;
    let units: Vec<u16> = bytes.as_chunks().0.iter().skip(1).map(|pair| unit(*pair)).collect();
    Ok(Box::new(io::Cursor::new(String::from_utf16_lossy(&units))))
}

struct Reader<'a, 'v> {
    visit: Visit<'v>,
    budget: &'a Budget,
    failure: Option<Error>,
    is_ours: bool,
    read: u64,
    ari: Option<AriTrace>,
}

impl Reader<'_, '_> {
    fn give<E: de::Error>(&mut self, item: Item) -> Result<(), E> {
        (self.visit)(item).map_err(|error| self.fail(error))
    }

    fn fail<E: de::Error>(&mut self, error: Error) -> E {
        self.failure = Some(error);
        E::custom("stopped")
    }

    fn record<E: de::Error>(&mut self, value: Value) -> Result<(), E> {
        self.budget.renew();
        (self.is_ours, self.read) = (true, self.read + 1);
        let damage = |why| Item::Damage(format!("entry {} of the records: {why}", self.read));
        let item = stored(value).map_or_else(damage, Item::Record);
        self.give(item)
    }

    fn field<E: de::Error>(&mut self, key: String, value: Value) -> Result<(), E> {
        match (key.as_str(), value) {
            ("policies", Value::Object(all)) if all.len() <= MAX_POLICIES => {
                all.into_iter().try_for_each(|(name, text)| match (name.parse(), text) {
                    (Ok(digest), Value::String(text)) => self.give(Item::Policy(digest, text)),
                    _ => self.give(Item::Damage("one of the policies cannot be read".into())),
                })
            }
            (_, value) => self.give(Item::Field(key, value)),
        }
    }

    fn fields<'de, A: MapAccess<'de>>(
        &mut self,
        fields: &mut A,
        rest: &mut Map<String, Value>,
    ) -> Result<(), A::Error> {
        let mut is_marked = false;
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                MARK => {
                    let version = fields.next_value::<Value>()?;
                    Error::if_newer(Some(&version), VERSION).map_err(|why| self.fail(why))?;
                    if version.as_u64() != Some(VERSION) {
                        let why = format!("its `{MARK}` is no version; export the run again");
                        return Err(self.fail(Error::Unusable(why)));
                    }
                    (is_marked, self.is_ours) = (true, true);
                }
                "records" => {
                    // An editor may have moved the version to the end.
                    std::mem::take(rest).into_iter().try_for_each(|(k, v)| self.field(k, v))?;
                    is_marked = true;
                    fields.next_value_seed(Each(|value| self.record::<de::value::Error>(value)))?;
                }
                "events" if !self.is_ours => {
                    let (trace, budget) = (self.ari.get_or_insert_default(), self.budget);
                    fields.next_value_seed(Each(|event| {
                        budget.allow_an_event();
                        trace.push(event)
                    }))?;
                }
                _ if is_marked => self.field(key, fields.next_value()?)?,
                _ => drop(rest.insert(key, fields.next_value()?)),
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom("expected a JSON object"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut rest = Map::new();
        let outcome = self.fields(&mut fields, &mut rest);
        if self.ari.is_none() && rest.contains_key("runId") {
            Error::if_newer(rest.get("version"), LINE_VERSION).map_err(|why| self.fail(why))?;
        }
        if let Some(trace) = self.ari.as_mut().filter(|_| !self.is_ours) {
            trace.describe(&rest).map_err(|error| self.fail(error))?;
        } else if outcome.is_ok() && rest.contains_key("body") && rest.contains_key("hash") {
            self.record(rest.into())?;
        } else if outcome.is_ok() && !rest.is_empty() {
            return Err(de::Error::custom("it has neither `records` nor `events`"));
        }
        outcome
    }
}

/// Hands over the items of an array one by one.
struct Each<F>(F);

impl<'de, F: FnMut(Value) -> Result<(), de::value::Error>> DeserializeSeed<'de> for Each<F> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'de, F: FnMut(Value) -> Result<(), de::value::Error>> Visitor<'de> for Each<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(item).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

/// A record as [`Stored::to_json_line`] wrote it. Writing its body again gives the bytes that were
/// hashed, however the file was indented or escaped since.
fn stored(mut value: Value) -> Result<Stored, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Line {
        run_id: RunId,
        seq: u64,
        at: String,
        kind: String,
        hash: String,
    }

    let body = match value.as_object_mut().and_then(|fields| fields.remove("body")) {
        Some(Value::String(damaged)) => damaged,
        Some(body) => body.to_string(),
        None => return Err("it has no body".into()),
    };
    let line = Line::deserialize(value).map_err(|why| why.to_string())?;
    let at = crate::when::iso(&line.at).ok_or("`at` is no time")?;
    let mut hash = [0; 32];
    hex::decode_to_slice(&line.hash, &mut hash).map_err(|_| "`hash` is not 64 hex digits")?;
    Ok(Unsealed::new(at, line.kind, body).seal(line.run_id, line.seq, hash))
}
