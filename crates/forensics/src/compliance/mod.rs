//! What the verified ledger and the active policy show, control by control.

mod probes;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use writgate_audit::Report;
use writgate_runtime::core::{Digest, Enforcement, Ledger, Stored, Timestamp};
use writgate_runtime::{Kernel, Replay};

use crate::text::{count, markdown};
use crate::{Error, Replayed, Replayer, Summary, all_runs};

/// A report for an auditor. It is evidence for a review, and certifies nothing.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Compliance {
    /// The version of this form.
    pub version: u32,
    /// When it was made.
    #[serde(serialize_with = "crate::when::as_iso")]
    pub generated_at: Timestamp,
    /// The name of the active policy.
    pub policy: String,
    /// The digest by which records name that policy.
    pub policy_digest: Digest,
    /// What verifying the ledger found, if there is one.
    pub ledger: Option<Report>,
    /// What its records say.
    pub activity: Activity,
    /// Each control, with its evidence.
    pub controls: Vec<Control>,
}

/// What a ledger's records say.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Activity {
    /// The runs.
    pub runs: u64,
    /// The verdicts.
    #[serde(flatten)]
    pub summary: Summary,
    /// Requests, by how their verdict was made to hold.
    pub enforcement: BTreeMap<Enforcement, u64>,
    /// The answers of persons to held calls.
    pub answers: u64,
    /// The requests that the active policy judged.
    pub under_this_policy: u64,
    /// The policies that judged, up to a hundred.
    pub policies: BTreeSet<Digest>,
    /// The runs that do not replay as recorded.
    pub diverged: u64,
    /// The time of the first record.
    pub from: Option<String>,
    /// The time of the last.
    pub to: Option<String>,
}

/// One thing that an auditor asks about.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Control {
    /// A stable name.
    pub id: &'static str,
    /// What should hold.
    pub claim: &'static str,
    /// The controls of NIST SP 800-53 and the OWASP Top 10 for LLMs (2025) that it bears on.
    pub references: &'static str,
    /// Whether it does.
    pub standing: Standing,
    /// How that is known.
    pub evidence: String,
}

/// Whether a control holds. There can be no fourth answer, so the enum is closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// The evidence shows it.
    Met,
    /// The evidence is against it.
    NotMet,
    /// There is no evidence either way.
    Unproven,
}

impl Standing {
    /// The words for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::NotMet => "not met",
            Self::Unproven => "unproven",
        }
    }

    fn of(holds: bool) -> Self {
        if holds { Self::Met } else { Self::NotMet }
    }
}

