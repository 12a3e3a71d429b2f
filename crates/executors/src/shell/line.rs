//! The arguments of a `shell.exec`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use writgate_core::{Call, Refusal};
use writgate_inspect::shell::{self, Analysis, Surroundings};
use writgate_sandbox::Command;

use super::glob;

/// Linux passes no longer argument to a program.
const MAX_WORD: usize = (128 << 10) - 1;
/// A loop over more names is judged on its pattern.
const MAX_TURNS: usize = 64;

/// What to run, where and for how long.
pub(super) struct Line {
    pub(super) text: Text,
    pub(super) cwd: Option<String>,
    pub(super) timeout: Option<Duration>,
}

pub(super) enum Text {
    Script(String),
    Words(Vec<String>),
}

impl Line {
    pub(super) fn of(call: &Call) -> Result<Self, Refusal> {
        let args = args(call)?;
        let text = match (call.optional_text("command")?, call.optional_text("executable")?) {
            (Some(script), None) if args.is_empty() => Text::Script(script.into()),
            (None, Some(program)) => {
                Text::Words([program.into()].into_iter().chain(args).collect())
            }
            _ => {
                let reason = "shell.exec takes either `command`, or `executable` and `args`";
                return Err(Refusal::invalid(reason));
            }
        };
        let cwd = call.optional_text("cwd")?.filter(|cwd| !cwd.is_empty()).map(String::from);
        Ok(Self { text, cwd, timeout: timeout(call)? })
    }

    pub(super) fn analyse(&self) -> Analysis {
        match &self.text {
            Text::Script(script) => shell::analyse(script),
            Text::Words(words) => {
                let mut found = shell::analyse_argv(words);
                // A whole line here would run if a host passed it to a shell.
                if words
                    .first()
                    .is_some_and(|word| word.contains([';', '&', '|', '`', '$', '\n', ' ']))
                {
                    found
                        .commands
                        .iter_mut()
                        .for_each(|one| (one.opaque, one.read_only) = (true, false));
                }
                found
            }
        }
    }

    /// The same, knowing what lies in the `folder` where it starts.
    pub(super) fn analyse_in(&self, folder: PathBuf) -> Analysis {
        match &self.text {
            Text::Script(script) => {
                shell::analyse_in(script, Start { folder, room: glob::MAX_ENTRIES })
            }
            Text::Words(_) => self.analyse(),
        }
    }

    pub(super) fn mentions(&self, texts: &[&str]) -> bool {
        self.words().iter().any(|word| texts.iter().any(|text| word.contains(text)))
    }

    fn words(&self) -> &[String] {
        match &self.text {
            Text::Script(script) => std::slice::from_ref(script),
            Text::Words(words) => words,
        }
    }

    /// Why no system could run it.
    pub(super) fn objection(&self) -> Option<Refusal> {
        let words = self.words();
        Some(Refusal::invalid(if words.first().is_none_or(|first| first.trim().is_empty()) {
            "the command is empty".into()
        } else if words.iter().any(|word| word.contains('\0')) {
            "a command cannot hold a NUL character".into()
        } else if words.iter().any(|word| word.len() > MAX_WORD) {
            format!("a command or an argument may take at most {MAX_WORD} bytes; put it in a file")
        } else {
            return None;
        }))
    }

    pub(super) fn command(&self) -> Command {
        match &self.text {
            Text::Script(script) => {
                // The analysis holds for bash, and a folder in PATH may be the workspace's.
                let installed = ["/bin/bash", "/usr/bin/bash"];
                let bash = installed.into_iter().find(|path| Path::new(path).exists());
                Command::new(bash.unwrap_or("bash")).args(["-c", "--", script, "bash"])
            }
            Text::Words(words) => {
                Command::new(words.first().map_or("", String::as_str)).args(words.iter().skip(1))
            }
        }
    }
}

/// What lies where a line starts.
struct Start {
    folder: PathBuf,
    room: usize,
}

impl Surroundings for Start {
    fn absolute(&self, folder: &str) -> Option<String> {
        // `${PWD}x` lengthens the last name, and shells spell a way through a link or `..` differently.
        let path: PathBuf = self.folder.join(folder).components().collect();
        let real = dunce::canonicalize(&path).ok().filter(|real| *real == path)?;
        real.into_os_string().into_string().ok()
    }

    fn matches(&mut self, folder: &str, pattern: &str) -> Option<Vec<String>> {
        // An older bash lets `.*` match `..`.
        let is_dotted = |part: &str| part.starts_with('.') && glob::is_wild(part);
        if pattern.contains("//") || pattern.split('/').any(is_dotted) {
            return None;
        }
        let (is_absolute, slash) = (pattern.starts_with('/'), pattern.ends_with('/'));
        let start = if is_absolute { "/".to_owned() } else { self.absolute(folder)? + "/" };
        let paths = glob::expand(Path::new(&start), pattern, MAX_TURNS, &mut self.room)?;
        let mut words = Vec::new();
        for path in paths.iter().filter(|path| !slash || path.is_dir()) {
            // What is not there is the pattern itself, as nothing matches.
            path.symlink_metadata().ok()?;
            let name =
                path.to_str()?.strip_prefix(if is_absolute { "" } else { start.as_str() })?;
            words.push(format!("{name}{}", if slash { "/" } else { "" }));
        }
        (!words.is_empty()).then_some(words)
    }

    fn tops(&self, folder: &str) -> Option<Vec<String>> {
        let start = dunce::canonicalize(self.folder.join(folder)).ok()?;
        let tops = start.ancestors().filter(|folder| folder.join(".git").exists());
        tops.map(|top| top.to_str().map(String::from)).collect()
    }
}

fn args(call: &Call) -> Result<Vec<String>, Refusal> {
    let word = |value: &Value| match value {
        Value::String(word) => Some(word.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let Some(given) = call.arg("args") else { return Ok(Vec::new()) };
    let words = given.as_array().and_then(|words| words.iter().map(word).collect());
    words.ok_or_else(|| Refusal::invalid("`args` of shell.exec must be a list of strings"))
}

fn timeout(call: &Call) -> Result<Option<Duration>, Refusal> {
    let mut shortest = None;
    for (name, unit) in [("timeoutSeconds", 1.0), ("timeout", 1.0), ("timeoutMs", 0.001)] {
        let Some(given) = call.arg(name) else { continue };
        let seconds = given.as_f64().filter(|number| *number > 0.0).ok_or_else(|| {
            Refusal::invalid(format!("`{name}` of shell.exec must be a number above 0"))
        })?;
        let given = Duration::try_from_secs_f64(seconds * unit).unwrap_or(Duration::MAX);
        shortest = Some(given.min(shortest.unwrap_or(given)));
    }
    Ok(shortest)
}
