use std::sync::Arc;

use rustix::fs::{self, AtFlags};
use rustix::io::Errno;
use serde_json::json;
use writgate_core::{Access, Call, Decided, Effect, Payload, Refusal};

use super::arguments::Arguments;
use super::failure::Failure;
use super::job::Job;
use super::locate::{Located, Workspace};
use super::screen::{Finding, Screen};
use super::tree::{Entry, Next, Tree};
use super::walk::Folder;

/// Prepares a `file.delete`.
pub(super) fn prepare(workspace: &Arc<Workspace>, call: &Call) -> Result<Job, Refusal> {
    let located = workspace.locate_entry(call.text("path")?, Effect::Delete)?;
    let mut arguments = Arguments::of(call, &["path"]);
    let recursive = arguments.flag(&["recursive", "recurse"]);
    let recursive = recursive.and_then(|flag| arguments.finish().map(|()| flag.unwrap_or(false)));
    let recursive = recursive.map_err(|refusal| located.refuse(refusal))?;
    let (changes, call) = (workspace.changes.clone(), call.clone());
    Ok(Job::sifting(located.facts.clone(), move |sieve| {
        let screen = recursive.then(|| Screen::new(sieve, call, &located));
        let _alone = changes.write();
        let deleted = delete(&located, screen).map_err(|why| why.fault("delete", &located.path))?;
        Ok(Payload::new(json!({"path": located.path, "deleted": deleted})))
    }))
}

/// Says how many entries went. A folder needs a screen.
fn delete(located: &Located, screen: Option<Screen>) -> Result<usize, Failure> {
    let (folder, name) = located.entry()?;
    let node = folder.look(name)?;
    let (inside, flags) = match screen {
        Some(screen) if node.is_folder() => {
            (empty(located, &screen, &folder.descend(name, node)?)?, AtFlags::REMOVEDIR)
        }
        None if node.is_folder() => {
            return Err(Failure::because("it is a folder; to delete all of it, set `recursive`"));
        }
        _ if node.is_file() && located.is_spelt_as_folder() => return Err(Errno::NOTDIR.into()),
        _ => (0, AtFlags::empty()),
    };
    fs::unlinkat(&*folder.held, name, flags)?;
    folder.sync()?;
    Ok(inside + 1)
}

fn empty(located: &Located, screen: &Screen, folder: &Folder) -> Result<usize, Failure> {
    let check = |entry: &Entry<'_>| {
        let finding = screen.beneath(located, entry.relative, Access::Write);
        check_inside(screen, &finding, &located.shown(entry.relative), "deleted")
    };
    Tree::visit(folder, &mut |entry| check(entry).map(|()| Next::Enter))?.whole()?;

    // Each is judged again, since another program may have added it in the meantime.
    let (mut deleted, mut entered) = (0, 0);
    let tree = Tree::visit(folder, &mut |entry| {
        check(entry)?;
        if entry.node.is_folder() && entered < entry.depth {
            entered = entry.depth;
            return Ok(Next::EnterAndReturn);
        }
        let flags = if entry.node.is_folder() { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        fs::unlinkat(&*entry.folder.held, entry.name, flags)?;
        (deleted, entered) = (deleted + 1, entry.depth - 1);
        Ok(Next::Skip)
    });
    tree?.whole().map(|()| deleted)
}

/// Fails unless `finding`, on something in a folder, passes. A denied file is not named.
pub(super) fn check_inside(
    screen: &Screen,
    finding: &Finding,
    path: &str,
    done: &str,
) -> Result<(), Failure> {
    Err(Failure::Forbidden(match finding.decided {
        _ if screen.passes(finding) => return Ok(()),
        Decided::Ask => format!("{path} is {done} only with approval; ask for that one by itself"),
        Decided::Allow | Decided::Deny => {
            format!("it holds something that may not be {done}; name the files that you mean")
        }
    }))
}
