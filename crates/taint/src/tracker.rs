use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde_json::Value;
use writgate_core::internal::{Evidence, Trace};
use writgate_core::{
    Attempt, Briefing, Call, Effect, Examination, Facts, Label, LedgerError, Memo, Observation,
    Outline, ProvenanceMode, Recall, Seen, Source, Tracker, Tracking, Writer, async_trait,
};

use crate::echo::{self, Depth};
use crate::lexicon::{self, FIELDS, split_name};
use crate::memory::{CEILINGS, CONFIDENTIAL, EXPOSED, FLOODED, Memory, SAID, SECRET, flag};
use crate::paths::Paths;
use crate::prompt::{Prompt, Said, Verbs};
use crate::result::{self, Leaf, Observer, Record};
use crate::text::{Normal, each_text, links};
use crate::tool::{Control, Hints, Part, Profile, shipped};
use crate::trace::Tracer;
use crate::{hosts, scan, urls};

/// Finds out where data comes from, as a policy's [`Tracking`] describes.
///
/// It keeps nothing of a run itself, so any number of processes may serve one.
pub struct TaintTracker {
    tracking: Tracking,
    /// Servers' names, each with the name of the shipped declarations that it takes.
    servers: BTreeMap<String, String>,
    paths: Paths,
    verbs: OnceLock<Verbs>,
    own: OnceLock<Vec<Normal>>,
}

impl TaintTracker {
    /// A tracker for `tracking`. Nothing is parsed or compiled until a call needs it.
    pub fn new(mut tracking: Tracking) -> Self {
        let paths = Paths::take(&mut tracking);
        let (servers, verbs, own) = Default::default();
        Self { tracking, servers, paths, verbs, own }
    }

    /// Gives the MCP server `name` the shipped declarations of the server `like`: `filesystem`,
    /// `git` or `fetch`. A server of such a name has them already, and the policy's own come first.
    #[must_use]
    pub fn with_server(mut self, name: &str, like: &str) -> Self {
        self.servers.insert(name.into(), like.into());
        self
    }

    /// What `call` of a host's function or a server's tool would do, by its declaration or else by
    /// its name and arguments. In a run, the schema that the host has given counts too.
    pub fn describe(&self, call: &Call) -> Outline {
        self.profile(call, &Hints::default()).outline()
    }

