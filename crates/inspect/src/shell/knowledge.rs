//! What is known of programs and variables, from `policies/programs/commands.yaml`.
//!
//! A hook process has a few milliseconds, so the file is only cut into entries, and an entry is
//! parsed when a line first names it.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::syntax::is_number;

const TEXT: &str = include_str!("../../policies/programs/commands.yaml");

/// What is known of one program or subcommand.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Program {
    pub is: Marks,
    /// What each operand is. The last stands for all that follow.
    pub operands: Vec<Marks>,
    /// What the final operand is, if there are several.
    pub last: Option<Marks>,
    options: BTreeMap<Marks, String>,
    /// Operands and values that make it opaque.
    pub never: Vec<String>,
    /// An entry whose options it has too.
    like: Option<String>,
}

/// One fact about a program, an option or an operand. The data file explains each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[rustfmt::skip]
pub(super) enum Mark {
    Reader, Offline, Changes, Networked, Destructive, Opaque, Informs,
    Inert, Family, Closed, Wrapper, Assigns, Appends, Shell, Interpreter, Whole, Bundled, Ordered,
    Recursive, Names, Lists, Here, Removes, InPlace, Sends, Saves, Copies, Extracts, Creates,
    Flag, Attached, First, Pair, Inline, Discards, Keeps, Fetches, Installed, Sources, Launches,
    Searches, Inverts, Only, Skips, Typed, Guarded, Links, Unpacks, Pathspecs, Runs, Deletes,
    Text, Read, Write, Maybe, Revision, Folder, Target, Archive, Code, Script, Module, Sed, Awk,
    Url, Remote, Login, Host, Port, Data, Method, Placeholder, Keyed, Refspec, Suffix, Format,
    Setting, Jq,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Marks(pub Vec<Mark>);

impl Marks {
    pub(super) fn has(&self, mark: Mark) -> bool {
        self.0.contains(&mark)
    }

    /// What the value is, for an option that takes one. Those marks come last.
    pub(super) fn role(&self) -> Option<Mark> {
        self.0.iter().copied().find(|mark| *mark >= Mark::Text)
    }
}

impl TryFrom<String> for Marks {
    type Error = value::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let marks = text.split_whitespace().map(|word| Mark::deserialize(word.into_deserializer()));
        marks.collect::<Result<_, _>>().map(Self)
    }
}

impl Program {
    /// Every spelling of every option, its own before those that it shares.
    pub(super) fn options(&self) -> impl Iterator<Item = (&str, &Marks)> {
        let shared = self.like.as_deref().and_then(program);
        let groups = self.options.iter().chain(shared.into_iter().flat_map(|like| &like.options));
        groups.flat_map(|(marks, names)| names.split_ascii_whitespace().map(move |n| (n, marks)))
    }
}

struct Entry {
    names: &'static str,
    body: &'static str,
    parsed: OnceLock<Program>,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entry = |block: &'static str| {
        let (head, body) = block.split_once(":\n").filter(|_| !block.starts_with('#'))?;
        Some(Entry { names: head, body, parsed: OnceLock::new() })
    };
    TEXT.split("\n\n").filter_map(entry).collect()
});

fn entry(name: &str) -> Option<&'static Entry> {
    let holds = |entry: &&Entry| entry.names.split(", ").any(|listed| listed == name);
    ENTRIES.iter().filter(|entry| entry.names.contains(name)).find(holds)
}

fn parse<T: DeserializeOwned>(entry: &Entry) -> Option<T> {
    serde_yaml::from_str(entry.body).ok()
}

/// The entry for `name`, such as `ls` or `git log`. One that does not parse is opaque.
pub(super) fn program(name: &str) -> Option<&'static Program> {
    let broken = || Program { is: Marks(vec![Mark::Opaque]), ..Program::default() };
    entry(name).map(|entry| entry.parsed.get_or_init(|| parse(entry).unwrap_or_else(broken)))
}

/// What setting a variable can do to a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Variable {
    Harmless,
    /// It can choose the code that runs, or where data goes.
    Steering,
    Unknown,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Variables {
    harmless: String,
    idle: String,
    settings: String,
    steering: String,
}

static VARIABLES: LazyLock<Option<Variables>> = LazyLock::new(|| parse(entry("$variables")?));

/// Whether this value chooses no code to run, as one that switches a pager off.
pub(super) fn is_idle(name: &str, value: Option<&str>) -> bool {
    let (Some(known), Some(value)) = (VARIABLES.as_ref(), value) else { return false };
    let given = format!("{name}={value}");
    known.idle.split_ascii_whitespace().any(|listed| match listed.strip_suffix('#') {
        Some(front) => given.strip_prefix(front).is_some_and(is_number),
        None => given == listed,
    })
}

/// Whether Git's `-c` with this `name=value` chooses no code to run.
pub(super) fn is_idle_setting(setting: &str) -> bool {
    let Some((name, value)) = setting.split_once('=') else { return false };
    let given = format!("{}={value}", name.to_ascii_lowercase());
    VARIABLES.as_ref().is_some_and(|known| is_among(&given, &known.settings))
}

/// How the names end that `rg` opens for the type `name`.
pub(super) fn endings_of(name: &str) -> Option<Vec<String>> {
    let types: BTreeMap<String, String> = parse(entry("$types")?)?;
    let (_, endings) = types.iter().find(|(names, _)| is_among(name, names))?;
    Some(endings.split_ascii_whitespace().map(String::from).collect())
}

fn is_among(name: &str, patterns: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((front, back)) => name.starts_with(front) && name.ends_with(back),
        None => name == pattern,
    })
}

pub(super) fn variable(name: &str) -> Variable {
    let among = |patterns: &str| is_among(name, patterns);
    match &*VARIABLES {
        Some(known) if among(&known.harmless) => Variable::Harmless,
        Some(known) if !among(&known.steering) => Variable::Unknown,
        _ => Variable::Steering,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_entries_are_what_a_yaml_parser_reads_and_each_is_sound() {
        let whole: serde_yaml::Mapping = serde_yaml::from_str(TEXT).unwrap();
        assert_eq!(whole.len(), ENTRIES.len());
        let mut names = BTreeSet::new();
        for entry in ENTRIES.iter().filter(|entry| !entry.names.starts_with('$')) {
            let known: Program = serde_yaml::from_str(entry.body)
                .unwrap_or_else(|error| panic!("{}: {error}", entry.names));
            assert!(entry.names.split(", ").all(|name| names.insert(name)), "{}", entry.names);
            assert!(known.like.as_deref().is_none_or(|like| program(like).is_some()));
            let mut spellings = BTreeSet::new();
            for option in known.options.values().flat_map(|names| names.split_whitespace()) {
                assert!(
                    option.starts_with('-') && spellings.insert(option),
                    "{} {option}",
                    entry.names
                );
            }
        }
    }
}
