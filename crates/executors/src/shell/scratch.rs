//! The names in the sandbox's private `/tmp`, which are no files of this machine.

use std::path::{Component, Path};

use writgate_core::{Access, Fact, FileFact};

use super::Shell;
use super::landmarks::PathRole;
use super::survey::{Named, Survey};

const TMP: &str = "/tmp";

/// Drops the facts about new names in `/tmp`, unless the sandbox might show the host's `/tmp`.
pub(super) fn leave_out(shell: &Shell, survey: &mut Survey) {
    let tmp = Path::new(TMP);
    let is_own = |file: &FileFact| is_new(file) && !shell.landmarks.singles_out(file);
    let opens_tmp = |named: &Named| {
        let folder = || named.path().ancestors().skip(1).find(|folder| folder.is_dir());
        tmp.starts_with(named.path())
            || (named.file.access == Access::Write && !is_own(&named.file) && folder() == Some(tmp))
    };
    // What is moved there would be lost.
    if !survey.named.iter().any(|named| is_own(&named.file))
        || survey.runs(&["mv"])
        || tmp.starts_with(shell.places.root())
        || shell.landmarks.with_role(PathRole::Opens).any(|open| tmp.starts_with(open.base()))
        || survey.named.iter().any(opens_tmp)
    {
        return;
    }
    let (own, others): (Vec<_>, _) = survey.named.drain(..).partition(|named| is_own(&named.file));
    survey.named = others;
    survey.writes_scratch = own.iter().any(|named| named.file.access == Access::Write);
    survey.facts.touches.retain(
        |fact| !matches!(fact, Fact::File(file) if own.iter().any(|named| named.file == *file)),
    );
}

/// Whether `file` is, or lies in, a name directly under `/tmp` that the host does not have.
fn is_new(file: &FileFact) -> bool {
    let path = Path::new(&file.path);
    let top = path.ancestors().find(|at| at.parent() == Some(Path::new(TMP)));
    file.asked.is_none()
        && path.components().all(|part| part != Component::ParentDir)
        && top.is_some_and(|top| top.symlink_metadata().is_err())
}
