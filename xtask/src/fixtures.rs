//! Writes this version's sample of every stored format. `docs/formats.md` has the rules.

use xshell::{Shell, cmd};

use crate::Result;

/// It holds a folder for each version.
pub(crate) const FOLDER: &str = "crates/cli/tests/formats";

pub(crate) fn write(shell: &Shell, overwrite: bool) -> Result {
    let folder = shell.current_dir().join(FOLDER).join(env!("CARGO_PKG_VERSION"));
    if folder.exists() && !overwrite {
        return Err(format!(
            "{} exists, and a released version's files never change; raise the version, or give \
             --overwrite if this one is not released yet",
            folder.display()
        )
        .into());
    }
    // Beside the old files, which stay if this fails.
    let draft = shell.current_dir().join(FOLDER).join(".draft");
    shell.remove_path(&draft)?;
    let tests = cmd!(shell, "cargo test --locked --workspace --test it");
    let written = tests.args(["--", "formats::write"]).env("WRITGATE_TEST_OUT", &draft);
    if let Err(error) = written.run() {
        shell.remove_path(&draft)?;
        return Err(error.into());
    }
    if !draft.exists() {
        return Err("the test `formats::write` wrote nothing; it needs PostgreSQL".into());
    }
    shell.remove_path(&folder)?;
    Ok(std::fs::rename(draft, folder)?)
}
