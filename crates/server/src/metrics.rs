//! Counts in Prometheus's text format. No label holds anything that a caller chose.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use writgate_runtime::core::Decided;

use crate::app::App;
use crate::lock;
use crate::route::Route;

/// The upper bounds of the histogram, in seconds.
const BUCKETS: [f64; 8] = [0.000_25, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];

#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<(&'static str, &'static str), Served>>);

/// What one route has done.
#[derive(Clone, Default)]
struct Served {
    statuses: BTreeMap<u16, u64>,
    verdicts: BTreeMap<Decided, u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub(crate) fn count(
        &self,
        route: &Route,
        status: StatusCode,
        verdict: Option<Decided>,
        took: Duration,
    ) {
        let (mut all, seconds) = (lock(&self.0), took.as_secs_f64());
        let served = all.entry((route.path, route.verb())).or_default();
        *served.statuses.entry(status.as_u16()).or_default() += 1;
        if let Some(verdict) = verdict {
            *served.verdicts.entry(verdict).or_default() += 1;
        }
        let buckets = served.within.iter_mut().zip(BUCKETS);
        buckets.for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        served.seconds += seconds;
    }
}

pub(crate) fn write(out: &mut String, app: &App) -> fmt::Result {
    let station = &app.station;
    let all = lock(&station.metrics.0).clone();
    let routes = || {
        all.iter().map(|((path, verb), one)| (format!(r#"method="{verb}",route="{path}""#), one))
    };
    let head = |out: &mut String, name: &str, kind: &str, help: &str| {
        writeln!(out, "# HELP writgate_{name} {help}\n# TYPE writgate_{name} {kind}")
    };

    head(out, "requests_total", "counter", "Requests answered.")?;
    for (route, served) in routes() {
        for (status, count) in &served.statuses {
            writeln!(out, r#"writgate_requests_total{{{route},status="{status}"}} {count}"#)?;
        }
    }
    head(out, "decisions_total", "counter", "Verdicts given.")?;
    for (route, served) in routes() {
        for (verdict, count) in &served.verdicts {
            writeln!(out, r#"writgate_decisions_total{{{route},verdict="{verdict}"}} {count}"#)?;
        }
    }
    head(out, "request_duration_seconds", "histogram", "From a request's head to its reply.")?;
    for (route, served) in routes() {
        let name = "writgate_request_duration_seconds";
        let total: u64 = served.statuses.values().sum();
        for (bound, count) in BUCKETS.iter().zip(served.within) {
            writeln!(out, r#"{name}_bucket{{{route},le="{bound}"}} {count}"#)?;
        }
        writeln!(out, r#"{name}_bucket{{{route},le="+Inf"}} {total}"#)?;
        writeln!(out, "{name}_sum{{{route}}} {}\n{name}_count{{{route}}} {total}", served.seconds)?;
    }
    let (up, failed) = (!station.readiness.is_away(), station.reloads.has_failed());
    let missed = app.kernel.missed_by_sinks();
    for (name, kind, help, value) in [
        ("ledger_up", "gauge", "0 while the ledger cannot commit.", up.into()),
        ("reload_failed", "gauge", "1 while old settings stay in force.", failed.into()),
        ("sink_backlog", "gauge", "Records that the sinks have not taken.", missed),
    ] {
        head(out, name, kind, help)?;
        writeln!(out, "writgate_{name} {value}")?;
    }
    Ok(())
}
