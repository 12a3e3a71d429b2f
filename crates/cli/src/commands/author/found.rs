//! Reading scenarios from files and folders.

use std::path::{Path, PathBuf};

use annotate_snippets::Level;
use writgate_attack_sim::{Scenario, Scorecard};
use writgate_runtime::{Document, bounded};

use super::report::{Detail, Report};
use crate::screen::Screen;
use crate::settings::Settings;
use crate::{Error, Outcome, error};

const MAX_DEPTH: usize = 16;

/// The scenarios of some files. Each mistake is shown as it is met, and the rest is still played.
#[derive(Default)]
pub(super) struct Found {
    pub(super) scenarios: Vec<Scenario>,
    pub(super) damaged: bool,
}

impl Found {
    pub(super) fn read(&mut self, path: &Path) -> Result<(), Error> {
        let mut files = Vec::new();
        if path.is_dir() {
            beneath(path, 0, &mut files)?;
        } else {
            files.push(path.into());
        }
        if files.is_empty() {
            let message = format!(
                "there is no .yaml, .yml or .json file in {}; name a folder of scenarios",
                path.display()
            );
            return Err(Error::usage(message));
        }
        for file in files {
            let bytes = bounded::read(&file).map_err(Error::file("read", &file))?;
            let (whole, mistakes) =
                Scenario::salvage(&Document::new(file.to_string_lossy(), bytes));
            self.scenarios.extend(whole);
            self.damaged |= !mistakes.is_empty();
            mistakes.into_iter().flatten().for_each(|one| error::show(Level::ERROR, &one));
        }
        Ok(())
    }

    pub(super) fn conclude(
        &self,
        settings: &Settings,
        card: &Scorecard,
        report: &Report,
        detail: Detail,
        screen: &mut Screen,
    ) -> Result<Outcome, Error> {
        if self.scenarios.is_empty() && !screen.is_json() {
            return Ok(Outcome::Finding);
        }
        let outcome = report.show(settings, card, &[], detail, screen)?;
        Ok(if self.damaged { Outcome::Finding } else { outcome })
    }
}

fn beneath(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<(), Error> {
    if depth > MAX_DEPTH {
        let message = format!(
            "{} lies more than {MAX_DEPTH} folders deep; look for a link that loops",
            folder.display()
        );
        return Err(Error::usage(message));
    }
    let paths = std::fs::read_dir(folder).and_then(|all| all.map(|one| Ok(one?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(Error::file("list", folder))?;
    paths.retain(|path| {
        !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    paths.sort();
    for path in paths {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if path.is_dir() {
            beneath(&path, depth + 1, files)?;
        } else if ["yaml", "yml", "json"].iter().any(|known| ending == *known) {
            files.push(path);
        }
    }
    Ok(())
}
