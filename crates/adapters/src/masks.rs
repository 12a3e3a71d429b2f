//! A file that was shown with its secrets masked must not be written back that way.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::Value;
use writgate_runtime::core::internal::Masked;
use writgate_runtime::core::{Firewall, Invalid};

/// No call that a host or a client can send writes a larger file.
const MAX_BYTES: u64 = 64 << 20;

/// A file of which a read masks something. It has no `Debug`, as it holds the secrets.
pub(crate) struct Original<'a> {
    firewall: &'a dyn Firewall,
    pub(crate) text: String,
    /// What a read shows of it.
    pub(crate) shown: String,
}

impl<'a> Original<'a> {
    /// Bytes that are not UTF-8 are taken as the other program's tools show them.
    pub(crate) fn at(path: &Path, firewall: &'a dyn Firewall) -> Option<Self> {
        let (file, mut bytes) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
        file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        let shown = firewall.redact_file(&text).into_owned();
        (shown != text).then_some(Self { firewall, text, shown })
    }

    /// `edited`, with each secret back where its mask still stands.
    pub(crate) fn restored(&self, edited: &str) -> Result<String, Invalid> {
        self.firewall.restore(&self.text, edited).map(|restored| restored.text)
    }
}

/// Whether any text in `value` has a mask.
pub(crate) fn is_in(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(Masked::OPENING),
        Value::Array(items) => items.iter().any(is_in),
        Value::Object(fields) => fields.values().any(is_in),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
