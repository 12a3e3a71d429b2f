use std::sync::Arc;

use rustix::fs::FileType;
use serde_json::{Value, json};
use writgate_core::{Access, Call, Decided, Effect, Payload, Refusal};

use super::arguments::Arguments;
use super::failure::Failure;
use super::glob::Filter;
use super::job::Job;
use super::locate::{Located, Workspace};
use super::screen::Screen;
use super::tree::{Entry, Next, Tree};
use super::write::is_draft;

const USUAL_ENTRIES: usize = 1000;
const MAX_ENTRIES: usize = 10_000;

struct List {
    filter: Filter,
    depth: usize,
    limit: usize,
}

/// Prepares a `file.list`.
pub(super) fn prepare(workspace: &Arc<Workspace>, call: &Call) -> Result<Job, Refusal> {
    let located = path_or_root(workspace, call)?;
    let list = List::of(call).map_err(|refusal| located.refuse(refusal))?;
    let call = call.clone();
    Ok(Job::sifting(located.facts.clone(), move |sieve| {
        let screen = Screen::new(sieve, call, &located);
        list.run(&located, &screen).map_err(|why| why.fault("list", &located.path))
    }))
}

pub(super) fn path_or_root(workspace: &Workspace, call: &Call) -> Result<Located, Refusal> {
    let path = call.optional_text("path")?.filter(|path| !path.is_empty());
    workspace.locate(path.unwrap_or("."), Effect::Read)
}

impl List {
    fn of(call: &Call) -> Result<Self, Refusal> {
        let mut arguments = Arguments::of(call, &["path"]);
        let filter = Filter::of(&mut arguments, &["pattern", "glob", "include", "filter"])?;
        let recursive = arguments.flag(&["recursive", "recurse"])?.unwrap_or(false);
        let implied = filter.include.as_ref().and_then(|globs| globs.depth);
        let depth = match arguments.count(&["depth", "maxDepth"])? {
            Some(depth) => depth.try_into().unwrap_or(usize::MAX),
            None if recursive => usize::MAX,
            None => implied.unwrap_or(1),
        };
        let limit = arguments.limit(USUAL_ENTRIES, MAX_ENTRIES)?;
        arguments.finish().map(|()| Self { filter, depth, limit })
    }

    fn run(&self, located: &Located, screen: &Screen) -> Result<Payload, Failure> {
        screen.check_open()?;
        if located.target.found.is_some() {
            return Err(located.entry().err().unwrap_or(Failure::because("it is not a folder")));
        }
        let mut entries = Vec::new();
        let tree = Tree::visit(&located.target.folder, &mut |entry| {
            let wanted = self.filter.includes(entry.relative) && !is_draft(entry.name);
            let enters = entry.node.is_folder() && entry.depth < self.depth && !entry.is_history();
            if !(wanted || enters) || self.filter.excludes(entry.relative) {
                return Ok(Next::Skip);
            }
            let finding = screen.beneath(located, entry.relative, Access::Read);
            if finding.decided == Decided::Deny {
                return Ok(Next::Skip);
            } else if wanted && entries.len() == self.limit {
                return Ok(Next::Stop);
            } else if wanted {
                screen.show(&finding.labels);
                entries.push(describe(located, entry));
            }
            // To list a folder that needs approval, the caller has to ask for it.
            Ok(if enters && screen.passes(&finding) { Next::Enter } else { Next::Skip })
        })?;
        let result = json!({"path": located.path, "entries": entries, "truncated": tree.cut_short});
        Ok(screen.payload(result))
    }
}

fn describe(located: &Located, entry: &Entry<'_>) -> Value {
    let kind = match entry.node.kind() {
        FileType::RegularFile => "file",
        FileType::Directory => "directory",
        FileType::Symlink => "symlink",
        _ => "other",
    };
    let fields = [
        Some(("name", entry.name.to_string_lossy().into())),
        Some(("path", located.shown(entry.relative).into())),
        Some(("type", kind.into())),
        entry.node.is_file().then(|| ("size", entry.node.size().into())),
        entry.name.to_str().is_none().then_some(("lossy", Value::Bool(true))),
    ];
    fields.into_iter().flatten().collect()
}
