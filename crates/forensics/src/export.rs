use std::str::FromStr;

use serde_json::{Value, json};
use writgate_runtime::core::{Decided, Effect, RunId, Status, Stored};
use writgate_runtime::weaver;

use crate::text::cell;
use crate::{Error, Moment, Narrator};

const COLUMNS: [&str; 14] = [
    "at",
    "runId",
    "seq",
    "principal",
    "kind",
    "verdict",
    "code",
    "rule",
    "capability",
    "what",
    "reason",
    "labels",
    "stopped",
    "hash",
];

/// A form in which records leave the ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Each record whole, as a line of JSON.
    JsonLines,
    /// A row for each record, fit for a spreadsheet.
    Csv,
    /// An API Activity event of OCSF 1.3 for each record, as a line of JSON.
    Ocsf,
    /// The objects of weaver-spec that each record gives, as lines of JSON.
    Weaver,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_lowercase().as_str() {
            "jsonl" | "json" | "ndjson" | "jsonlines" | "json-lines" => Ok(Self::JsonLines),
            "csv" => Ok(Self::Csv),
            "ocsf" => Ok(Self::Ocsf),
            "weaver" => Ok(Self::Weaver),
            _ => Err(Error::unusable("a format is one of: jsonl, csv, ocsf, weaver")),
        }
    }
}

/// Turns records, each run's in order, into lines of one [`Format`].
#[derive(Debug)]
pub struct Exporter {
    format: Format,
    narrator: Narrator,
    /// Of the present run only, so that memory does not grow with their number.
    weaver: Option<(RunId, weaver::Exporter)>,
}

impl Exporter {
    /// One that has seen no record.
    pub fn new(format: Format) -> Self {
        Self { format, narrator: Narrator::default(), weaver: None }
    }

    /// What goes before the first record.
    pub fn header(&self) -> String {
        if self.format == Format::Csv { COLUMNS.join(",") + "\n" } else { String::new() }
    }

    /// The next record in words, and its text with the final line break.
    pub fn export(&mut self, stored: &Stored) -> Result<(Moment, String), Error> {
        let moment = self.narrator.tell(stored);
        let principal = self.narrator.principal();
        let text = match self.format {
            Format::JsonLines => stored.to_json_line() + "\n",
            Format::Csv => row(stored, &moment, principal)?,
            Format::Ocsf => format!("{}\n", ocsf(stored, &moment, principal)),
            Format::Weaver => {
                self.weaver.take_if(|(run, _)| *run != stored.run);
                let (_, weaver) = self.weaver.get_or_insert((stored.run, Default::default()));
                // The moment tells of a record that cannot be read.
                weaver.export(stored).iter().flatten().map(|object| format!("{object}\n")).collect()
            }
        };
        Ok((moment, text))
    }
}

fn row(stored: &Stored, moment: &Moment, principal: &str) -> Result<String, Error> {
    let or_empty = |text: &Option<String>| text.clone().unwrap_or_default();
    let labels: Vec<_> = moment.labels.iter().map(crate::words::label).collect();
    let cells: [String; COLUMNS.len()] = [
        stored.at.to_string(),
        stored.run.to_string(),
        stored.seq.to_string(),
        principal.into(),
        stored.kind.clone(),
        moment.verdict.map(|verdict| verdict.to_string()).unwrap_or_default(),
        or_empty(&moment.code),
        or_empty(&moment.rule),
        or_empty(&moment.capability),
        moment.title.clone(),
        or_empty(&moment.reason),
        labels.join(" | "),
        moment.stopped.map(|status| status.to_string()).unwrap_or_default(),
        hex::encode(stored.hash),
    ];
    let mut writer = csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
    writer.write_record(cells.iter().map(|text| cell(text))).map_err(std::io::Error::from)?;
    let bytes = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// The class API Activity (6003), with the profile `security_control`.
fn ocsf(stored: &Stored, moment: &Moment, principal: &str) -> Value {
    let (activity_id, activity) = match moment.effect {
        Some(Effect::Create | Effect::Send | Effect::Pay | Effect::Book) => (1, "Create"),
        Some(Effect::Read | Effect::Fetch) => (2, "Read"),
        Some(Effect::Modify | Effect::Grant | Effect::Credential) => (3, "Update"),
        Some(Effect::Delete) => (4, "Delete"),
        Some(other) => (99, other.as_str()),
        None => (99, stored.kind.as_str()),
    };
    let is_stopped = matches!(moment.stopped, Some(Status::Quarantined | Status::Halted));
    let (action, disposition, severity) = match moment.verdict {
        _ if is_stopped => ((2, "Denied"), (3, "Quarantined"), (4, "High")),
        Some(Decided::Deny) => ((2, "Denied"), (2, "Blocked"), (3, "Medium")),
        Some(Decided::Ask) => ((2, "Denied"), (14, "Delayed"), (2, "Low")),
        _ if moment.observed.is_some() || ["alert", "halt"].contains(&stored.kind.as_str()) => {
            ((1, "Allowed"), (19, "Alert"), (3, "Medium"))
        }
        Some(Decided::Allow) => ((1, "Allowed"), (1, "Allowed"), (1, "Informational")),
        None => ((1, "Allowed"), (17, "Logged"), (1, "Informational")),
    };
    let (status_id, status) = match moment.verdict {
        Some(Decided::Deny) => (2, "Failure"),
        Some(Decided::Ask) => (99, "Pending"),
        Some(Decided::Allow) | None => (1, "Success"),
    };
    let mut event = json!({
        "category_uid": 6, "category_name": "Application Activity",
        "class_uid": 6003, "class_name": "API Activity",
        "activity_id": activity_id, "activity_name": activity,
        "type_uid": 600_300 + activity_id,
        "time": stored.at.millis(),
        "severity_id": severity.0, "severity": severity.1,
        "action_id": action.0, "action": action.1,
        "disposition_id": disposition.0, "disposition": disposition.1,
        "status_id": status_id, "status": status,
        "status_code": moment.code, "status_detail": moment.reason,
        "message": moment.title,
        "actor": {"user": {"name": principal}, "session": {"uid": stored.run}},
        "api": {"operation": moment.capability.as_ref().unwrap_or(&stored.kind)},
        "src_endpoint": {"name": principal},
        "firewall_rule": moment.rule.as_ref().map(|rule| json!({"uid": rule})),
        "metadata": {
            "version": "1.3.0",
            "profiles": ["security_control"],
            "product": {"name": "Writgate", "vendor_name": "Writgate", "version": env!("CARGO_PKG_VERSION")},
            "uid": format!("{}/{}", stored.run, stored.seq),
            "correlation_uid": stored.run,
            "sequence": stored.seq,
        },
        "unmapped": {"kind": stored.kind, "labels": moment.labels, "hash": hex::encode(stored.hash)},
    });
    event.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    event
}
