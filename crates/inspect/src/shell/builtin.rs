//! The builtins that change the shell itself, or that evaluate their arguments.

use super::knowledge::{self, Variable};
use super::program::{Findings, Setting};
use super::syntax::{is_name, is_number};
use super::walk::{Folders, Outcome, Walker};
use super::word::{Kind, Word, join, tidy};

/// Behind a wrapper such as `command` or `time`, these still change the shell.
pub(super) const STATEFUL: &[&str] = &["cd", "pushd", "export", "unset", "read", "set", "exit"];

/// These can assign to a variable that an argument names.
pub(super) const EVALUATING: &[&str] = &["printf", "test", "[", "[["];

const MAX_VARIABLES: usize = 256;

impl Walker {
    pub(super) fn builtin(&mut self, words: &[Word], setting: &Setting) -> Option<Outcome> {
        let (name, arguments) = words.split_first()?;
        let goes_back = match arguments {
            [] => name.is("popd"),
            [to] => name.is("cd") && to.is("-"),
            _ => false,
        };
        let name = name.exact().filter(|name| goes_back || STATEFUL.contains(name))?;
        let mut findings = Findings::default();
        let mut outcome = Outcome::staying(&setting.folders);
        match name {
            _ if goes_back => self.adrift = true,
            "cd" | "pushd" => match destination(name, arguments) {
                Some(to) => outcome.passed = moved(&setting.folders, &to),
                None => findings.doubt("the folder that it changes to is not known"),
            },
            "exit" if arguments.len() < 2 && !arguments.iter().any(Word::is_wild) => {
                outcome = Outcome::default()
            }
            "exit" => {}
            "set" => set(arguments, &mut findings),
            _ => self.declare(name, arguments, &mut findings),
        }
        self.record(words, findings, setting);
        Some(outcome)
    }

    /// Notes that the shell's variable `name` now has `value`, or one that is not known.
    pub(super) fn assign(&mut self, name: &str, value: Option<Word>) {
        if name == "IFS" {
            // It decides where a variable's words end, and so which of them is the program.
            self.give_up(steering(name));
        } else if knowledge::variable(name) == Variable::Steering {
            self.distrust(steering(name));
        }
        self.assigned.push(name.into());
        // Bash keeps its own values in some names, and reads `a=b:~` as two paths.
        let kept = |value: &Word| name != "_" && name != "REPLY" && !value.text.contains(":~");
        match value.filter(kept).filter(|_| self.variables.len() < MAX_VARIABLES) {
            Some(value) => self.variables.insert(name.into(), value),
            None => self.variables.remove(name),
        };
    }

    fn declare(&mut self, builtin: &str, arguments: &[Word], findings: &mut Findings) {
        for word in arguments {
            if builtin == "read" && word.is("-r") {
                continue;
            }
            let name = match word.known().split_once('=') {
                Some((name, _)) => name,
                None => word.exact().unwrap_or_default(),
            };
            // A subscript in a name is evaluated.
            if !is_name(name) || (builtin != "export" && word.text.contains('=')) {
                findings.doubt("its options or names are not followed");
                continue;
            }
            let value = word.known().contains('=').then(|| word.tail(name.len() + 1));
            let plain = |value: &Word| word.exact().is_some() && !value.text.starts_with('~');
            self.assign(name, value.filter(plain));
            findings.changes |=
                builtin == "export" && knowledge::variable(name) != Variable::Harmless;
        }
    }
}

pub(super) fn steering(name: &str) -> String {
    format!("the variable {name:.64} can change what programs do")
}

fn destination(builtin: &str, arguments: &[Word]) -> Option<String> {
    match arguments {
        [] if builtin == "cd" => Some("~".into()),
        [to] if !to.text.starts_with(['-', '+']) => to.exact().and(to.path()),
        [dashes, to] if dashes.is("--") && !to.is("-") => to.exact().and(to.path()),
        _ => None,
    }
}

/// `cd` takes `..` to mean the folder named before it, whether or not that is a link.
fn moved(folders: &Folders, to: &str) -> Folders {
    folders.iter().map(|folder| tidy(&join(folder, to))).collect()
}

fn set(arguments: &[Word], findings: &mut Findings) {
    let harmless = |text: &str| match text.strip_prefix(['-', '+']) {
        Some(letters) => !letters.is_empty() && letters.chars().all(|c| "euxvo".contains(c)),
        None => ["pipefail", "errexit", "nounset", "xtrace"].contains(&text),
    };
    if !arguments.iter().all(|word| word.exact().is_some_and(harmless)) {
        findings.doubt("it changes how the shell reads commands");
    }
}

/// `test`, `[` and `[[`. With `-v`, and in `[[` with arithmetic, a subscript can run a command.
pub(super) fn test(name: &str, arguments: &[Word], findings: &mut Findings) {
    let numeric = |word: &Word| word.kind == Kind::Number || word.exact().is_some_and(is_number);
    let compares =
        |word: &Word| ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].iter().any(|o| word.is(o));
    let loose = |word: &Word| matches!(word.kind, Kind::Unknown | Kind::Glob(_));
    let mut evaluates = name != "[[" && arguments.iter().any(loose);
    for (left, right) in arguments.iter().zip(arguments.iter().skip(1)) {
        let subscripted = right.exact().is_none_or(|text| text.contains('['));
        evaluates |= subscripted && (left.is("-v") || left.exact().is_none());
        evaluates |= name == "[["
            && ((compares(left) && !numeric(right)) || (compares(right) && !numeric(left)));
        let asks_of_file =
            ["-e", "-f", "-d", "-r", "-w", "-x", "-s", "-L"].iter().any(|o| left.is(o));
        if asks_of_file && right.path().is_some() {
            findings.file(right, |file| file.names_only = true);
        }
    }
    if evaluates {
        findings.doubt("it may evaluate a value that is not known");
    }
}
