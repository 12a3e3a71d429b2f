//! Holds the checkout to what an earlier revision promised: nothing is removed or narrowed.

mod command_line;
mod openapi;
mod schema;

use std::path::Path;

use cargo_metadata::MetadataCommand;
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::{Result, fixtures, libraries, metadata, surface};

/// Lists what breaks from an old description to a new one.
type Comparer = fn(&Value, &Value) -> Vec<String>;

const COMPARERS: [(&str, Comparer); 3] = [
    (surface::COMMAND_LINE, command_line::breaks),
    (surface::OPENAPI, openapi::breaks),
    (surface::POLICY, schema::breaks),
];

/// A library that only our own crates use, as its README says.
const INTERNAL: &str = "writgate-connect";

/// Compares with `revision`. Of the libraries it takes those in `only`, or all if that is empty.
pub(crate) fn run(shell: &Shell, revision: &str, only: &[&str]) -> Result {
    crate::require(shell, "semver-checks")?;
    let old = unpack(shell, revision)?;
    surface::check(shell)?;
    let mut breaks = Vec::new();
    for (file, compare) in COMPARERS {
        let read = |root: &Path| -> Result<Value> {
            Ok(serde_json::from_str(&shell.read_file(root.join(surface::FOLDER).join(file))?)?)
        };
        let was = read(old.path())
            .map_err(|why| format!("{revision} has no {file}; name a release or later ({why})"))?;
        let found = compare(&was, &read(&shell.current_dir())?);
        breaks.extend(found.iter().map(|one| format!("{file}: {one}")));
    }
    let samples = fixtures::FOLDER;
    let changed = cmd!(shell, "git diff --name-only --no-renames --diff-filter=a {revision}");
    let changed = changed.args(["--", &format!("{samples}/*/*")]).read()?;
    breaks.extend(changed.lines().map(|file| format!("{file}: a released sample was changed")));
    breaks.extend(of_libraries(shell, old.path(), only)?);
    if breaks.is_empty() {
        eprintln!("Nothing that {revision} promised is removed or narrowed.");
        return Ok(());
    }
    Err(format!("these break what {revision} promised:\n  {}", breaks.join("\n  ")).into())
}

/// The files of `revision`, with the links through which crates reach their policies.
fn unpack(shell: &Shell, revision: &str) -> Result<xshell::TempDir> {
    let folder = shell.create_temp_dir()?;
    let (path, archive) = (folder.path(), folder.path().join("revision.tar"));
    cmd!(shell, "git archive --output {archive} --end-of-options {revision}").quiet().run()?;
    cmd!(shell, "tar -xmf {archive} -C {path}").quiet().run()?;
    Ok(folder)
}

fn of_libraries(shell: &Shell, old: &Path, only: &[&str]) -> Result<Vec<String>> {
    let (was, now) = (MetadataCommand::new().current_dir(old).no_deps().exec()?, metadata(shell)?);
    let mut names: Vec<_> = libraries(&was).map(|package| package.name.as_str()).collect();
    names.retain(|name| *name != INTERNAL);
    if let Some(unknown) = only.iter().find(|name| !names.contains(name)) {
        return Err(format!("{unknown} is none of {}", names.join(", ")).into());
    }
    names.retain(|name| only.is_empty() || only.contains(name));
    let check = |name: &&str| {
        if !libraries(&now).any(|package| package.name.as_str() == *name) {
            return Some(format!("{name}: the crate is gone"));
        }
        // As a minor release, whatever the numbers say: the promise also holds past 0.x.
        let flags = ["--release-type", "minor", "--all-features"];
        let checked = cmd!(shell, "cargo semver-checks -p {name} --baseline-root {old} {flags...}");
        // Or it would build the dependencies of each crate anew.
        let checked = checked.env("CARGO_BUILD_BUILD_DIR", now.target_directory.join("compat"));
        checked.run().err().map(|_| format!("{name}: cargo-semver-checks failed; see above"))
    };
    Ok(names.iter().filter_map(check).collect())
}

