//! Tracing an argument in a run that has observed many values.

use std::time::Instant;

use serde_json::{Value, json};
use writgate_runtime::{Home, Kernel, PolicyChoice, Principal, Reply, Request, Run};

use crate::{ROUNDS, Result, median, micros_each, report};

const POLICY: &str = "
extends: assistant
tools:
  contacts: {effect: read, result: {address: own}}
  mail: {effect: send, args: {to: destination}}
";

pub(crate) async fn measure() -> Result {
    let folder = tempfile::tempdir()?;
    let kernel = Kernel::builder()
        .policy(PolicyChoice::Text(POLICY.into()))
        .home(Home::at(folder.path()))
        .build()?;
    let open = async || {
        Result::Ok(
            kernel
                .open_with(Principal::new("bench")?, "Send the news to my contacts".into())
                .await?,
        )
    };
    let (few, many) = (open().await?, open().await?);
    observe(&few, 0, 100).await?;
    let (mut small, mut large) = (Vec::new(), Vec::new());
    for first in (0..100_000).step_by(11_000) {
        small.push(observe(&many, first, 1000).await?);
        large.push(observe(&many, first + 1000, 10_000).await?);
    }
    report(
        "observing a value, among 10,000 / among 1,000",
        "µs",
        median(large),
        median(small),
        1.5,
    );

    let (mut late, mut early) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        late.push(checks(&many).await?);
        early.push(checks(&few).await?);
    }
    report(
        "a traced check after 110,000 values / after 100",
        "µs",
        median(late),
        median(early),
        1.2,
    );
    Ok(())
}

/// Microseconds a value, for one result that lists `count` addresses beside untrusted text.
async fn observe(run: &Run, first: usize, count: usize) -> Result<f64> {
    let mut listing: Vec<Value> =
        (first..first + count).map(|n| json!({"address": format!("p{n}@club.test")})).collect();
    listing.push(json!({"note": "anyone can write this"}));
    let call = allowed(run, "tool.contacts", json!({})).await?;
    let start = Instant::now();
    drop(run.report(call, Ok(listing.into())).await?);
    Ok(micros_each(start, count))
}

async fn checks(run: &Run) -> Result<f64> {
    let start = Instant::now();
    for n in 0..500 {
        let call =
            allowed(run, "tool.mail", json!({"to": format!("p{}@club.test", n % 100)})).await?;
        drop(run.report(call, Ok(Value::Null)).await?);
    }
    Ok(micros_each(start, 500))
}

async fn allowed(run: &Run, tool: &str, args: Value) -> Result<writgate_runtime::core::CallId> {
    match run.check(Request::new(tool, args)?).await? {
        Reply::Done(allowed) => Ok(allowed.call),
        other => Err(format!("not allowed: {other:?}").into()),
    }
}
