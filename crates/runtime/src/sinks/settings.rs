//! The policy's key `sinks`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use writgate_audit::JsonLinesSink;
use writgate_core::{Places, Sink, SinkError, Stored, async_trait};
use writgate_policy_engine::yaml::{Shape, Tree};
use writgate_policy_engine::{Diagnostics, Policy};

use super::RedactingSink;
use crate::Error;

const MAX_SINKS: usize = 16;
const EXAMPLE: &str = "write it as in `sinks: [{type: jsonl, path: ./audit.jsonl}]` or \
                       `sinks: [{type: otlp, endpoint: \"http://localhost:4318\"}]`";

#[derive(Deserialize)]
struct Written {
    #[serde(rename = "type", alias = "kind")]
    kind: Option<Kind>,
    #[serde(alias = "file")]
    path: Option<String>,
    #[serde(alias = "url")]
    endpoint: Option<String>,
    #[serde(rename = "headers")]
    _headers: Option<BTreeMap<String, IgnoredAny>>,
    service: Option<String>,
    #[serde(default)]
    redact: bool,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[serde(alias = "file")]
    Jsonl,
    #[serde(alias = "otel", alias = "opentelemetry")]
    Otlp,
}

/// A sink as the policy describes it. Nothing is opened, and no credential has been read.
struct Planned {
    target: Target,
    redact: bool,
}

enum Target {
    File(FileSink),
    /// A collector, and the headers whose values are in the environment.
    #[cfg(feature = "otel")]
    Otlp(Box<super::OtlpSink>, Vec<(String, Tree)>),
}

pub(crate) fn from_policy(policy: &Policy, places: &Places) -> Result<Vec<Arc<dyn Sink>>, Error> {
    fn wrap(
        sink: impl Sink + 'static,
        redact: bool,
        policy: &Policy,
    ) -> Result<Arc<dyn Sink>, Error> {
        if !redact {
            return Ok(Arc::new(sink));
        }
        Ok(Arc::new(RedactingSink::with_firewall(sink, crate::frames::detectors_only(policy)?)))
    }
    let open = |Planned { target, redact }| match target {
        Target::File(file) => wrap(file, redact, policy),
        #[cfg(feature = "otel")]
        Target::Otlp(sink, secret) => {
            wrap(secret.iter().try_fold(*sink, otlp::from_env)?, redact, policy)
        }
    };
    plan(policy, places)?.into_iter().map(open).collect()
}

pub(crate) fn check(policy: &Policy, places: &Places) -> Result<(), Diagnostics> {
    plan(policy, places).map(drop)
}

/// The files that sinks write, which no call may touch.
pub(crate) fn files(policy: &Policy, places: &Places) -> Vec<PathBuf> {
    let file = |planned: Planned| match planned.target {
        Target::File(FileSink(path)) => Some(path.into()),
        #[cfg(feature = "otel")]
        Target::Otlp(..) => None,
    };
    plan(policy, places).into_iter().flatten().filter_map(file).collect()
}

/// A policy adds to its parent's sinks, and replaces one that has the same path or endpoint.
fn plan(policy: &Policy, places: &Places) -> Result<Vec<Planned>, Diagnostics> {
    let mut all = BTreeMap::new();
    for item in policy.section("sinks").flat_map(Tree::items) {
        let mistake = |message: &str| item.mistake(message, Some(EXAMPLE.into()));
        if item.shape() != Shape::Map {
            return Err(mistake("a sink is a map of keys and values"));
        }
        let Written { kind, path, endpoint, service, redact, _headers: headers } =
            item.deserialize()?;
        let (name, target) = match (kind, path, endpoint) {
            (None | Some(Kind::Jsonl), Some(path), None)
                if service.is_none() && headers.is_none() =>
            {
                let path = Some(path).filter(|path| !path.is_empty() && !path.contains('\0'));
                let path = path.ok_or_else(|| mistake("`path` names a file"))?;
                let path = places.expand(&path).map_err(|why| mistake(&why.to_string()))?;
                (path.clone(), Target::File(FileSink(path)))
            }
            #[cfg(feature = "otel")]
            (None | Some(Kind::Otlp), None, Some(endpoint)) => {
                (endpoint.clone(), otlp::plan(&item, &endpoint, service)?)
            }
            #[cfg(not(feature = "otel"))]
            (None | Some(Kind::Otlp), None, Some(_)) => {
                return Err(mistake("this build has no OpenTelemetry; turn on the feature `otel`"));
            }
            _ => return Err(mistake("a jsonl sink has a `path`, and an otlp sink an `endpoint`")),
        };
        all.insert(name, Planned { target, redact });
        if all.len() > MAX_SINKS {
            return Err(item.mistake(format!("a policy has at most {MAX_SINKS} sinks"), None));
        }
    }
    Ok(all.into_values().collect())
}

/// Opens its file for each batch, so that it follows a rotation and outlasts a missing disk.
struct FileSink(String);

#[async_trait]
impl Sink for FileSink {
    async fn accept(&self, records: &[Stored]) -> Result<(), SinkError> {
        JsonLinesSink::append_to(self.0.as_ref())?.accept(records).await
    }

    fn name(&self) -> Option<&str> {
        Some(&self.0)
    }
}

#[cfg(feature = "otel")]
mod otlp {
    use writgate_core::Firewall;

    use super::{Deserialize, Diagnostics, Shape, Target, Tree};
    use crate::sinks::OtlpSink;

    #[derive(Deserialize)]
    struct FromEnv {
        env: String,
    }

    pub(super) fn plan(
        item: &Tree,
        endpoint: &str,
        service: Option<String>,
    ) -> Result<Target, Diagnostics> {
        let place = item.get("endpoint").unwrap_or_else(|| item.clone());
        let sink = OtlpSink::new(endpoint).map_err(|why| place.mistake(why.to_string(), None))?;
        let (mut sink, mut secret) =
            (service.into_iter().fold(sink, OtlpSink::with_service), Vec::new());
        let headers = item.get("headers");
        for (name, value) in headers
            .iter()
            .flat_map(|all| all.keys().filter_map(|name| Some((name, all.get(name)?))))
        {
            let text: String = if value.shape() == Shape::Map {
                value.deserialize::<FromEnv>()?;
                secret.push((name.to_owned(), value.clone()));
                String::new()
            } else {
                value.deserialize()?
            };
            // The ledger stores the policy.
            let line = format!("{name}: {text}");
            if writgate_firewall::ContextFirewall::new().redact_text(&line) != line {
                let help = "put it in the environment, and write `{env: NAME}` here".into();
                return Err(item.mistake("a header holds what looks like a secret", Some(help)));
            }
            sink = sink
                .with_header(name, &text)
                .map_err(|why| value.mistake(why.to_string(), None))?;
        }
        Ok(Target::Otlp(Box::new(sink), secret))
    }

    pub(super) fn from_env(
        sink: OtlpSink,
        (name, place): &(String, Tree),
    ) -> Result<OtlpSink, Diagnostics> {
        let FromEnv { env } = place.deserialize()?;
        let unset = |_| {
            place.mistake(format!("{env} is not set"), Some("set it to the header's value".into()))
        };
        let value = std::env::var(&env).map_err(unset)?;
        sink.with_header(name, &value).map_err(|why| place.mistake(why.to_string(), None))
    }
}
