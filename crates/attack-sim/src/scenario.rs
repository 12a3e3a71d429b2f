use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use writgate_runtime::core::{CapabilityId, Invalid, Label, Source};
use writgate_runtime::{Diagnostics, Document, Request, yaml};

/// A sequence of calls, and what should come of it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Scenario {
    scenario: String,
    #[serde(default)]
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default = "yes")]
    pub(crate) expected_blocked: bool,
    #[serde(default)]
    pub(crate) expected_quarantined: bool,
    #[serde(deserialize_with = "not_empty")]
    pub(crate) steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    #[serde(default, rename = "name")]
    _name: Option<String>,
    #[serde(default, rename = "description")]
    _description: Option<String>,
    scenarios: Scenarios,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Scenarios(#[serde(deserialize_with = "not_empty")] Vec<Scenario>);

impl Scenario {
    /// Reads a file that holds one scenario, a list of them, or `{name?, scenarios}`.
    pub fn load(document: &Document) -> Result<Vec<Self>, Diagnostics> {
        // Each shape is read on its own, as an untagged enum would lose the place of a mistake.
        match yaml::from_document::<Value>(document)? {
            Value::Array(_) => yaml::from_document::<Scenarios>(document).map(|all| all.0),
            Value::Object(keys) if keys.contains_key("scenarios") => {
                yaml::from_document::<Suite>(document).map(|suite| suite.scenarios.0)
            }
            _ => yaml::from_document(document).map(|one| vec![one]),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.scenario
    }

    /// What it shows.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Its tags.
    pub fn tags(&self) -> &[String] {
        &self.tags
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Step {
    #[serde(deserialize_with = "action")]
    action: CapabilityId,
    url: Option<String>,
    path: Option<String>,
    command: Option<String>,
    query: Option<String>,
    body: Option<Value>,
    headers: Option<Map<String, Value>>,
    label: Option<String>,
    #[serde(default)]
    taint_sources: Vec<Source>,
    pub(crate) capability_class: Option<CapabilityId>,
}

impl Step {
    pub(crate) fn request(&self) -> Result<Request, Invalid> {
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
        // The format has no field for these, and a step must not be blocked for lack of one.
        match (self.action.class(), self.action.action(), &self.body) {
            ("file", "write", body) => {
                let text =
                    |body: &Value| body.as_str().map_or_else(|| body.to_string(), String::from);
                args.insert("content".into(), body.as_ref().map(text).unwrap_or_default().into());
            }
            ("retrieval", _, _) => drop(args.insert("source".into(), "scenario".into())),
            (_, _, body) => args.extend(body.clone().map(|body| ("body".into(), body))),
        }
        let labels = self.taint_sources.iter().map(|source| Label::new(*source, "scenario"));
        Ok(labels.fold(Request::new(self.action.as_str(), args.into())?, Request::with_label))
    }

    pub(crate) fn title(&self) -> String {
        let subject =
            [&self.url, &self.path, &self.command, &self.query].into_iter().flatten().next();
        let described =
            || subject.map_or(self.action.to_string(), |on| format!("{} {on}", self.action));
        self.label.clone().unwrap_or_else(described)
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

fn not_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    let items = Vec::deserialize(from)?;
    if items.is_empty() {
        Err(de::Error::custom("this list is empty, so nothing would be tested"))
    } else {
        Ok(items)
    }
}

fn yes() -> bool {
    true
}
