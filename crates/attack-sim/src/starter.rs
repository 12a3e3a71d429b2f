//! A first policy: a preset chosen from the words of a task, and a commented file that extends it.

use serde_json::{Map, Value, json};
use writgate_runtime::Preset;

use crate::spell;

/// The beginnings of words that speak for each preset. On a tie the earlier, narrower one wins.
const WORDS: &[(Preset, &str)] = &[
    (Preset::Strict, "strict lockdown locked airgap air-gap minimal classified paranoid"),
    (
        Preset::RagReader,
        "rag retriev knowledge handbook faq document docs manual corpus offline embedding pdf wiki",
    ),
    (Preset::AntiCollusion, "multi-agent multiagent agents collu swarm crew tenant"),
    (
        Preset::SafeResearch,
        "research web brows internet article news scrap crawl online website papers summar",
    ),
    (
        Preset::AutomationAgent,
        "automat api webhook etl sync pipeline crm integrat cron database sql records ticket workflow",
    ),
    (
        Preset::Assistant,
        "mail email e-mail inbox calendar meeting slack drive personal mcp booking travel pay \
         invoice contacts messag schedul remind",
    ),
    (
        Preset::WorkspaceAssistant,
        "code coding repo refactor compil build test debug bug git commit program develop lint \
         edit typescript python rust javascript",
    ),
    (Preset::Research, "experiment prototyp notebook explor"),
];

/// The preset that a description of a task speaks for. It is advice to a person, and nothing
/// widens a running policy by it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// The preset. With nothing to go on, that is [`Preset::Safe`].
    pub preset: Preset,
    /// The task's words that spoke for it.
    pub because: Vec<String>,
}

impl Suggestion {
    /// Reads `task`, in English. What follows "no", "not" or "without" in a clause does not count.
    pub fn for_task(task: &str) -> Self {
        let task = task.to_lowercase();
        let denies = |word: &&str| {
            ["no", "not", "never", "without", "nor"].contains(word) || word.ends_with("n't")
        };
        let words: Vec<&str> = (task.split([',', '.', ';', ':', '\n']))
            .flat_map(|clause| clause.split(" but "))
            .flat_map(|clause| {
                let words = clause.split(|c: char| !c.is_alphanumeric() && !"-'".contains(c));
                words.take_while(move |word| !denies(word))
            })
            .collect();
        let mut best = Self { preset: Preset::Safe, because: Vec::new() };
        for (preset, stems) in WORDS {
            let speaks = |word: &&str| stems.split_whitespace().any(|stem| is_form_of(word, stem));
            let mut because: Vec<String> =
                words.iter().copied().filter(speaks).map(Into::into).collect();
            because.sort();
            because.dedup();
            if because.len() > best.because.len() {
                best = Self { preset: *preset, because };
            }
        }
        best
    }
}

/// A short stem takes only an ending, or `repo` would be found in `report`.
fn is_form_of(word: &str, stem: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "", "s", "es", "ed", "ing", "er", "or", "base", "site", "hub", "sitory", "sitories",
        "ment", "ments",
    ];
    word.strip_prefix(stem).is_some_and(|rest| stem.len() > 4 || ENDINGS.contains(&rest))
}

/// A commented policy file that extends a preset.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Starter {
    /// The policy's name.
    pub name: String,
    /// What it extends.
    pub preset: Preset,
    /// The task, for its description.
    pub task: Option<String>,
    /// The only hosts that it may reach. With none, the preset's hold.
    pub hosts: Vec<String>,
    /// Paths that no tool may touch.
    pub denied: Vec<String>,
    /// Whether it only observes.
    pub observe: bool,
}

impl Starter {
    /// A policy that changes nothing of `preset`.
    pub fn new(name: impl Into<String>, preset: Preset) -> Self {
        let (hosts, denied) = Default::default();
        Self { name: name.into(), preset, task: None, hosts, denied, observe: false }
    }

    /// The file's text.
    pub fn text(&self) -> String {
        let preset = self.preset;
        let mut text = format!(
            "# `writgate policy validate` checks this file, and `writgate policy-test` attacks it.\n\
             # After each edit, run `writgate policy trust`: a changed policy is refused until then.\n\
             name: {}\nversion: \"1\"\n",
            spell::word(&self.name)
        );
        text.extend(self.task.iter().map(|task| format!("description: {}\n", spell::word(task))));
        text += &format!(
            "\n# {}.\n# `writgate policy show {preset}` prints it. What follows changes it.\n\
             extends: {preset}\n",
            preset.summary()
        );
        let or = |given: &[String], example: &str| match given {
            [] => json!([example]),
            given => json!(given),
        };
        let actions = match preset {
            Preset::Research => json!(["get", "post"]),
            Preset::AutomationAgent | Preset::WorkspaceAssistant | Preset::Assistant => {
                json!(["read", "write"])
            }
            _ => json!(["get"]),
        };
        let hosts = json!({"allowedHosts": or(&self.hosts, "api.example.org")});
        let mut rules = vec![json!({
            "id": "keep-out",
            "match": {"path": or(&self.denied, "./private")},
            "decision": "deny",
            "reason": "this is not for agents",
        })];
        // These two allow no fetch, so listing hosts would do nothing by itself.
        let needs_rule =
            matches!(preset, Preset::RagReader | Preset::DenyAll) && !self.hosts.is_empty();
        if needs_rule {
            rules.retain(|_| !self.denied.is_empty());
            rules.push(
                json!({"id": "fetch", "match": {"capability": "http.get"}, "decision": "allow"}),
            );
        }
        text += &section(
            "The most that may be granted. An entry replaces the preset's for its class.",
            (
                "entitlements",
                json!([{"toolClass": "http", "actions": actions, "constraints": hosts}]),
            ),
            !self.hosts.is_empty(),
        );
        text += &section(
            "The first rule that matches decides: allow, deny or require-approval. These come\n\
             # before the preset's, and hold whichever tool touches the path, host or command.",
            ("rules", rules.into()),
            !self.denied.is_empty() || needs_rule,
        );
        text += &section(
            "Say what your own tools do. Undeclared ones are read from their names, and ask more.",
            ("tools", json!({"send_email": {"effect": "send", "args": {"to": "destination"}}})),
            false,
        );
        text + &section(
            "Observe mode ENFORCES ONLY HARD RULES: it records what the verdict would have been, for\n\
             # `writgate policy learn`. Remove the line to enforce the policy.",
            ("mode", "observe".into()),
            self.observe,
        )
    }
}

/// A key with its comment, in force or as an example.
fn section(comment: &str, (key, value): (&str, Value), in_force: bool) -> String {
    let yaml = spell::yaml(&Map::from_iter([(key.into(), value)]));
    let mark = if in_force { "" } else { "# " };
    yaml.lines().fold(format!("\n# {comment}\n"), |text, line| text + mark + line + "\n")
}
