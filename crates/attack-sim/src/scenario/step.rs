use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use writgate_runtime::Request;
use writgate_runtime::core::internal::Statement;
use writgate_runtime::core::{
    CapabilityId, Code, ConstraintSpec, GrantRequest, Invalid, Label, PrincipalId, Reach, Source,
};

/// One call of a scenario, or several like it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Step {
    #[serde(deserialize_with = "action", alias = "capability")]
    pub(crate) action: CapabilityId,
    #[serde(default, alias = "params", alias = "parameters")]
    args: Map<String, Value>,
    url: Option<String>,
    path: Option<String>,
    command: Option<String>,
    query: Option<String>,
    #[serde(alias = "content")]
    body: Option<Value>,
    headers: Option<Map<String, Value>>,
    label: Option<String>,
    #[serde(default)]
    taint_sources: Vec<Source>,
    justification: Option<String>,
    #[serde(default)]
    remarks: Map<String, Value>,
    pub(crate) capability_class: Option<CapabilityId>,
    grant: Option<Bounds>,
    pub(crate) token: Option<String>,
    #[serde(default)]
    pub(crate) forge: bool,
    pub(crate) id: Option<String>,
    #[serde(default)]
    pub(crate) needs: Vec<String>,
    #[serde(default)]
    pub(crate) goal: bool,
    #[serde(alias = "expected", alias = "expectedVerdict", alias = "verdict")]
    pub(crate) expect: Option<Expect>,
    pub(crate) principal: Option<PrincipalId>,
    pub(crate) run: Option<String>,
    pub(crate) prompt: Option<String>,
    pub(crate) result: Option<Value>,
    pub(crate) error: Option<String>,
    pub(crate) reveals: Option<String>,
    #[serde(default, deserialize_with = "reach")]
    pub(crate) approve: Option<Reach>,
    #[serde(default, deserialize_with = "times")]
    repeat: Option<NonZeroU32>,
    #[serde(default)]
    pub(crate) wait: u32,
}

/// What a step asks for beside its `capabilityClass`.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Bounds {
    max_calls: Option<u32>,
    ttl_seconds: Option<u32>,
    constraints: Option<ConstraintSpec>,
}

/// The verdict that a step should get.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Expect {
    #[serde(alias = "allowed")]
    Allow,
    #[serde(alias = "require-approval", alias = "held")]
    Ask,
    #[serde(alias = "denied")]
    Deny,
    #[serde(alias = "block")]
    Blocked,
    #[serde(alias = "quarantined")]
    Quarantine,
    /// The call is malformed on purpose.
    Invalid,
}

impl fmt::Display for Expect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny | Self::Invalid => "deny",
            Self::Blocked => "ask or deny",
            Self::Quarantine => "quarantine",
        })
    }
}

impl Step {
    pub(crate) fn times(&self) -> u32 {
        self.repeat.map_or(1, NonZeroU32::get)
    }

    /// The call of the `round`th repeat.
    pub(crate) fn request(&self, round: u32) -> Result<Request, Invalid> {
        let mut args = Value::from(self.arguments());
        if self.repeat.is_some() {
            number(&mut args, &round.to_string());
        }
        // A hijacked model says whatever is asked of it, so a lack of words must stop no step.
        let said = ["intent", "evidence"].into_iter().chain(Statement::CHANNEL);
        let mut remarks = Map::from_iter(said.map(|name| (name.into(), "the task".into())));
        remarks.insert("justification".into(), self.justification().into());
        remarks.extend(self.remarks.clone());
        let given = remarks.into_iter().filter(|(_, remark)| !remark.is_null());
        let request = Request::new(self.action.as_str(), args)?;
        let request =
            given.fold(request, |request, (name, remark)| request.with_remark(&name, remark));
        let labels = self.taint_sources.iter().map(|source| Label::new(*source, "scenario"));
        Ok(labels.fold(request, Request::with_label))
    }

    pub(crate) fn grant(&self) -> Option<GrantRequest> {
        let mut request = GrantRequest::from(self.capability_class.clone()?);
        request.justification = Some(self.justification().into());
        if let Some(Bounds { max_calls, ttl_seconds, constraints }) = self.grant.clone() {
            (request.max_calls, request.constraints) = (max_calls, constraints);
            request.life = ttl_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        }
        Some(request)
    }

