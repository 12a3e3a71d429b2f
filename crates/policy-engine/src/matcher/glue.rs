//! Builtins and wrappers that only join other commands, and so need no listing.

use writgate_core::{CommandFact, Fact};

use super::Subject;

const BUILTINS: &[&str] =
    &["cd", "pushd", "true", "false", ":", "exit", "set", "export", "unset", "test", "[", "[["];
const WRAPPERS: &[&str] = &["env", "timeout", "time", "nice", "stdbuf", "command", "exec"];
const SHELLS: &[&str] = &["sh", "bash"];

impl Subject<'_> {
    /// Whether the fact in focus is such a command, in a call that has another to be judged by.
    pub(crate) fn is_glue(&self) -> bool {
        let Some(Fact::Command(command)) = self.focus else { return false };
        let commands = || self.query.facts().commands();
        let joins = |one: &CommandFact| {
            joins(one, || commands().skip_while(|other| !std::ptr::eq(*other, one)).nth(1))
        };
        joins(command) && !commands().all(joins)
    }
}

fn joins<'a>(command: &CommandFact, next: impl FnOnce() -> Option<&'a CommandFact>) -> bool {
    let Some((program, rest)) = command.words.split_first() else { return false };
    match program.as_str() {
        _ if command.opaque || command.networked || command.destructive => false,
        // With no name, these print every variable.
        "set" | "export" => rest.iter().any(|word| word != "-p"),
        name if BUILTINS.contains(&name) => true,
        name if SHELLS.contains(&name) => matches!(rest, [option, _] if option == "-c"),
        name if WRAPPERS.contains(&name) => {
            // So does an `env` whose last word is only an option's value.
            let is_plain = |word: &String| word == "-i" || !word.starts_with('-');
            let own = next().and_then(|wrapped| rest.strip_suffix(wrapped.words.as_slice()));
            own.is_some_and(|own| name != "env" || own.iter().all(is_plain))
        }
        _ => false,
    }
}