    /// The profile of a foreign `call`. The policy's declaration comes first, then a shipped one,
    /// then the host's.
    fn profile<'a>(&'a self, call: &'a Call, told: &'a Hints) -> Profile<'a> {
        let own = self.tracking.tools.get(call.capability().as_str());
        let shipped =
            own.is_none().then(|| shipped::find(call.capability(), &self.servers)).flatten();
        let declared = own.or(shipped.map(|(tool, _)| tool)).or(told.declaration.as_ref());
        let hints = if declared.is_some() { Hints::default() } else { told.clone() };
        let mut profile = Profile::foreign(call, declared, hints);
        profile.shipped = shipped.map(|(_, server)| server);
        profile
    }

    /// Whether an outsider may stand behind the tool. A server of the workspace's own files is
    /// treated as the file driver is.
    fn is_foreign(&self, call: &Call) -> bool {
        let name = call.capability();
        let is_local = || shipped::find(name, &self.servers).is_some_and(|(_, known)| known.local);
        name.is_foreign() && (self.tracking.tools.contains_key(name.as_str()) || !is_local())
    }

    fn is_on(&self) -> bool {
        self.tracking.mode != ProvenanceMode::Off
    }

    fn own(&self) -> &[Normal] {
        self.own.get_or_init(|| self.tracking.own.iter().map(|own| Normal::of(own)).collect())
    }

    /// The run's prompt. It also looks up the flags and ceilings that go with it.
    async fn prompt(&self, memory: &mut Memory<'_>) -> Result<Prompt, LedgerError> {
        let keys = [SAID, CEILINGS, EXPOSED, SECRET, CONFIDENTIAL, FLOODED];
        memory.load(keys.map(String::from).into()).await?;
        let verbs = self.verbs.get_or_init(|| Verbs::new(&self.tracking.words));
        Ok(Prompt::new(memory.read(SAID).unwrap_or_default(), verbs))
    }

    /// What the host has said of the tool, where that matters.
    async fn told(&self, memory: &mut Memory<'_>, call: &Call) -> Result<Hints, LedgerError> {
        let name = call.capability().as_str();
        if !self.is_foreign(call) || self.tracking.tools.contains_key(name) {
            return Ok(Hints::default());
        }
        let key = memory.tool_key(name);
        memory.load(vec![key.clone()]).await?;
        Ok(memory.read(&key).unwrap_or_default())
    }

    /// Whether the call fetches a new URL, and its trace if provenance applies to it.
    async fn evidence(
        &self,
        memory: &mut Memory<'_>,
        call: &Call,
        facts: &Facts,
    ) -> Result<Evidence, LedgerError> {
        let mut evidence = Evidence::default();
        let is_foreign = call.capability().is_foreign();
        let traced = self.is_on() && (is_foreign || !self.tracking.foreign_only);
        let told = self.told(memory, call).await?;
        let mut profile = match (is_foreign, traced) {
            (true, _) => Some(self.profile(call, &told)),
            (false, true) => Profile::built_in(call, facts),
            (false, false) => None,
        };
        let controls = profile.as_mut().map(Profile::controls).unwrap_or_default();
        if facts.effect == Effect::Fetch || facts.commands().any(|command| command.networked) {
            evidence.new_url = urls::any_new(memory, &fetched(call, &controls)).await?;
        }
        if let Some(profile) = profile.filter(|_| traced) {
            evidence.trace = self.trace(memory, &profile, controls, facts).await?;
        }
        Ok(evidence)
    }

    async fn trace(
        &self,
        memory: &mut Memory<'_>,
        profile: &Profile<'_>,
        controls: Vec<Control<'_>>,
        facts: &Facts,
    ) -> Result<Option<Trace>, LedgerError> {
        // The policy's rules judge paths and know what a command does, so an edit needs no prompt.
        let left_to_rules = match profile.effect {
            Effect::Read => true,
            Effect::Create | Effect::Modify | Effect::Delete => {
                profile.declared.is_some() && Part::Path.is_all_in(&controls)
            }
            Effect::Execute => {
                facts.commands().next().is_some()
                    && facts.commands().all(|one| one.read_only)
                    && controls
                        .iter()
                        .all(|one| matches!(one.part, Part::Command | Part::Path | Part::Content))
            }
            _ => false,
        };
        if left_to_rules {
            return Ok(None);
        }
        let prompt = self.prompt(memory).await?;
        // An undeclared edit is held to the user's wishes only where the host has passed them on.
        if !memory.has(SAID) && profile.edits(&controls) {
            return Ok(None);
        }
        let tracer = Tracer { profile, prompt: &prompt, own: self.own() };
        tracer.trace(memory, &Profile::through_sql(controls)).await.map(Some)
    }

    /// Observes a result field by field.
    async fn read_fields(
        &self,
        memory: &mut Memory<'_>,
        attempt: &Attempt,
        result: Result<&Value, &Value>,
        seen: &mut Observation,
    ) -> Result<(), LedgerError> {
        let (call, name) = (&attempt.call, attempt.call.capability().as_str());
        let is_foreign = self.is_foreign(call);
        let told = self.told(memory, call).await?;
        let mut profile = self.profile(call, &told);
        profile.effect = attempt.facts.effect;
        let values = match result {
            Ok(value) if is_foreign => result::unpack(&profile, value),
            Ok(value) | Err(value) => vec![Cow::Borrowed(value)],
        };
        let records = match result {
            Ok(_) if is_foreign => result::records(&profile, &values),
            Ok(value) | Err(value) => vec![Record::of_text(value)],
        };
        let leaves = || records.iter().flat_map(|record| &record.leaves);
        let is_users = |leaf: &Leaf<'_>| {
            leaf.writer == Writer::Owner && self.own().contains(&Normal::of(leaf.text))
        };
        let all_own =
            profile.declared.is_some_and(|tool| tool.result.get(".") == Some(&Writer::Own));
        let untrusted = match profile.declared {
            Some(_) if result.is_err() => !all_own,
            Some(_) => leaves().any(|leaf| leaf.is_untrusted() && !is_users(leaf)),
            None => leaves().next().is_some(),
        };
        if untrusted && is_foreign {
            seen.labels.insert(Label::new(profile.source(), name));
        }
        if !self.is_on() {
            return Ok(());
        }
        let prompt = self.prompt(memory).await?;
        let is_confidential = |leaf: &Leaf<'_>| {
            FIELDS.has("confidential", &split_name(leaf.key.unwrap_or(leaf.field)).join(" "))
        };
        let confidential = is_foreign
            && profile.declared.is_none()
            && profile.effect == Effect::Read
            && leaves().any(is_confidential);
        if confidential {
            seen.memos.extend([memory.write(CONFIDENTIAL, &name), flag(SECRET)]);
        }
        seen.memos.extend((untrusted && !memory.has(EXPOSED)).then(|| flag(EXPOSED)));
        let secret = confidential || attempt.facts.is_secret();
        let observer = Observer { profile: &profile, prompt: &prompt, own: self.own(), secret };
        seen.memos.extend(observer.memos(memory, &records).await?);
        Ok(())
    }
}

