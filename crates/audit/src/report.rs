use std::fmt;

use serde::Serialize;

/// More findings than this are only counted, so that a ruined ledger cannot fill the memory.
const MAX_FINDINGS: usize = 1000;

/// What a verification found, and how much it proves.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The chains that were read.
    pub runs: u64,
    /// The records that were read.
    pub records: u64,
    /// The checkpoints of this ledger that a trusted key signed.
    pub checkpoints: u64,
    /// The records after the last checkpoint of their run, whose completeness is unproven.
    pub unanchored: u64,
    /// The records that were removed from the front of their runs, with signed leave.
    pub pruned: u64,
    /// The damage: the first thousand findings.
    pub findings: Vec<Finding>,
    /// How many more findings there were.
    pub more_findings: u64,
}

impl Report {
    /// Whether nothing was found. [`Report::shown`] says how much that means.
    pub fn is_intact(&self) -> bool {
        self.findings.is_empty()
    }

    /// What has and has not been shown, in plain words.
    pub fn shown(&self) -> String {
        let read = format!("{} in {}", count(self.records, "record"), count(self.runs, "run"));
        let signed = count(self.checkpoints, "signed checkpoint");
        let mut text = if !self.is_intact() {
            let found = count(self.findings.len() as u64 + self.more_findings, "finding");
            format!("The ledger is not intact: {found} after reading {read} and {signed}.")
        } else if self.checkpoints == 0 {
            format!("Read {read}, and every hash chain is unbroken.")
        } else {
            format!(
                "Read {read}. Every hash chain is unbroken and agrees with {signed}, so nothing \
                 that they cover was edited, cut or deleted. That does not hold against someone \
                 who has the signing key or can remove the latest checkpoints, unless these were \
                 read from a copy beyond that person's reach."
            )
        };
        if self.checkpoints == 0 {
            text.push_str(
                " With no checkpoint, completeness is unproven: a cut tail, a deleted run or a \
                 rewritten chain would not show.",
            );
        } else if self.unanchored > 0 {
            let rest = count(self.unanchored, "record");
            text.push_str(&format!(" For {rest} that none covers, completeness is unproven."));
        }
        if self.pruned > 0 {
            let gone = count(self.pruned, "older record");
            text.push_str(&format!(" A signed checkpoint accounts for pruning {gone}."));
        }
        text
    }

    /// Adds damage that the caller found in the store itself.
    pub fn add(&mut self, finding: Finding) {
        if self.findings.len() < MAX_FINDINGS {
            self.findings.push(finding);
        } else {
            self.more_findings += 1;
        }
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One piece of damage, and its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// What sort of damage it is.
    pub kind: FindingKind,
    /// The chain, if it concerns one.
    pub run: Option<String>,
    /// The record, if it concerns one.
    pub seq: Option<u64>,
    /// What is wrong. It names the file and line where there is no run to name.
    pub message: String,
}

impl Finding {
    /// A finding about a ledger or its checkpoints as a whole.
    pub fn new(kind: FindingKind, message: impl Into<String>) -> Self {
        Self { kind, run: None, seq: None, message: message.into() }
    }

    /// Places it in a run. A name that was tampered with may be of any length, so it is cut short.
    #[must_use]
    pub fn at(self, run: &str, seq: Option<u64>) -> Self {
        Self { run: Some(run.chars().take(200).collect()), seq, ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Whoever damaged the ledger chose some of this text, and must not drive the terminal.
        let printable = |text: &str| -> String {
            let shown = |c: char| match c {
                '\'' | '"' | '\\' => c.to_string(),
                _ => c.escape_debug().to_string(),
            };
            text.chars().map(shown).collect()
        };
        match (self.run.as_deref().map(printable), self.seq) {
            (Some(run), Some(seq)) => write!(f, "{run}, record {seq}: ")?,
            (Some(run), None) => write!(f, "{run}: ")?,
            (None, _) => {}
        }
        f.write_str(&printable(&self.message))
    }
}

/// The sorts of damage. Their names in [`FindingKind::as_str`] and in JSON are stable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FindingKind {
    /// A record does not match its hash.
    EditedRecord,
    /// A column of a record is empty or has the wrong type.
    MalformedRecord,
    /// Records are missing from the start or the middle of a chain.
    MissingRecord,
    /// A place in a chain is taken twice.
    RepeatedRecord,
    /// A chain ends before a head that was signed.
    CutTail,
    /// A chain that was signed is gone.
    DeletedRun,
    /// A chain holds another record than the one that was signed.
    RewrittenChain,
    /// A line is no checkpoint, or does not match its signature.
    EditedCheckpoint,
    /// A checkpoint is signed by a key that is not trusted.
    UntrustedCheckpoint,
    /// Checkpoints were removed or reordered.
    BrokenCheckpointChain,
    /// The database is corrupt, or its tables are not a ledger's.
    DamagedDatabase,
    /// The ledger that was signed at this path is gone, or another has taken its place.
    ReplacedLedger,
}

impl FindingKind {
    /// The stable name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::EditedRecord => "edited_record",
            Self::MalformedRecord => "malformed_record",
            Self::MissingRecord => "missing_record",
            Self::RepeatedRecord => "repeated_record",
            Self::CutTail => "cut_tail",
            Self::DeletedRun => "deleted_run",
            Self::RewrittenChain => "rewritten_chain",
            Self::EditedCheckpoint => "edited_checkpoint",
            Self::UntrustedCheckpoint => "untrusted_checkpoint",
            Self::BrokenCheckpointChain => "broken_checkpoint_chain",
            Self::DamagedDatabase => "damaged_database",
            Self::ReplacedLedger => "replaced_ledger",
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for FindingKind {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.as_str())
    }
}
