use std::sync::Arc;

use serde_json::Value;
use writgate_core::{Firewall, Mode, Sink, SinkError, Stored, View, async_trait};

/// The most characters that a copy keeps of one string.
const LONGEST: usize = 4096;

/// Passes records on with personal and payment data masked as well as secrets.
///
/// A copy that this changes no longer matches its hash. Verify the ledger, and not the copy.
pub struct RedactingSink<S> {
    sink: S,
    firewall: Arc<dyn Firewall>,
}

impl<S: Sink> RedactingSink<S> {
    /// Masks with the built-in detectors.
    pub fn new(sink: S) -> Self {
        Self::with_firewall(sink, Arc::new(writgate_firewall::ContextFirewall::new()))
    }

    /// Masks with the detectors of `firewall`.
    pub fn with_firewall(sink: S, firewall: Arc<dyn Firewall>) -> Self {
        Self { sink, firewall }
    }

    fn redacted(&self, record: &Stored) -> Stored {
        let body: Value =
            serde_json::from_str(&record.body).unwrap_or_else(|_| record.body.as_str().into());
        let mut view = View::new("", Mode::Raw);
        view.personal = true;
        let mut masked = self.firewall.frame(body.clone(), &view).content;
        clip(&mut masked);
        let mut copy = record.clone();
        if masked != body {
            copy.body = masked.to_string();
        }
        copy
    }
}

#[async_trait]
impl<S: Sink> Sink for RedactingSink<S> {
    async fn accept(&self, records: &[Stored]) -> Result<(), SinkError> {
        let copies: Vec<Stored> = records.iter().map(|record| self.redacted(record)).collect();
        self.sink.accept(&copies).await
    }

    fn name(&self) -> Option<&str> {
        self.sink.name()
    }
}

fn clip(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(clip),
        Value::Object(fields) => fields.values_mut().for_each(clip),
        Value::String(text) => {
            if let Some((end, _)) = text.char_indices().nth(LONGEST) {
                text.replace_range(end.., "…");
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
