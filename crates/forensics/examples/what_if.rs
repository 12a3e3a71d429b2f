//! Records a run under one preset, and lists the verdicts that a stricter one would change.
#![expect(clippy::print_stdout, reason = "an example shows its result")]

use serde_json::json;
use writgate_forensics::{Difference, Replayed, Replayer, inert};
use writgate_runtime::core::Stored;
use writgate_runtime::{Kernel, Preset, Principal, Request};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kernel = Kernel::builder().preset(Preset::Safe).build()?;
    let run = kernel.open(Principal::new("assistant")?).await?;
    for path in ["data/prices.csv", "docs/plan.md"] {
        // A check is decided and recorded, and nothing is read.
        drop(run.check(Request::new("file.read", json!({"path": path}))?).await?);
    }

    let mut replayer = Replayer::what_if(Preset::Strict.into(), Kernel::builder().places()?)?;
    let show = |_: &Stored, replayed: Replayed| {
        if let Some(Difference::Changed(changed)) = replayed.difference {
            let now = changed.now.map_or("unknown".into(), |verdict| verdict.to_string());
            println!("{}: {} -> {now}", inert(&replayed.moment.title), changed.was);
            println!("  {}", inert(&changed.reason));
        }
    };
    replayer.read(kernel.ledger(), run.id(), show).await?;
    let totals = replayer.totals();
    println!("{} of {} verdicts would change", totals.changed, totals.requests);
    Ok(())
}
