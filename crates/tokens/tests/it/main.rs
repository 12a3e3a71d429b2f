//! The token providers, through their public interface.
#![expect(clippy::unwrap_used, reason = "tests may unwrap")]

mod conformance;
mod format;

use writgate_core::{ConstraintSpec, Grant, GrantId, Places, RunId, Timestamp};

const OLD: [u8; 32] = [0xA7; 32];
const NEW: [u8; 32] = [0xB9; 32];

fn grant() -> Grant {
    within("/ws", vec!["./döcs/**/*.md".into()])
}

fn within(root: &str, paths: Vec<String>) -> Grant {
    let id = GrantId::new(RunId::from_bytes([7; 8]), 3);
    let (principal, capability) = ("agent".parse().unwrap(), "file.read".parse().unwrap());
    let mut grant = Grant::new(id, principal, capability, Timestamp::from_millis(300_000));
    let mut spec = ConstraintSpec::default();
    spec.denied_paths = Some(paths);
    grant.constraints = spec.resolve(&Places::new(root, None)).unwrap();
    grant.max_calls = 10;
    grant
}
