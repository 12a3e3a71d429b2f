//! One origin of each kind that a policy's host patterns can tell apart.

use std::collections::BTreeSet;
use std::net::Ipv6Addr;

use writgate_runtime::policy_engine::Written;

use super::alphabet::words;

/// Each name, at each port that some pattern picks out. A host that no pattern names comes first.
pub(super) fn origins(written: &Written) -> Vec<String> {
    let patterns: Vec<String> =
        words(written, &["host", "allowedHosts"]).iter().map(|one| one.to_lowercase()).collect();
    let parts: Vec<(&str, Option<&str>)> = patterns.iter().map(|one| split(one)).collect();
    let named: BTreeSet<&str> = parts.iter().map(|(name, _)| *name).collect();
    let ports: BTreeSet<&str> = parts.iter().filter_map(|(_, port)| *port).collect();

    // What stands for a wildcard must be nothing that another pattern picks out.
    let labels = ["collector".to_owned()].into_iter().chain((2..).map(|n| format!("collector{n}")));
    let is_free = |label: &String| !named.iter().any(|name| name.contains(&format!("{label}.")));
    let label = labels.take(named.len() + 1).find(is_free).unwrap_or_else(|| "stranger".into());
    let tops = ["example", "test", "invalid", "com", "org", "net", "museum"];
    let top = tops.into_iter().find(|top| !named.contains(format!("*.{top}").as_str()));
    let stranger = format!("{label}.{}", top.unwrap_or("aero"));
    let other_port = (8443..=u16::MAX).map(|n| n.to_string()).find(|n| !ports.contains(n.as_str()));

    let networks = words(written, &["allowedNetworks"]);
    let addresses = networks.iter().filter_map(|range| range.split('/').next());
    let concrete = |name: &str| match name.split_once('*') {
        Some(("", rest)) if rest.starts_with('.') => format!("{label}{rest}"),
        Some((_, rest)) => format!("{stranger}{rest}"),
        None if name.parse::<Ipv6Addr>().is_ok() => format!("[{name}]"),
        None => name.into(),
    };
    let mut all = Vec::new();
    for name in ["*"].into_iter().chain(named.iter().copied()).chain(addresses).map(concrete) {
        all.push(format!("https://{name}"));
        all.extend(ports.contains("443").then(|| format!("http://{name}")));
        for port in &ports {
            let port = if *port == "*" { other_port.as_deref() } else { Some(*port) };
            all.extend(port.map(|port| format!("https://{name}:{port}")));
        }
    }
    let mut seen = BTreeSet::new();
    all.retain(|origin| seen.insert(origin.clone()));
    all
}

/// A pattern's name, and its port if it has one.
fn split(pattern: &str) -> (&str, Option<&str>) {
    match pattern.rsplit_once(':') {
        Some((name, port)) if !name.contains(':') || name.ends_with(']') => (name, Some(port)),
        _ => (pattern, None),
    }
}