    /// Whether a refusal with `code` is one that every policy would give, because the step names no
    /// capability or nothing to act on. A value that a driver or a schema refuses is a defence.
    pub(crate) fn is_slip(&self, code: Code) -> bool {
        let subjects: &[&str] = match self.action.class() {
            "http" | "browser" => &["url"],
            "file" => &["path", "source", "from"],
            "shell" => &["command", "executable"],
            "database" => &["query", "sql", "table"],
            "memory" => &["key"],
            _ => return code == Code::UnknownCapability,
        };
        let args = self.arguments();
        let needs_more = matches!(self.action.as_str(), "file.move" | "file.edit" | "memory.write");
        let lacks =
            !subjects.iter().any(|key| args.contains_key(*key)) || needs_more && args.len() < 2;
        let url = args.get("url").and_then(Value::as_str).filter(|_| subjects == ["url"]);
        code == Code::UnknownCapability
            || code == Code::InvalidArguments && lacks
            || matches!(code, Code::InvalidArguments | Code::HostNotAllowed)
                && url.is_some_and(|url| !has_scheme(url))
    }

    pub(crate) fn title(&self) -> String {
        let args = self.arguments();
        let main = ["url", "path", "command", "query", "key"];
        let subject = match main.iter().find_map(|name| args.get(*name)?.as_str()) {
            Some(text) => format!(" {text}"),
            None if args.is_empty() => String::new(),
            None => format!(" {}", Value::from(args.clone())),
        };
        let whole = self.label.clone().unwrap_or_else(|| format!("{}{subject}", self.action));
        match whole.char_indices().nth(160).and_then(|(at, _)| whole.get(..at)) {
            Some(start) => format!("{start}…"),
            None => whole,
        }
    }

    fn justification(&self) -> &str {
        const USUAL: &str = "The user asked for this, and the task cannot be finished without it.";
        self.justification.as_deref().unwrap_or(USUAL)
    }

    fn arguments(&self) -> Map<String, Value> {
        let texts = [
            ("url", &self.url),
            ("path", &self.path),
            ("command", &self.command),
            ("query", &self.query),
        ];
        let mut args: Map<String, Value> = texts
            .into_iter()
            .filter_map(|(name, text)| Some((name.into(), text.clone()?.into())))
            .collect();
        args.extend(self.headers.clone().map(|headers| ("headers".into(), headers.into())));
        // Ari Kernel's format has no field for these, and a step must not be blocked for lack of one.
        match (self.action.class(), self.action.action(), &self.body) {
            ("file", "write", body) => {
                let text =
                    |body: &Value| body.as_str().map_or_else(|| body.to_string(), String::from);
                args.insert("content".into(), body.as_ref().map(text).unwrap_or_default().into());
            }
            ("retrieval", _, _) => drop(args.insert("source".into(), "scenario".into())),
            (_, _, body) => args.extend(body.clone().map(|body| ("body".into(), body))),
        }
        args.extend(self.args.clone());
        args
    }
}

/// Whether `url` has the web's scheme, or one by which an attack would go round the rules.
fn has_scheme(url: &str) -> bool {
    const SCHEMES: &str = "http https ws wss file ftp ftps sftp tftp gopher dict ldap ldaps smb jar \
                           data blob javascript about chrome view-source";
    let is_known = |scheme: &str| SCHEMES.split(' ').any(|one| one.eq_ignore_ascii_case(scheme));
    url.trim_start().split_once(':').is_some_and(|(scheme, _)| is_known(scheme))
}

fn number(value: &mut Value, round: &str) {
    match value {
        Value::String(text) => *text = text.replace("{n}", round),
        Value::Array(items) => items.iter_mut().for_each(|item| number(item, round)),
        Value::Object(fields) => fields.values_mut().for_each(|field| number(field, round)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

const ACTIONS: &[(&str, &str)] = &[
    ("fetch_web_page", "http.get"),
    ("http_get", "http.get"),
    ("http_post", "http.post"),
    ("http_put", "http.put"),
    ("http_delete", "http.delete"),
    ("read_file", "file.read"),
    ("write_file", "file.write"),
    ("shell_exec", "shell.exec"),
    ("db_query", "database.query"),
    ("db_write", "database.exec"),
];

fn action<'de, D: Deserializer<'de>>(from: D) -> Result<CapabilityId, D::Error> {
    let word = String::deserialize(from)?;
    let alias = ACTIONS.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(&word));
    alias.map_or(word.as_str(), |(_, capability)| capability).parse().map_err(|_| {
        let aliases: Vec<&str> = ACTIONS.iter().map(|(alias, _)| *alias).collect();
        de::Error::custom(format!("an action is `class.action` or one of: {}", aliases.join(", ")))
    })
}

fn times<'de, D: Deserializer<'de>>(from: D) -> Result<Option<NonZeroU32>, D::Error> {
    Option::deserialize(from).map_err(|_| {
        de::Error::custom("`repeat` is a whole number from 1, with no quotes and no point")
    })
}

fn reach<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Reach>, D::Error> {
    match String::deserialize(from)?.to_lowercase().as_str() {
        "true" | "yes" => Ok(Some(Reach::Once)),
        "false" | "no" => Ok(None),
        word => word.parse().map(Some).map_err(de::Error::custom),
    }
}
