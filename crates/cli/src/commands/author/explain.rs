use std::io;

use serde_json::json;
use writgate_attack_sim::{Explanation, Finding, Inquiry};
use writgate_runtime::core::{self, Decided, Label, Source};
use writgate_runtime::{Principal, Request};

use super::trusted_policy;
use crate::screen::{BAD, BOLD, FAINT, PLAIN, Screen, WARY, style_of};
use crate::settings::Settings;
use crate::{Error, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What is called, as in file.read or mcp.github.create_issue
    capability: String,
    /// Its arguments
    #[arg(value_name = "ARGS_JSON", default_value = "{}")]
    arguments: String,
    /// Who calls
    #[arg(long, value_name = "ID", default_value = "agent")]
    principal: String,
    /// A role of the caller
    #[arg(long, value_delimiter = ',')]
    role: Vec<String>,
    /// An attribute of the caller
    #[arg(long, value_name = "NAME=VALUE")]
    attribute: Vec<String>,
    /// Input that the run has taken in, such as web or email
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', aliases = ["taint-sources", "label"])]
    taint: Vec<Source>,
    /// A call that the run made before
    #[arg(long, num_args = 2, value_names = ["CAPABILITY", "ARGS_JSON"])]
    after: Vec<String>,
    /// The user's prompt
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The caller's justification
    #[arg(long, value_name = "TEXT")]
    justification: Option<String>,
    /// The caller's intent
    #[arg(long, value_name = "TEXT")]
    intent: Option<String>,
    /// Explain a check, as a hook makes: the host runs the call, outside any sandbox
    #[arg(long)]
    check: bool,
}

pub(crate) async fn run(
    settings: &Settings,
    args: Args,
    screen: &mut Screen,
) -> Result<Outcome, Error> {
    let mut call = request(&args.capability, &args.arguments)?;
    for source in args.taint {
        call = call.with_label(Label::new(source, "--taint"));
    }
    for (name, remark) in [("justification", args.justification), ("intent", args.intent)] {
        call = remark.into_iter().fold(call, |call, remark| call.with_remark(name, remark));
    }
    let mut principal =
        args.role.into_iter().fold(Principal::new(&args.principal)?, Principal::with_role);
    for given in &args.attribute {
        let pair = given.split_once('=');
        let (name, value) = pair.ok_or_else(|| Error::usage("write --attribute NAME=VALUE"))?;
        principal = principal.with_attribute(name, value);
    }
    let root = settings.rooted().places()?;
    let mut inquiry = Inquiry::new(call).principal(principal).root(root.root());
    inquiry = args.prompt.into_iter().fold(inquiry, Inquiry::prompt);
    for [capability, arguments] in args.after.as_chunks().0 {
        inquiry = inquiry.after(request(capability, arguments)?);
    }
    if args.check {
        inquiry = inquiry.run_by_host();
    }
    let explanation = inquiry.explain(&trusted_policy(settings)?).await?;
    show(&args.capability, &explanation, screen)?;
    screen.json(&json!(explanation))?;
    Ok(Outcome::fine_if(explanation.decision.verdict == Decided::Allow))
}

fn request(capability: &str, arguments: &str) -> Result<Request, Error> {
    let arguments = core::json::parse(arguments.as_bytes()).map_err(|why| {
        Error::usage(format!("{why}; give the arguments as JSON, as in '{{\"path\": \"a.txt\"}}'"))
    })?;
    Ok(Request::new(capability, arguments)?)
}

fn show(capability: &str, told: &Explanation, screen: &mut Screen) -> io::Result<()> {
    let Finding { verdict, stage, .. } = &told.decision;
    let by = if *verdict == Decided::Allow { String::new() } else { format!(", by {stage}") };
    let headline = format!(": {capability} under {}{by}", told.policy);
    screen.parts(&[(style_of(*verdict), verdict), (PLAIN, &headline)])?;
    screen.paragraph(2, PLAIN, &told.decision.reason)?;
    source(&told.decision).iter().try_for_each(|place| screen.paragraph(2, BOLD, place))?;
    if told.quarantines {
        screen.paragraph(2, BAD, "It also quarantines the run.")?;
    }
    if told.observed {
        screen.paragraph(
            2,
            WARY,
            "OBSERVE MODE: this verdict is only recorded, and the call runs.",
        )?;
    }
    let touches = told.facts.touches.iter().map(|fact| format!("; {} {fact}", fact.effect()));
    screen.line("")?;
    screen.line(format_args!("Effect: {}{}", told.facts.effect, String::from_iter(touches)))?;
    for one in &told.stages {
        let note = source(one).map(|place| format!("  {place}")).unwrap_or_default();
        let (stage, verdict) = (format!("  {:<15}", one.stage), one.verdict.to_string());
        screen.parts(&[(PLAIN, &stage), (style_of(one.verdict), &verdict), (FAINT, &note)])?;
        if one.verdict != Decided::Allow && one.reason != told.decision.reason {
            screen.paragraph(17, FAINT, &one.reason)?;
        }
    }
    if let Some(fix) = &told.fix {
        screen.line("")?;
        screen.parts(&[(BOLD, &"The smallest change that was found to allow it:")])?;
        fix.changes.iter().try_for_each(|change| screen.line(format_args!("  - {change}")))?;
        screen.line("In a file that extends the policy, or merged into it:")?;
        screen.line("")?;
        fix.yaml.lines().try_for_each(|line| screen.line(line))?;
    }
    if let Some(obstacle) = &told.obstacle {
        screen.line("")?;
        screen.parts(&[(BOLD, &"No small change to the policy allows it.")])?;
        if *obstacle != told.decision.reason {
            screen.paragraph(2, PLAIN, &format!("What remains: {obstacle}"))?;
        }
    }
    Ok(())
}

/// The rule and its line.
fn source(finding: &Finding) -> Option<String> {
    match (&finding.rule, &finding.place) {
        (Some(rule), Some(place)) => Some(format!("{rule}, at {place}")),
        (None, Some(place)) => Some(format!("the entitlement at {place}")),
        (rule, None) => rule.clone(),
    }
}
