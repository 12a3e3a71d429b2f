//! Beside Cedar and weaver-kernel themselves, which `cargo xtask bench peers` sets up.

use std::process::Command;

use crate::{Result, call, decision, report};

pub(crate) async fn measure() -> Result {
    let target = crate::binary()?.ancestors().nth(2).ok_or("no target folder")?.join("peers");
    for (rules, most) in [(10, 0.1), (1000, 1.0 / 300.0)] {
        let cedar =
            micros(Command::new(target.join("release/cedar-decide")).arg(rules.to_string()))?;
        let work = format!("decision among {rules} rules / Cedar's");
        report(&work, "µs", decision::decide("equality", rules)?, cedar, most);
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../peers/weaver_call.py");
    let weaver = micros(Command::new(target.join("venv/bin/python")).arg(script))?;
    report("read call / weaver-kernel's", "µs", call::read().await?, weaver, 1.0);
    Ok(())
}

fn micros(peer: &mut Command) -> Result<f64> {
    let output = peer.output().map_err(|why| format!("{peer:?}: {why}"))?;
    let printed = String::from_utf8(output.stdout)?.trim().parse();
    Ok(printed.map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?)
}
