use serde_json::Value;
use writgate_core::{Call, CommandFact, Effect, Fact, Facts, Label, Refusal, Source};

use super::{programs, split};

/// Linux passes no longer argument to `sh -c`.
const MAX_COMMAND: usize = 128 << 10;
/// The gate judges no more facts in one call.
const MAX_COMMANDS: usize = 1024;

/// The facts of a `shell.exec`: one for each command in it.
pub(super) fn facts(call: &Call) -> Result<Facts, Refusal> {
    let mut facts = Facts::new(Effect::Execute);
    let line = call.optional_text("command")?;
    let executable = call.optional_text("executable")?;
    let args = args(call);
    let words = executable.into_iter().chain(args.iter().flatten().map(String::as_str));
    if line.into_iter().chain(words.clone()).map(|word| word.len() + 1).sum::<usize>() > MAX_COMMAND
    {
        let reason = format!("a command may take at most {MAX_COMMAND} bytes");
        return Err(Refusal::invalid(reason).with_facts(facts));
    }

    let direct = executable.map(|program| {
        let mut command = CommandFact::new(words.map(String::from).collect());
        // A whole command line here would only run if the host passed it to a shell.
        command.opaque = program.is_empty()
            || program.contains(|c: char| c.is_whitespace() || ";&|<>$`'\"\\(".contains(c))
            || command.words.iter().any(|word| word.contains('\0'));
        command
    });
    let commands: Vec<_> = line.into_iter().flat_map(split::commands).chain(direct).collect();
    if commands.len() > MAX_COMMANDS {
        let reason = format!("a line may hold at most {MAX_COMMANDS} commands");
        return Err(Refusal::invalid(reason).with_facts(facts));
    }
    for mut command in commands {
        programs::classify(&mut command);
        if command.networked {
            let origin = if command.opaque { "shell" } else { programs::name(&command) };
            facts.labels.insert(Label::new(Source::Web, origin));
        }
        facts.touches.push(Fact::Command(command));
    }

    let checked = call.optional_text("cwd").and(args).and_then(|args| match (line, executable) {
        (None, Some(_)) => Ok(()),
        (Some(_), None) if args.is_empty() => Ok(()),
        _ => Err(Refusal::invalid("shell.exec takes either `command`, or `executable` and `args`")),
    });
    match checked {
        Ok(()) => Ok(facts),
        Err(refusal) => Err(refusal.with_facts(facts)),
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
