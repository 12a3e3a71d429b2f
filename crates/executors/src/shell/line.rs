//! The arguments of a `shell.exec`.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use writgate_core::{Call, Refusal};
use writgate_inspect::shell::{self, Analysis};
use writgate_sandbox::Command;

/// Linux passes no longer argument to a program.
const MAX_WORD: usize = (128 << 10) - 1;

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