impl Compliance {
    /// Tries the policy of `scratch`, a kernel whose ledger is thrown away, and reads `ledger`,
    /// which `verified` is the report on. `progress` is told how many records have been read.
    pub async fn assess(
        scratch: &Kernel,
        ledger: Option<&dyn Ledger>,
        verified: Option<Report>,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<Self, Error> {
        let (probed, policy_digest) = probes::run(scratch).await?;
        let mut activity = Activity::default();
        if let Some(ledger) = ledger {
            let read = activity.read(ledger, policy_digest, progress).await;
            // What keeps a damaged ledger from being read is among its findings.
            if verified.as_ref().is_none_or(Report::is_intact) {
                read?;
            }
        }
        let mut controls = recorded(verified.as_ref(), &activity);
        controls.extend(probed);
        Ok(Self {
            version: 1,
            generated_at: crate::now(),
            policy: scratch.policy().name().into(),
            policy_digest,
            ledger: verified,
            activity,
            controls,
        })
    }

    /// Whether no control is known to fail.
    pub fn is_clean(&self) -> bool {
        self.controls.iter().all(|control| control.standing != Standing::NotMet)
    }

    /// What it is about, as pairs of a heading and a text.
    pub fn overview(&self) -> Vec<(&'static str, String)> {
        let Activity { runs, summary, answers, enforcement, from, to, .. } = &self.activity;
        let Summary { records, allowed, held, denied, quarantined, .. } = summary;
        let period = from.as_ref().zip(to.as_ref()).map(|(from, to)| format!(", {from} to {to}"));
        let (records, period) = (count(*records, "record"), period.unwrap_or_default());
        let ways = enforcement.iter().map(|(way, requests)| format!("; {requests} {way}"));
        vec![
            ("Made", self.generated_at.to_string()),
            ("Policy", format!("{} ({})", self.policy, self.policy_digest)),
            ("Ledger", format!("{records} in {}{period}", count(*runs, "run"))),
            (
                "Requests",
                format!("{allowed} allowed, {held} put to a person, {denied} denied")
                    + &ways.collect::<String>(),
            ),
            (
                "Responses",
                format!(
                    "{} quarantined, {} by a person",
                    count(*quarantined, "run"),
                    count(*answers, "answer")
                ),
            ),
        ]
    }

    /// The report as Markdown.
    pub fn markdown(&self) -> String {
        let mut text = String::from("# Writgate compliance report\n\n");
        text.extend(self.overview().iter().map(|(k, v)| format!("- **{k}:** {}\n", markdown(v))));
        text += "\n| Control | Standing | Evidence | Bears on |\n|---|---|---|---|\n";
        text.extend(self.controls.iter().map(
            |Control { claim, references, standing, evidence, .. }| {
                format!(
                    "| {claim} | {} | {} | {references} |\n",
                    standing.as_str(),
                    markdown(evidence)
                )
            },
        ));
        text + "\nThis is evidence for a review. It certifies nothing.\n"
    }
}

impl Activity {
    async fn read(
        &mut self,
        ledger: &dyn Ledger,
        active: Digest,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<(), Error> {
        let (mut replayer, mut period) = (Replayer::new()?, None::<(Timestamp, Timestamp)>);
        for run in all_runs(ledger).await? {
            let mut policy = None;
            let take = |stored: &Stored, Replayed { mut moment, .. }: Replayed| {
                let Stored { at, kind, .. } = stored;
                policy = Replay::policy_named(stored).or(policy);
                self.policies.extend(policy.filter(|_| self.policies.len() < 100));
                self.answers += u64::from(kind == "answer" && moment.verdict.is_none());
                if let Some(way) = moment.enforcement {
                    *self.enforcement.entry(way).or_default() += 1;
                    self.under_this_policy += u64::from(policy == Some(active));
                } else if kind != "malformed" {
                    // An operator's order or answer that was refused is no request.
                    moment.verdict = None;
                }
                self.summary.take(&moment);
                period = Some(period.map_or((*at, *at), |(a, z)| (a.min(*at), z.max(*at))));
                progress(self.summary.records);
            };
            let read = replayer.read(ledger, run, take).await;
            (self.runs, self.diverged) = (replayer.totals().runs, replayer.totals().diverged);
            read?;
        }
        (self.from, self.to) = period.map(|(from, to)| (from.to_string(), to.to_string())).unzip();
        Ok(())
    }
}

/// The controls that the ledger speaks to.
fn recorded(verified: Option<&Report>, activity: &Activity) -> Vec<Control> {
    let requests: u64 = activity.enforcement.values().sum();
    let advisory = activity.enforcement.get(&Enforcement::Advisory).copied().unwrap_or(0);
    let (runs, diverged, observed) = (activity.runs, activity.diverged, activity.summary.observed);
    let is_intact = verified.is_some_and(Report::is_intact);
    let by_records = |standing, evidence: String| match (is_intact, requests) {
        (false, _) => (Standing::Unproven, "there is no verified ledger to draw on".into()),
        (true, 0) => (Standing::Unproven, "the ledger holds no request".into()),
        (true, _) => (standing, evidence),
    };
    let only_if = |holds| if holds { Standing::Met } else { Standing::Unproven };
    let integrity = match verified {
        None => (Standing::Unproven, "there is no ledger yet".into()),
        Some(report) if is_intact => (only_if(report.checkpoints > 0), report.shown()),
        Some(report) => {
            let first = report.findings.iter().take(3).map(|finding| format!(" {finding}."));
            (Standing::NotMet, report.shown() + &first.collect::<String>())
        }
    };
    let rows = [
        ("ledger-intact", "The record is unaltered and signed", "AU-9, AU-10", integrity),
        (
            "decisions-replay",
            "Each decision follows from its record",
            "AU-3, AU-12",
            by_records(
                Standing::of(diverged == 0),
                format!("{} of {} replay as recorded", runs - diverged, count(runs, "run")),
            ),
        ),
        (
            "policy-in-use",
            "This policy is the one in use",
            "CM-6",
            by_records(
                only_if(activity.under_this_policy > 0),
                format!(
                    "in this workspace it judged {} of {}",
                    activity.under_this_policy,
                    count(requests, "request")
                ),
            ),
        ),
        (
            "verdicts-enforced",
            "Verdicts are enforced",
            "AC-3",
            by_records(
                if observed > 0 { Standing::NotMet } else { only_if(advisory == 0) },
                format!(
                    "of {}, observe mode let {observed} through, and {advisory} left it to the \
                     caller to obey",
                    count(requests, "request")
                ),
            ),
        ),
    ];
    let control = |(id, claim, references, (standing, evidence))| Control {
        id,
        claim,
        references,
        standing,
        evidence,
    };
    rows.into_iter().map(control).collect()
}