#[async_trait]
impl Tracker for TaintTracker {
    async fn brief(&self, recall: &Recall<'_>, said: &Briefing) -> Result<Vec<Memo>, LedgerError> {
        let mut memory = Memory::new(recall);
        let urls = said.prompt.iter().flat_map(|prompt| links(prompt)).take(urls::MAX_URLS);
        let urls: BTreeSet<String> = urls.map(|(_, url)| memory.value_key(&url)).collect();
        let mut memos: Vec<Memo> = urls.into_iter().map(flag).collect();
        for tool in &said.tools {
            let prefix = if tool.name.starts_with("mcp.") { "" } else { "tool." };
            let name = format!("{prefix}{}", tool.name);
            let hints = (!self.tracking.tools.contains_key(&name)).then(|| Hints::of(tool));
            let hints = hints.filter(|hints| *hints != Hints::default());
            memos.extend(hints.map(|hints| memory.write(&memory.tool_key(&name), &hints)));
        }
        if self.is_on() && (said.prompt.is_some() || said.scope.is_some()) {
            memory.load(vec![SAID.into()]).await?;
            let mut all: Said = memory.read(SAID).unwrap_or_default();
            all.add(said);
            memos.push(memory.write(SAID, &all));
        }
        Ok(memos)
    }

    async fn outline(&self, recall: &Recall<'_>, call: &Call) -> Result<Outline, LedgerError> {
        let told = self.told(&mut Memory::new(recall), call).await?;
        Ok(self.profile(call, &told).outline())
    }

    async fn examine(
        &self,
        recall: &Recall<'_>,
        call: &Call,
        facts: &mut Facts,
    ) -> Result<Examination, LedgerError> {
        self.paths.mark(facts);
        hosts::unmark(&self.tracking, call, facts);
        let mut memory = Memory::new(recall);
        let mut found = Examination::default();
        let evidence = self.evidence(&mut memory, call, facts).await?;
        found.evidence = Some(evidence).filter(|evidence| *evidence != Evidence::default());
        found.memos.extend((self.is_on() && facts.is_secret()).then(|| flag(SECRET)));
        let depth = match (self.is_on(), self.is_foreign(call)) {
            (true, true) => Depth::Values,
            (true, false) if !facts.is_local_read() => Depth::Atoms,
            _ => Depth::Urls,
        };
        found.memos.extend(echo::memos(&memory, call, depth));
        Ok(found)
    }

    async fn observe(
        &self,
        recall: &Recall<'_>,
        attempt: &Attempt,
        result: Result<&Value, &str>,
    ) -> Result<Observation, LedgerError> {
        let mut memory = Memory::new(recall);
        let mut seen = Observation::default();
        let error = Value::from(result.err().unwrap_or_default());
        let result = result.map_err(|_| &error);
        let (Ok(whole) | Err(whole)) = result;
        if result.is_ok() {
            seen.labels = Paths::read_after_all(&attempt.facts);
        }
        let mut suspect = false;
        each_text(whole, &mut |text| suspect = suspect || scan::is_suspect(text));
        if suspect {
            seen.labels.insert(Label::new(Source::ContentScan, attempt.call.capability().as_str()));
        }
        let is_foreign = self.is_foreign(&attempt.call);
        // A driver's result vouches for nothing, and is read only to say where a value first stood.
        let explains = self.is_on() && attempt.facts.labels.find(Seen::Untrusted).is_some();
        if is_foreign || explains {
            self.read_fields(&mut memory, attempt, result, &mut seen).await?;
        }
        if !self.is_on() || !(is_foreign || explains) {
            seen.memos.extend(urls::remember(&mut memory, whole).await?);
        }
        Ok(seen)
    }

    fn resolved(&self) -> String {
        let words = lexicon::ALL.iter().map(|(file, list)| format!("# {file}\n{}", list.text));
        let tools = shipped::FILES.iter().map(|file| format!("# {}\n{}", file.name, file.text));
        let servers = self.servers.iter().map(|(name, like)| format!("# {name} is {like}\n"));
        words.chain(tools).chain(servers).collect()
    }
}

/// The URLs that a fetch or a networked command reaches.
fn fetched(call: &Call, controls: &[Control<'_>]) -> Vec<Normal> {
    let named =
        controls.iter().filter(|one| one.part == Part::Url).map(|one| Normal::url(&one.text));
    let mut urls: Vec<Normal> = named.collect();
    match call.arg("url").and_then(Value::as_str) {
        _ if !urls.is_empty() => {}
        Some(url) => urls.push(Normal::url(url)),
        None => call.args().values().for_each(|value| {
            each_text(value, &mut |text| {
                urls.extend(links(text).map(|(_, url)| url).take(urls::MAX_URLS + 1))
            });
        }),
    }
    urls
}
