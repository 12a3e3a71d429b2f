use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use writgate_core::{Driver, Invalid, Places};
use writgate_executors::database::{DatabaseDriver, Rules};
use writgate_executors::file::real_name;
use writgate_policy_engine::{Diagnostics, Policy};

use super::Setup;
use crate::Error;

pub(super) fn driver(setup: &mut Setup<'_>) -> Result<Arc<dyn Driver>, Error> {
    let unusable = |why: Invalid| Error::Driver(why.into());
    let mut driver = DatabaseDriver::new(rules(setup.policy)?).map_err(unusable)?;
    let mut files = Vec::new();
    for (name, location) in setup.databases {
        let added = driver.add(name, location).map_err(unusable)?;
        let Some(given) = added else { continue };
        let file = real_name(&given);
        if setup.protected.iter().any(|own| file.starts_with(real_name(own)) || linked(&file, own))
        {
            let reason = format!(
                "the database {name} is one of Writgate's own files, such as its ledger, which no \
                 call may open; give `--database` another file"
            );
            return Err(unusable(Invalid::new(reason)));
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
    Ok(Arc::new(driver.with_firewall(setup.firewall.clone())))
}

pub(super) fn check(policy: &Policy, _: &Places) -> Result<(), Diagnostics> {
    rules(policy).map(drop)
}

fn rules(policy: &Policy) -> Result<BTreeMap<String, Rules>, Diagnostics> {
    let mut all = BTreeMap::new();
    for tree in policy.section("databases") {
        for (name, rules) in tree.deserialize::<BTreeMap<String, Rules>>()? {
            if let Some(why) = rules.mistake() {
                let help = "write names in full and unquoted: `people`, `hr.pay` or `people.ssn`";
                return Err(tree
                    .get(&name)
                    .as_ref()
                    .unwrap_or(tree)
                    .mistake(why, Some(help.into())));
            }
            all.insert(name, rules);
        }
    }
    Ok(all)
}

/// Whether two names are hard links to one file.
fn linked(a: &Path, b: &Path) -> bool {
    let id = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    id(a).is_some_and(|a| Some(a) == id(b))
}
