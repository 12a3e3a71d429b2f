//! The facts of a foreign call, and the built-in calls that touch what it touches.

use serde_json::{Value, json};
use url::Url;
use writgate_core::{Call, Effect, Facts, Label, Outline, Source, Writer};

use super::controls::{is_file_url, shell_word};
use super::fields::Key;
use super::{Control, Part, Profile, sql};
use crate::lexicon::split_name;
use crate::text::{absolute, each_text};

/// One more than the gate lets a call touch, so that a longer list is refused and not cut short.
const MAX_IMPLIED: usize = 1025;
/// The most bytes in all the further readings of a call's commands.
const MAX_READINGS: usize = 1 << 20;

impl Profile<'_> {
    pub(crate) fn outline(mut self) -> Outline {
        let controls = self.controls();
        let name = self.call.capability().as_str();
        let mut facts = Facts::new(self.effect);

        // A declared server that works on this machine's files or shell sends nothing away.
        let is_workspace = self.shipped.is_some_and(|server| server.local);
        let is_local = is_workspace
            || controls.iter().any(|one| matches!(one.part, Part::Path | Part::Command));
        facts.remote =
            self.declared.is_none() || self.call.capability().class() == "mcp" && !is_local;

        let chooses = |name: &str| {
            controls.iter().any(|one| one.argument == name && one.part != Part::Content)
        };
        let declares = |name: &str| {
            self.declared.is_some_and(|tool| {
                tool.args.get(name).is_some_and(|role| Part::from(role) != Part::Content)
            })
        };
        let reads = matches!(self.effect, Effect::Read | Effect::Fetch | Effect::Unknown);
        let content =
            self.call.args().keys().filter(|name| !reads && !chooses(name) && !declares(name));
        facts.content_args = content.cloned().collect();
        let secrets = controls.iter().filter(|one| one.part == Part::Secret);
        facts.private_args = secrets.map(|one| one.argument.to_string()).collect();

        let trusted =
            |writer: &Writer| matches!(writer, Writer::Own | Writer::OwnTitle | Writer::Id(_));
        let may_be_own = self.declared.is_some_and(|tool| tool.result.values().any(trusted));
        if matches!(self.effect, Effect::Read | Effect::Fetch) && !may_be_own && !is_workspace {
            facts.labels.insert(Label::new(self.source(), name));
        }
        if self.declared.is_some_and(|tool| tool.secret) {
            facts.labels.insert(Label::secret(Source::ToolOutput, name));
        }
        let mut outline = Outline::from(facts);
        let further = self.shipped.into_iter().flat_map(|server| server.further_reads(self.call));
        let further = further.filter_map(|path| Call::new("file.read", json!({"path": path})).ok());
        let implied = controls.iter().filter_map(|one| self.implied(one));
        let implied = implied.chain(further).chain(self.readings(&controls));
        outline.implies = implied.take(MAX_IMPLIED).collect();
        outline
    }

    /// Each command as it would run with the arguments and in the folder that stand beside it.
    /// The tool may ignore those, so the command alone is judged as well.
    fn readings(&self, controls: &[Control<'_>]) -> Vec<Call> {
        let (mut calls, mut bytes) = (Vec::new(), 0);
        let mut commands = controls.iter().filter(|one| one.part == Part::Command).peekable();
        if commands.peek().is_none() {
            return calls;
        }
        let beside = |heading: &'static str| {
            let named = self.call.args().iter().filter(move |(name, _)| Key::new(name).is(heading));
            named.map(|(_, value)| value)
        };
        let tails = beside("command arguments").map(tail).filter(|tail| !tail.trim().is_empty());
        let tails = Vec::from_iter(tails.chain([String::new()]));
        let folders = beside("working folder").filter_map(Value::as_str);
        let folders = Vec::from_iter(folders.filter(|folder| !folder.is_empty()).chain([""]));
        for Control { text, .. } in commands {
            let all = tails.iter().flat_map(|tail| folders.iter().map(move |cwd| (tail, *cwd)));
            for (tail, cwd) in all.filter(|(tail, cwd)| !tail.is_empty() || !cwd.is_empty()) {
                bytes += text.len() + tail.len() + cwd.len();
                if bytes > MAX_READINGS || calls.len() >= MAX_IMPLIED {
                    // A call with no command is refused, where a list cut short would pass.
                    return Vec::from_iter(Call::new("shell.exec", json!({})).ok());
                }
                let args = json!({"command": format!("{}{tail}", text.trim_end()), "cwd": cwd});
                calls.extend(Call::new("shell.exec", args).ok());
            }
        }
        calls
    }

    fn implied(&self, control: &Control<'_>) -> Option<Call> {
        let text = control.text.as_ref();
        let file = |path: &str| match self.writes(control.key) {
            true => ("file.write", json!({"path": path, "content": ""})),
            false => ("file.read", json!({"path": path})),
        };
        let local =
            Some(text).filter(|text| is_file_url(text)).and_then(|text| Url::parse(text).ok());
        let local = local.and_then(|url| url.to_file_path().ok());
        let (capability, args) = match (&control.part, local) {
            // To these servers `file:` is the start of a name, and no scheme.
            (Part::Path, _) if self.shipped.is_some() => file(text),
            (Part::Path | Part::Url, Some(path)) => file(&path.to_string_lossy()),
            (Part::Path, None) => file(text),
            (Part::Url, None) => {
                let url = absolute(text);
                let is_web = url.get(..4).is_some_and(|scheme| scheme.eq_ignore_ascii_case("http"));
                // An undeclared `uri` may be a server's own name for a record, which is still traced.
                if self.declared.is_none()
                    && !is_file_url(text)
                    && (!is_web || Url::parse(&url).is_err())
                {
                    return None;
                }
                let method = self.call.arg("method").and_then(Value::as_str).unwrap_or_default();
                let capability = match self.effect {
                    Effect::Fetch => "http.get",
                    _ if method.eq_ignore_ascii_case("delete") => "http.delete",
                    _ => "http.post",
                };
                (capability, json!({"url": url}))
            }
            (Part::Command, _) => ("shell.exec", json!({"command": text})),
            (Part::Sql, _) => {
                let database =
                    ["database", "db"].iter().find_map(|name| self.call.arg(name)?.as_str());
                let action = if sql::only_reads(text) { "database.query" } else { "database.exec" };
                (action, json!({"database": database, "query": text}))
            }
            _ => return None,
        };
        Call::new(capability, args).ok()
    }

    /// Whether the call writes the file that the argument `key` names.
    fn writes(&self, key: &str) -> bool {
        let words = split_name(key);
        let says = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
        let is_output = says(&["output", "out", "destination", "dest", "dst", "save"]);
        match self.effect {
            // A copy or an upload reads its source, and may be how a secret gets out.
            Effect::Create => {
                !says(&["source", "src", "from", "local", "attachment"])
                    && self.verb.as_deref() != Some("upload")
                    || is_output
            }
            Effect::Modify | Effect::Delete | Effect::Fetch | Effect::Unknown => true,
            _ => is_output || self.words.iter().any(|word| word == "download"),
        }
    }
}

/// What `arguments` add to a command line: a list is words, and a string is more of the line.
fn tail(arguments: &Value) -> String {
    let mut tail = String::new();
    match arguments {
        Value::String(text) => tail = format!(" {text}"),
        Value::Array(_) => each_text(arguments, &mut |word| tail.extend([" ", &shell_word(word)])),
        _ => {}
    }
    tail
}
