//! Receipts and evidence bundles.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use writgate_audit::{PublicKey, Report};
use writgate_forensics::{
    Cursor, Receipt, ReceiptRequest, TraceWriter, read_json, verify_bundle, verify_receipt,
};
use writgate_runtime::core::{CallId, Ledger, RunId};

use super::audit::{refuse, vetted};
use super::output::{Output, about, input, with_verdict};
use super::select::named;
use super::walk::Walk;
use crate::screen::{self, BAD, FAINT, GOOD, PLAIN, Screen, WARY, count};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Issue {
    /// The call's id, or a run [default: the latest run]
    call: Option<String>,
    /// The record of that run [default: its last call]
    #[arg(long, value_name = "NUMBER")]
    seq: Option<u64>,
    /// Take the run that was opened last
    #[arg(long, conflicts_with = "call")]
    latest: bool,
    /// Write to this file
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Bundle {
    /// The runs [default: the latest]
    runs: Vec<String>,
    /// Take the run that was opened last
    #[arg(long, conflicts_with = "runs")]
    latest: bool,
    /// Take every run
    #[arg(long, conflicts_with_all = ["runs", "latest"])]
    all: bool,
    /// Write to this file
    #[arg(long, short, alias = "output", value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Signed {
    /// The file; - for stdin
    file: PathBuf,
    /// Trust this key, as `keys public` printed it, and not the key folder's; repeatable
    #[arg(long, value_name = "HEX")]
    public_key: Vec<PublicKey>,
}

#[derive(clap::Args)]
pub(crate) struct ReceiptArgs {
    #[command(flatten)]
    signed: Signed,
    /// Also require that it was for exactly these arguments: JSON, or a file of it
    #[arg(long, alias = "arguments", value_name = "JSON|FILE")]
    args: Option<PathBuf>,
    /// Also require that it answers this request, as it was sent to /decision
    #[arg(long, value_name = "JSON|FILE")]
    request: Option<PathBuf>,
}

/// The keys that were `given`, or else this machine's.
pub(super) fn trusted(settings: &Settings, given: &[PublicKey]) -> Result<Vec<PublicKey>, Error> {
    if !given.is_empty() {
        return Ok(given.into());
    }
    Ok(settings.home()?.existing_keys()?.map(|own| own.public()).unwrap_or_default())
}

pub(super) async fn issue(
    settings: &Settings,
    args: Issue,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let (ledger, name) = (settings.reader()?, args.call.unwrap_or_else(|| "latest".into()));
    let run = named(&*ledger, &name).await?;
    let seq = match args.seq.or(name.parse().ok().map(CallId::seq)) {
        Some(seq) => seq,
        None => last_call(&*ledger, run).await?,
    };
    let key = settings.ledger_keys()?.checkpoint_key();
    let receipt = Receipt::of_record(&*ledger, CallId::new(run, seq)).await?;
    let report = vetted(settings).await?;
    if may_concern(&report, &[run]) {
        return refuse(&report, "a signature would vouch for damaged records", screen);
    }
    let mut out = Output::to(settings, args.out.as_deref())?;
    out.write(screen, &format!("{:#}\n", receipt.sign(&key)?))?;
    out.finish(screen).map(|()| Outcome::Fine)
}

async fn last_call(ledger: &dyn Ledger, run: RunId) -> Result<u64, Error> {
    let (mut cursor, mut last) = (Cursor::new(run, 0), None);
    while let Some(page) = cursor.page(ledger).await? {
        last = page.iter().rfind(|stored| stored.kind == "call").map(|call| call.seq).or(last);
    }
    last.ok_or_else(|| {
        Error::usage(format!("{run} holds no call; `writgate runs list` shows the others"))
    })
}

pub(super) async fn bundle(
    settings: &Settings,
    args: Bundle,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let ledger = settings.reader()?;
    let mut runs =
        if args.all { writgate_forensics::all_runs(&*ledger).await? } else { Vec::new() };
    let latest = (args.runs.is_empty() && !args.all).then_some("latest");
    for name in args.runs.iter().map(String::as_str).chain(latest) {
        let run = named(&*ledger, name).await?;
        runs.extend((!runs.contains(&run)).then_some(run));
    }
    let key = settings.ledger_keys()?.checkpoint_key();
    let report = vetted(settings).await?;
    if may_concern(&report, &runs) {
        let why = "a seal would vouch for damaged records; `trace --export` saves them unsigned";
        return refuse(&report, why, screen);
    }
    let (mut out, mut writer) =
        (Output::to(settings, args.out.as_deref())?, TraceWriter::default());
    out.write(screen, &TraceWriter::opening(&*ledger, &runs, Map::new()).await?)?;
    let mut walk = Walk::over(&*ledger, &runs, "bundling").await.writing_to(&out);
    while let Some(page) = walk.next(screen).await? {
        page.records.iter().try_for_each(|stored| out.write(screen, &writer.record(stored)))?;
    }
    if walk.is_damaged {
        return Ok(Outcome::Finding);
    }
    out.write(screen, &writer.sealing(&key))?;
    out.finish(screen)?;
    screen::note(GOOD, "sealed by", &key.public());
    Ok(Outcome::Fine)
}

/// Whether a finding may concern one of `runs`.
fn may_concern(report: &Report, runs: &[RunId]) -> bool {
    let concerns = |name: &String| name.parse().is_ok_and(|run| runs.contains(&run));
    report.more_findings > 0 || report.findings.iter().any(|f| f.run.as_ref().is_none_or(concerns))
}

pub(super) fn check_bundle(
    settings: &Settings,
    args: &Signed,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let keys = trusted(settings, &args.public_key)?;
    let check = verify_bundle(input(&args.file)?, &keys).map_err(about(&args.file))?;
    for problem in &check.problems {
        screen.parts(&[(BAD, &"invalid"), (PLAIN, &format!(": {problem}"))])?;
    }
    if let (true, Some(key), Some(at)) = (check.is_valid(), check.key, &check.sealed_at) {
        let (records, runs) = (count(check.records, "record"), count(check.runs.len(), "run"));
        screen.parts(&[
            (GOOD, &"valid"),
            (PLAIN, &format!(": {records} of {runs}, sealed at {at} by {key}")),
        ])?;
    }
    screen.json(&with_verdict(json!(check), "valid", check.is_valid()))?;
    Ok(Outcome::fine_if(check.is_valid()))
}

pub(super) fn check_receipt(
    settings: &Settings,
    args: &ReceiptArgs,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let Signed { file, public_key } = &args.signed;
    let whole = read_json(input(file)?).map_err(about(file))?;
    if whole.get("seal").is_some() {
        // A seal says nothing of the arguments that were asked about, and stdin is used up.
        if args.args.is_some() || args.request.is_some() || file == Path::new("-") {
            let why = "this is an evidence bundle and no receipt; use `writgate verify-bundle`";
            return Err(Error::usage(why));
        }
        return check_bundle(settings, &args.signed, screen);
    }
    let receipt = whole.get("receipt").unwrap_or(&whole);
    let request = args.request.as_deref().map(json_or_file).transpose()?;
    let request = request.as_ref().map(|sent| {
        let text = |key| sent.get(key).and_then(Value::as_str);
        ReceiptRequest {
            principal_id: text("principalId").unwrap_or_default(),
            run_id: text("runId").unwrap_or_default(),
            tool_class: text("toolClass").unwrap_or_default(),
            action: text("action").unwrap_or_default(),
            parameters: sent.get("parameters").unwrap_or(&Value::Null),
            nonce: text("requestNonce"),
        }
    });
    let keys = trusted(settings, public_key)?;
    let mut check = verify_receipt(receipt, &keys, request.as_ref()).map_err(about(file))?;
    if let Some(given) = &args.args {
        check = check.for_arguments(&json_or_file(given)?);
    }

    if let (None, Some(key)) = (&check.problem, check.key) {
        let text = |at| receipt.pointer(at).and_then(Value::as_str).unwrap_or_default();
        let said =
            format!(": {} ({}) at {}", text("/decision"), text("/decisionId"), text("/timestamp"));
        screen.parts(&[(GOOD, &"valid"), (PLAIN, &said)])?;
        if let Some(arguments) = receipt.pointer("/writgate/recordedArguments") {
            screen.line(format!("{} {arguments}", text("/writgate/capability")))?;
        }
        screen.line(text("/reason"))?;
        screen.parts(&[(FAINT, &format!("signed by {key}"))])?;
        match (check.binds_arguments, args.args.is_some() || request.is_some()) {
            (true, true) => screen.line("it is for exactly the arguments given")?,
            (true, false) => {
                screen.line("it binds the exact arguments; compare them with --args")?
            }
            (false, _) => screen.parts(&[(WARY, &"it does not bind the exact arguments")])?,
        }
        if !check.unsigned.is_empty() {
            screen
                .parts(&[(WARY, &format!("no signature covers: {}", check.unsigned.join(", ")))])?;
        }
    } else {
        let problem = check.problem.as_deref().unwrap_or_default();
        screen.parts(&[(BAD, &"invalid"), (PLAIN, &format!(": {problem}"))])?;
    }
    screen.json(&with_verdict(json!(check), "valid", check.is_valid()))?;
    Ok(Outcome::fine_if(check.is_valid()))
}

fn json_or_file(given: &Path) -> Result<Value, Error> {
    match given.to_str().filter(|text| text.trim_start().starts_with('{')) {
        Some(text) => Ok(read_json(text.as_bytes())?),
        None => read_json(input(given)?).map_err(about(given)),
    }
}
