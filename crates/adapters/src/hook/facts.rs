//! From a host's call to the kernel's own capability, with the facts that its drivers find.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use writgate_inspect::patch::{self, Change};
use writgate_runtime::Run;
use writgate_runtime::core::{Call, Code, Concern, Effect, Fact, Facts, Label, Refusal, Source};

use super::action::Action;
use super::event::Tool;
use super::guard::is_setting;
use super::patches::{Patched, in_folders};
use super::{Hook, LOCAL_POLICY};
use crate::Error;

/// More paths or URLs than the gate lets a call touch, so that a longer list is refused.
const MAX_PARTS: usize = 1025;
/// A diff of more files than this is put to a person.
const MAX_PATCHED: usize = 512;

/// A call as the kernel is to judge it.
pub(super) struct Translated {
    pub(super) call: Call,
    pub(super) facts: Facts,
    pub(super) refusal: Option<Refusal>,
}

impl Translated {
    fn new(capability: &str, args: Value, effect: Effect) -> Result<Self, Error> {
        Ok(Self { call: Call::new(capability, args)?, facts: Facts::new(effect), refusal: None })
    }

    /// Keeps the first refusal, unless it is a slip and this one is not.
    pub(super) fn refuse(&mut self, refusal: Refusal) {
        let counts = |refusal: &Refusal| refusal.denial().code.counts_toward_quarantine();
        if self.refusal.as_ref().is_none_or(|old| counts(&refusal) && !counts(old)) {
            self.refusal = Some(refusal);
        }
    }

    pub(super) fn judged(&self) -> Result<Facts, Refusal> {
        let facts = self.facts.clone();
        match self.refusal.clone() {
            Some(refusal) => Err(refusal.with_facts(facts)),
            None => Ok(facts),
        }
    }

    fn take(&mut self, found: Result<Facts, Refusal>) {
        self.facts = found.unwrap_or_else(|refusal| {
            let facts = refusal.facts().cloned().unwrap_or_else(|| self.facts.clone());
            self.refuse(refusal);
            facts
        });
    }

    /// Adds what a built-in call would touch. Of a command that only stands in, that is its files.
    async fn add(&mut self, run: &Run, capability: &str, args: Value) -> Result<(), Error> {
        let more = run.facts(&Call::new(capability, args)?).await?.unwrap_or_else(|refusal| {
            let facts = refusal.facts().cloned().unwrap_or_else(|| Facts::new(Effect::Unknown));
            self.refuse(refusal);
            facts
        });
        self.join(more);
        Ok(())
    }

    fn join(&mut self, more: Facts) {
        self.facts.labels.join(&more.labels);
        for fact in more.touches {
            let stands_in = matches!(&fact, Fact::Command(command) if !command.opaque);
            if !stands_in && !self.facts.touches.contains(&fact) {
                self.facts.touches.push(fact);
            }
        }
    }

    async fn add_file(&mut self, run: &Run, capability: &str, path: &str) -> Result<(), Error> {
        if capability != "file.read" {
            self.add(run, "file.write", json!({"path": path, "content": ""})).await?;
        }
        if capability == "file.read" || capability == "file.edit" {
            self.add(run, "file.read", json!({"path": path})).await?;
        }
        if capability == "file.delete" && Path::new(path).is_dir() {
            let args = json!({"executable": "rm", "args": ["-r", "--", path]});
            self.add(run, "shell.exec", args).await?;
        }
        Ok(())
    }

    async fn add_patch(&mut self, run: &Run, patch: &str, folder: &Path) -> Result<(), Error> {
        for (change, path) in patch::files(patch).into_iter().take(MAX_PARTS) {
            let capability = if change == Change::Update { "file.edit" } else { "file.write" };
            self.add_file(run, capability, &folder.join(path).to_string_lossy()).await?;
        }
        Ok(())
    }
}

