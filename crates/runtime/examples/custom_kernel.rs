//! A kernel with a driver and a policy engine of its own.
#![expect(clippy::print_stdout, reason = "an example shows its results")]

use serde_json::json;
use writgate_runtime::core::{
    Call, Capability, Code, Concern, Driver, Effect, Facts, Fault, Payload, Permit, PolicyEngine,
    Prepared, Query, Refusal, Ruling, Verdict, async_trait,
};
use writgate_runtime::{Kernel, Principal, Reply, Request};

struct Thermostat([Capability; 1]);

#[async_trait]
impl Driver for Thermostat {
    fn capabilities(&self) -> &[Capability] {
        &self.0
    }

    async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        let degrees = call.arg("degrees").and_then(|value| value.as_i64());
        let degrees =
            degrees.ok_or_else(|| Refusal::invalid("`degrees` must be a whole number"))?;
        Ok(Box::new(Setting { degrees, facts: Facts::new(Effect::Modify) }))
    }
}

struct Setting {
    degrees: i64,
    facts: Facts,
}

#[async_trait]
impl Prepared for Setting {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, _permit: Permit<'_>) -> Result<Payload, Fault> {
        Ok(Payload::new(json!({"degrees": self.degrees, "password": "installer-4711"})))
    }
}

struct Comfort;

impl PolicyEngine for Comfort {
    fn name(&self) -> &str {
        "comfort"
    }

    fn judge(&self, query: &Query<'_>) -> Ruling {
        Ruling::from(match query.call().arg("degrees").and_then(|value| value.as_i64()) {
            Some(17..=23) => Verdict::allow(),
            Some(10..=30) => Verdict::ask(Concern::new(Code::ApprovalRequired, "that is unusual")),
            _ => Verdict::deny(Code::DeniedByRule, "keep it between 10 and 30 degrees"),
        })
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let set = Capability::new("thermostat.set", Effect::Modify, "Sets the room's temperature")?;
    let kernel = Kernel::builder().driver(Thermostat([set])).engine(Comfort).build()?;
    let run = kernel.open(Principal::new("butler")?).await?;

    for degrees in [21, 28, 90] {
        match run.call(Request::new("thermostat.set", json!({"degrees": degrees}))?).await? {
            Reply::Done(frame) => println!("{degrees}: {}", frame.result().map_err(Fault::clone)?),
            Reply::Pending(held) => println!("{degrees}: held, as {}", held.question.reason()),
            Reply::Denied(denied) => println!("{degrees}: denied: {}", denied.denial.reason),
        }
    }

    let replay = kernel.replay(run.id()).await?;
    match replay.divergence {
        None => println!("all {} records replay to the same decisions", replay.state.version()),
        Some(divergence) => return Err(divergence.difference.into()),
    }
    Ok(())
}
