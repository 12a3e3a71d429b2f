use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use writgate_core::{Driver, Invalid, Places};
use writgate_executors::database::{DatabaseDriver, Rules};
use writgate_policy_engine::{Diagnostics, Policy};

use super::Setup;
use crate::Error;

pub(super) fn driver(setup: &mut Setup<'_>) -> Result<Arc<dyn Driver>, Error> {
    let mut driver = DatabaseDriver::new(rules(setup.policy)?);
    let mut files = Vec::new();
    for (name, location) in setup.databases {
        let added = driver.add(name, location).map_err(|error| Error::Driver(error.into()))?;
        let Some(given) = added else { continue };
        let file = real(&given);
        if setup.protected.iter().any(|own| file.starts_with(real(own)) || linked(&file, own)) {
            let reason = format!(
                "the database {name} is one of Writgate's own files, such as its ledger, which no \
                 call may open; give `--database` another file"
            );
            return Err(Error::Driver(Invalid::new(reason).into()));
        }
        // SQLite keeps recent changes beside the real file, and would take in a planted journal.
        files.extend(["", "-wal", "-shm", "-journal"].map(|ending| {
            let mut name = file.clone().into_os_string();
            name.push(ending);
            PathBuf::from(name)
        }));
        files.extend((given != file).then_some(given));
    }
    setup.protected.extend(files);
    Ok(Arc::new(driver))
}

pub(super) fn check(policy: &Policy, _: &Places) -> Result<(), Diagnostics> {
    rules(policy).map(drop)
}

fn rules(policy: &Policy) -> Result<BTreeMap<String, Rules>, Diagnostics> {
    let mut all = BTreeMap::new();
    for tree in policy.section("databases") {
        for (name, rules) in tree.deserialize::<BTreeMap<String, Rules>>()? {
            // A rule that can match nothing would leave open what its author took for closed.
            let lists = [&rules.denied_tables, &rules.denied_columns, &rules.secret_tables];
            let lists =
                lists.into_iter().chain([&rules.untrusted_tables]).chain(&rules.allowed_tables);
            let odd = |one: &&String| one.contains(['*', '"']) || one.split('.').any(str::is_empty);
            if let Some(odd) = lists.flatten().find(odd) {
                let help = "write names in full and unquoted: `people`, `hr.pay` or `people.ssn`";
                let place = tree.get(&name).unwrap_or_else(|| tree.clone());
                return Err(
                    place.mistake(format!("`{odd}` names no table or column"), Some(help.into()))
                );
            }
            all.insert(name, rules);
        }
    }
    Ok(all)
}

/// `path` with every link resolved, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |known: &Path| {
        let mut real = dunce::canonicalize(known).ok()?;
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}

/// Whether two names are hard links to one file.
#[cfg(unix)]
fn linked(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    id(a).is_some_and(|a| Some(a) == id(b))
}

#[cfg(not(unix))]
fn linked(_: &Path, _: &Path) -> bool {
    false
}