impl Hook<'_> {
    pub(super) async fn translate(&self, run: &Run, tool: &Tool) -> Result<Translated, Error> {
        let input = || Value::Object(tool.input.clone());
        let mut new;
        match &tool.action {
            Action::Command { line, cwd, is_bash } => {
                new = self.command(run, line, cwd.as_deref(), *is_bash).await?;
            }
            Action::File(capability, paths) => {
                new = self.file(run, tool, capability, paths).await?
            }
            Action::Patch(patch) => {
                new = Translated::new("file.edit", json!({"patch": patch}), Effect::Modify)?;
                new.facts.content_args.push("patch".into());
                new.add_patch(run, patch, self.cwd()).await?;
                if new.facts.touches.is_empty() {
                    new.refuse(Refusal::invalid("the patch has no line like `*** Update File: x`"));
                }
            }
            Action::List(folders) => {
                let paths = Vec::from_iter(folders.iter().map(|folder| self.absolute(folder)));
                new = Translated::new("file.list", json!({"path": paths.first()}), Effect::Read)?;
                for path in &paths {
                    new.add_file(run, "file.read", path).await?;
                }
            }
            Action::Search { pattern, kind, places } => {
                new = self.search(run, pattern, kind.as_deref(), places).await?;
            }
            Action::Fetch(urls) => {
                let args = match urls.as_slice() {
                    [url] => json!({"url": url}),
                    _ => json!({"urls": urls}),
                };
                new = Translated::new("http.get", args, Effect::Fetch)?;
                for url in urls.iter().take(MAX_PARTS) {
                    new.add(run, "http.get", json!({"url": url})).await?;
                }
            }
            Action::WebSearch(name) => {
                new = Translated::new(&format!("tool.{name}"), input(), Effect::Read)?;
                new.facts.remote = true;
                new.facts.labels.insert(Label::new(Source::Web, name));
            }
            Action::Bookkeeping(name) => {
                new = Translated::new(&format!("tool.{name}"), input(), Effect::Read)?;
                new.facts.content_args = tool.input.keys().cloned().collect();
            }
            Action::Mcp { server, tool } => {
                let capability = format!("mcp.{}.{tool}", server.as_deref().unwrap_or("unnamed"));
                new = Translated::new(&capability, input(), Effect::Unknown)?;
                new.take(run.facts(&new.call).await?);
            }
            Action::Other(name) => {
                new = Translated::new(&format!("tool.{name}"), input(), Effect::Unknown)?;
                new.take(run.facts(&new.call).await?);
            }
            Action::Lacking(capability, argument) => {
                new = Translated::new(capability, Value::Null, Effect::Unknown)?;
                let name = &tool.name;
                new.refuse(Refusal::invalid(format!("{name} needs a text as `{argument}`")));
            }
        }
        self.guard(tool, &mut new);
        if let Action::Command { line, cwd, .. } = &tool.action {
            self.add_diffs(run, line, cwd.as_deref(), &mut new).await?;
        }
        Ok(new)
    }

    /// Judges each file that a diff in the command would change as a write of its own.
    async fn add_diffs(
        &self,
        run: &Run,
        line: &str,
        cwd: Option<&str>,
        call: &mut Translated,
    ) -> Result<(), Error> {
        let (cwd, root) = (self.absolute(cwd.unwrap_or(".")), self.places.root());
        let patched = Patched::by(line, &call.facts, cwd.as_ref(), root.as_ref());
        if patched.is_cut || patched.files.len() > MAX_PATCHED {
            let why = "the patch is too large for each of its files to be judged";
            call.facts.concerns.push(Concern::new(Code::ApprovalRequired, why));
        }
        if patched.files.is_empty() {
            return Ok(());
        }
        let mut paths = Vec::from_iter(patched.files.iter().map(|path| path.to_string_lossy()));
        // Padding must not push a setting out of what is judged.
        paths.sort_by_key(|path| !path.ends_with(LOCAL_POLICY) && !is_setting(path));
        let mut writes = Translated::new("file.write", Value::Null, Effect::Modify)?;
        for path in paths.iter().take(MAX_PATCHED) {
            writes.add_file(run, "file.write", path).await?;
        }
        self.guard_files(&mut writes);
        writes.refusal.into_iter().for_each(|refusal| call.refuse(refusal));
        call.join(writes.facts);
        Ok(())
    }

    async fn command(
        &self,
        run: &Run,
        line: &str,
        cwd: Option<&str>,
        is_bash: bool,
    ) -> Result<Translated, Error> {
        let cwd = PathBuf::from(self.absolute(cwd.unwrap_or(".")));
        let args = command_args(line, &cwd, self.places.root());
        let mut new = Translated::new("shell.exec", args, Effect::Execute)?;
        new.take(if is_bash && self.wraps() {
            run.facts_if_called(&new.call).await?
        } else {
            run.facts(&new.call).await?
        });
        for fact in new.facts.touches.iter_mut().filter(|_| !is_bash) {
            if let Fact::Command(command) = fact {
                (command.opaque, command.any_program, command.steered) = (true, true, true);
                (command.networked, command.read_only) = (true, false);
            }
        }
        // Codex applies a patch that it finds in a command line, after any `cd`.
        let applies = |(words, folder): (&[String], PathBuf)| {
            ["apply_patch", "applypatch"].contains(&words.first()?.as_str()).then_some(folder)
        };
        for folder in Vec::from_iter(in_folders(&new.facts, &cwd).filter_map(applies)) {
            new.add_patch(run, line, &folder).await?;
        }
        Ok(new)
    }

    async fn file(
        &self,
        run: &Run,
        tool: &Tool,
        capability: &str,
        paths: &[String],
    ) -> Result<Translated, Error> {
        let paths: Vec<String> = paths.iter().map(|path| self.absolute(path)).collect();
        let mut args = serde_json::Map::from_iter([("path".into(), json!(paths.first()))]);
        let mut content = Vec::new();
        for (ours, theirs) in [
            ("content", &["content", "contents", "new_source"][..]),
            ("oldText", &["old_string"]),
            ("newText", &["new_string"]),
            ("edits", &["edits"]),
        ] {
            if let Some(value) = theirs.iter().find_map(|name| tool.input.get(*name)) {
                args.insert(ours.into(), value.clone());
                content.push(ours);
            }
        }
        let effect = match capability {
            "file.read" => Effect::Read,
            "file.delete" => Effect::Delete,
            _ => Effect::Modify,
        };
        let mut new = Translated::new(capability, args.into(), effect)?;
        new.facts = new.facts.with_content_args(&content);
        for path in &paths {
            new.add_file(run, capability, path).await?;
        }
        Ok(new)
    }

    async fn search(
        &self,
        run: &Run,
        pattern: &str,
        kind: Option<&str>,
        places: &[(String, Vec<String>)],
    ) -> Result<Translated, Error> {
        let path = places.first().map(|(path, _)| self.absolute(path));
        let args = json!({"path": path, "pattern": pattern});
        let mut new = Translated::new("file.search", args, Effect::Read)?;
        for (path, globs) in places.iter().take(MAX_PARTS) {
            let path = self.absolute(path);
            let path = self.places.expand(&path).unwrap_or(path);
            let only = globs.iter().flat_map(|glob| ["-g", glob]);
            let only = only.chain(kind.into_iter().flat_map(|kind| ["-t", kind]));
            let words: Vec<&str> = only.chain(["-e", pattern, "--", &path]).collect();
            new.add(run, "shell.exec", json!({"executable": "rg", "args": words})).await?;
        }
        Ok(new)
    }

    pub(super) fn wraps(&self) -> bool {
        self.wrapper.is_some() && self.event.can_rewrite()
    }

    fn cwd(&self) -> &Path {
        self.event.cwd.as_deref().unwrap_or(Path::new(self.places.root()))
    }

    pub(super) fn absolute(&self, path: &str) -> String {
        if path == "~" || path.starts_with("~/") {
            return path.into();
        }
        self.cwd().join(path).components().collect::<PathBuf>().to_string_lossy().into()
    }
}

/// The arguments of `shell.exec`, which are the same for the hook and for the wrapper.
pub(super) fn command_args(line: &str, cwd: &Path, root: &str) -> Value {
    let real = (cwd != Path::new(root)).then(|| dunce::canonicalize(cwd).unwrap_or(cwd.into()));
    match real.filter(|real| real != Path::new(root)) {
        Some(cwd) => json!({"command": line, "cwd": cwd.to_string_lossy()}),
        None => json!({"command": line}),
    }
}