/// The field `key`, or null.
fn at<'a>(value: &'a Value, key: &str) -> &'a Value {
    value.get(key).unwrap_or(&Value::Null)
}

/// The items of the list `key`, if there is one.
fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    at(value, key).as_array().map_or(&[], Vec::as_slice)
}

/// The fields of the object `key`, if there is one.
fn fields<'a>(
    value: &'a Value,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    at(value, key).as_object().into_iter().flatten()
}

/// Makes each edit to `old`, and asserts that `compare` finds a break with these words, or none.
/// An edit is a JSON pointer and its new value, where null removes and `-` appends.
#[cfg(test)]
#[track_caller]
fn check(compare: Comparer, old: &Value, cases: &[(&str, Value, Option<&str>)]) {
    assert_eq!(compare(old, old), [""; 0]);
    for (pointer, value, expected) in cases {
        let mut new = old.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (new.pointer_mut(parent).unwrap(), value.clone()) {
            (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
            (Value::Array(items), value) if key == "-" => items.push(value),
            (Value::Array(items), value) => items[key.parse::<usize>().unwrap()] = value,
            (Value::Object(all), Value::Null) => drop(all.remove(&key.replace("~1", "/")).unwrap()),
            (other, value) => other[key.replace("~1", "/")] = value,
        }
        let found = compare(old, &new);
        let fits = match expected {
            Some(words) => found.iter().any(|one| one.contains(words)),
            None => found.is_empty(),
        };
        assert!(fits, "{pointer} = {value}: expected {expected:?}, found {found:?}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys beneath which each item is a promise of its own.
    const PROMISES: [&str; 9] = [
        "commands",
        "arguments",
        "values",
        "paths",
        "parameters",
        "responses",
        "content",
        "properties",
        "enum",
    ];

    /// The pointer to each group of promises in `value`, with the key of each of its items.
    fn promises(value: &Value, pointer: &str, is_group: bool, found: &mut Vec<(String, String)>) {
        let items: Vec<(String, &Value)> = match value {
            Value::Object(all) => all.iter().map(|(key, item)| (key.clone(), item)).collect(),
            Value::Array(all) => (0..).map(|at: usize| at.to_string()).zip(all).collect(),
            _ => Vec::new(),
        };
        for (key, item) in &items {
            // A list of no values means any, a new requirement is no addition, and no request
            // carries the name of a parameter in its path.
            let is_plain = items.len() > 1 && at(item, "required") != true;
            found.extend((is_group && is_plain).then(|| (pointer.to_owned(), key.clone())));
            let inner = format!("{pointer}/{}", key.replace('/', "~1"));
            promises(item, &inner, !is_group && PROMISES.contains(&key.as_str()), found);
        }
    }

    #[test]
    fn in_each_committed_description_a_removal_is_found_and_its_undoing_passes() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(surface::FOLDER);
        let mut faults = Vec::new();
        for (file, compare) in COMPARERS {
            let ours = serde_json::from_slice(&std::fs::read(folder.join(file)).unwrap()).unwrap();
            assert_eq!(compare(&ours, &ours), [""; 0]);
            let mut all = Vec::new();
            promises(&ours, "", false, &mut all);
            assert!(all.len() > 100, "{file}");
            for (group, key) in all.iter().step_by(all.len() / 50) {
                let mut less = ours.clone();
                match less.pointer_mut(group).unwrap() {
                    Value::Array(items) => drop(items.remove(key.parse().unwrap())),
                    other => drop(other.as_object_mut().unwrap().remove(key)),
                }
                let place = format!("{file}#{group}/{key}");
                faults.extend(compare(&ours, &less).is_empty().then(|| format!("{place}: unseen")));
                faults.extend(compare(&less, &ours).first().map(|it| format!("{place}: {it}")));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
