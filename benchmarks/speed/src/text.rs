//! Work whose cost should follow the length of a text.

use sha2::{Digest, Sha256};
use writgate_firewall::ContextFirewall;
use writgate_inspect::shell;
use writgate_runtime::core::Firewall;

use crate::{Result, report, time};

pub(crate) fn measure() -> Result {
    let (firewall, source) = (ContextFirewall::new(), include_str!("call.rs").repeat(200));
    let redact = time(5, || firewall.redact_text(&source).len());
    report(
        "redacting 1 MB of source / its SHA-256",
        "µs",
        redact,
        time(5, || Sha256::digest(&source)),
        4.0,
    );

    let analyse = |commands: usize| -> Result<f64> {
        let line = vec!["grep -n 'a b' src/lib.rs"; commands].join(" && ");
        if shell::analyse(&line).is_opaque() {
            return Err("the line was not analysed to its end".into());
        }
        Ok(time(10, || shell::analyse(&line)) / commands as f64)
    };
    report("analysing a command, in a line of 900 / of 90", "µs", analyse(900)?, analyse(90)?, 1.5);
    Ok(())
}
