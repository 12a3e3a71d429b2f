//! `file.move`: a read of each file, and a write of both its names.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use rustix::fs;
use rustix::io::Errno;
use serde_json::json;
use writgate_core::{Access, Call, Effect, Facts, Payload, Refusal};

use super::arguments::Arguments;
use super::delete::check_inside;
use super::edit::add_reads;
use super::failure::Failure;
use super::hard_links::HardLinks;
use super::job::Job;
use super::locate::{Located, Workspace};
use super::platform;
use super::screen::Screen;
use super::tree::{Next, Tree};
use super::walk::{Folder, Node};
use super::write::make_way;

const SOURCE: &[&str] = &["path", "source", "from", "src", "oldPath", "sourcePath"];
const DESTINATION: &[&str] =
    &["destination", "to", "dest", "dst", "target", "newPath", "destinationPath"];

struct Move {
    from: Located,
    to: Located,
    overwrite: bool,
}

/// Prepares a `file.move`.
pub(super) fn prepare(workspace: &Arc<Workspace>, call: &Call) -> Result<Job, Refusal> {
    let mut arguments = Arguments::of(call, &[]);
    let mut from = workspace.locate_entry(arguments.needed(SOURCE)?, Effect::Modify)?;
    add_reads(&mut from);
    let mut path = arguments.needed(DESTINATION).map_err(|no| from.refuse(no))?.to_owned();
    let is_folder = from.target.found.iter().flatten().any(Node::is_folder);
    if let Some(name) =
        Path::new(&from.path).file_name().filter(|_| path.ends_with('/') && !is_folder)
    {
        path.push_str(&name.to_string_lossy());
    }
    let to = workspace.locate_entry(&path, Effect::Modify);
    let facts = to.as_ref().map_or_else(Refusal::facts, |to| Some(&to.facts));
    from.facts.touches.extend(facts.into_iter().flat_map(|facts: &Facts| facts.touches.clone()));
    let to = to.map_err(|refusal| from.refuse(refusal))?;
    let overwrite = arguments.flag(&["overwrite", "force", "replace"]);
    let overwrite = overwrite.and_then(|flag| arguments.finish().map(|()| flag.unwrap_or(false)));
    let overwrite = overwrite.map_err(|refusal| from.refuse(refusal))?;

    let (workspace, call) = (workspace.clone(), call.clone());
    Ok(Job::sifting(from.facts.clone(), move |sieve| {
        let (screen, job) = (Screen::new(sieve, call, &from), Move { from, to, overwrite });
        job.run(&workspace, &screen).map_err(|why| why.fault("move", &job.from.path))
    }))
}

impl Move {
    fn run(&self, workspace: &Workspace, screen: &Screen) -> Result<Payload, Failure> {
        let Self { from, to, .. } = self;
        // An entitlement to write covers a move, and says nothing of reading.
        let source = screen.plain(from.fact("", Access::Read), &from.path);
        if !screen.passes(&source) {
            return Err(Failure::Forbidden("only what may be read may be moved".into()));
        } else if source.secret && !screen.plain(to.fact("", Access::Read), &to.path).secret {
            let reason =
                "it is a secret file, and the new name is not among the policy's secretPaths";
            return Err(Failure::Forbidden(reason.into()));
        }
        let _alone = workspace.changes.write();
        let (folder, name) = from.entry()?;
        let (node, real) = (folder.look(name)?, from.target.real_name());
        if to.target.real_name().starts_with(&real) {
            return Err(Failure::because("the destination is itself, or lies inside it"));
        }
        let is_folder = node.is_folder();
        if is_folder {
            self.check_content(workspace, screen, &folder.descend(name, node)?)?;
        } else if from.is_spelt_as_folder() {
            return Err(Errno::NOTDIR.into());
        } else {
            screen.show(&HardLinks::of_one(workspace, folder).clear(screen, &real, &node)?);
        }
        let (new_folder, new_name) = make_way(to)?;
        self.rename((folder, name), (&new_folder, new_name), is_folder)?;
        new_folder.sync().and_then(|()| folder.sync())?;
        Ok(screen.payload(json!({"path": from.path, "destination": to.path})))
    }

    fn check_content(
        &self,
        workspace: &Workspace,
        screen: &Screen,
        folder: &Folder,
    ) -> Result<(), Failure> {
        let mut links = HardLinks::of_many(workspace, folder);
        let tree = Tree::visit(folder, &mut |entry| {
            let (relative, shown) = (entry.relative, self.from.shown(entry.relative));
            let read = screen.plain(self.from.fact(relative, Access::Read), &shown);
            check_inside(screen, &read, &shown, "read")?;
            if read.secret {
                let reason = format!("it holds the secret file {shown}; move that by itself first");
                return Err(Failure::Forbidden(reason));
            }
            for end in [&self.from, &self.to] {
                let write = screen.beneath(end, relative, Access::Write);
                check_inside(screen, &write, &end.shown(relative), "written")?;
            }
            screen.show(&read.labels);
            screen.show(&links.clear(screen, &entry.folder.name.join(entry.name), entry.node)?);
            Ok(Next::Enter)
        });
        tree?.whole()
    }

    fn rename(
        &self,
        from: (&Folder, &OsStr),
        to: (&Folder, &OsStr),
        is_folder: bool,
    ) -> Result<(), Failure> {
        let plainly = || fs::renameat(&*from.0.held, from.1, &*to.0.held, to.1);
        let taken = |fix: &str| Failure::because(format!("{} exists; {fix}", self.to.path));
        match to.0.look(to.1) {
            Err(Errno::NOENT) => {}
            Err(error) => return Err(error.into()),
            Ok(old) if old.is_folder() => {
                return Err(taken("to move into that folder, give the whole new path"));
            }
            Ok(_) if is_folder => return Err(taken("a folder cannot replace a file")),
            Ok(_) if self.overwrite => return Ok(plainly()?),
            Ok(_) => return Err(taken("to replace it, set `overwrite`")),
        }
        match platform::rename_new(&from.0.held, from.1, &to.0.held, to.1) {
            // Some file systems, NFS among them, lack the flag.
            Err(Errno::INVAL | Errno::NOSYS) => Ok(plainly()?),
            Err(Errno::EXIST) => Err(Failure::Changed),
            done => Ok(done?),
        }
    }
}
