//! Checks the edges between crates against `docs/architecture.md`.

use cargo_metadata::{DependencyKind, Metadata};

use crate::Result;

/// Each crate, and the crates of ours that it may depend on.
const EDGES: &[(&str, &[&str])] = &[
    ("core", &[]),
    ("sandbox", &[]),
    ("audit", &["core"]),
    ("firewall", &["core"]),
    ("inspect", &["core"]),
    ("policy-engine", &["core"]),
    ("taint", &["core"]),
    ("tokens", &["core"]),
    ("executors", &["core", "inspect", "sandbox"]),
    ("postgres", &["audit", "core"]),
    (
        "runtime",
        &["audit", "core", "executors", "firewall", "policy-engine", "postgres", "taint", "tokens"],
    ),
    ("adapters", &["inspect", "runtime"]),
    ("forensics", &["audit", "runtime"]),
    ("attack-sim", &["executors", "runtime"]),
    ("server", &["forensics", "runtime"]),
];

/// Crates with no clock, randomness or I/O, and what would give them one.
const PURE: &[&str] = &["core", "firewall", "inspect", "policy-engine", "taint", "tokens"];
const IMPURE: &[&str] = &["getrandom", "libc", "rand", "reqwest", "rusqlite", "rustix", "tokio"];

pub(crate) fn check(metadata: &Metadata) -> Result {
    let mut faults = Vec::new();
    let libraries = metadata.packages.iter().filter(|package| package.publish.is_none());
    for (name, package) in libraries.filter_map(|p| Some((p.name.strip_prefix("writgate-")?, p))) {
        let needs =
            package.dependencies.iter().filter(|one| one.kind != DependencyKind::Development);
        let needs: Vec<_> = needs.map(|one| (one.name.as_str(), one.optional)).collect();
        faults.extend(faults_of(name, &needs));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

/// What is wrong with the crate `name` needing these packages, each perhaps optionally.
fn faults_of(name: &str, needs: &[(&str, bool)]) -> Vec<String> {
    let Some((_, allowed)) = EDGES.iter().find(|(known, _)| *known == name) else {
        return vec![format!(
            "{name} has no layer; add it to xtask/src/layers.rs and docs/architecture.md"
        )];
    };
    let fault = |&(package, optional): &(&str, bool)| {
        let ours = package.strip_prefix("writgate").map(|rest| rest.trim_start_matches('-'));
        match ours {
            Some(ours) if !allowed.contains(&ours) => {
                Some(format!("{name} must not depend on {package}"))
            }
            None if PURE.contains(&name) && IMPURE.contains(&package) => {
                Some(format!("{name} is pure, and must not depend on {package}"))
            }
            _ if name == "audit"
                && !optional
                && (ours.is_some() || ["tokio", "rusqlite"].contains(&package)) =>
            {
                Some(format!("the audit chain must build without {package}; make it optional"))
            }
            _ => None,
        }
    };
    needs.iter().filter_map(fault).collect()
}

#[cfg(test)]
mod tests {
    use super::faults_of;

    #[test]
    fn each_kind_of_wrong_edge_is_named() {
        assert_eq!(faults_of("taint", &[("writgate-core", false), ("serde", false)]), [""; 0]);
        assert_eq!(
            faults_of("taint", &[("writgate-audit", true)]),
            ["taint must not depend on writgate-audit"]
        );
        assert_eq!(
            faults_of("core", &[("tokio", true)]),
            ["core is pure, and must not depend on tokio"]
        );
        assert_eq!(faults_of("audit", &[("writgate-core", true)]), [""; 0]);
        assert!(faults_of("audit", &[("writgate-core", false)])[0].contains("make it optional"));
        assert!(faults_of("novel", &[])[0].contains("has no layer"));
    }
}
