//! The manual and `--help`, held to the binary. The words after a fence say what is checked:
//!
//! | Fence | Is |
//! |---|---|
//! | `yaml` | A policy, which must load and fit the schema |
//! | `yaml scenario`, `yaml principals` | That kind of file, which must load |
//! | `sh` | Run, with the page's other blocks, in an empty home |
//! | `console` | The same for each `$ ` line, which must print the lines shown; `…` is anything |
//! | any, with `no-run` | Neither loaded nor run, but its `writgate` commands must parse |
//! | any, with `file=NAME` | Also written, for later blocks |
//!
//! `MANUAL_PAGE=hooks` checks one page.

mod codes;
mod completions;
mod files;
mod help;
mod links;
mod page;
mod picture;
mod script;
mod words;

pub(crate) use page::Page;

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n\n{}\n", faults.len(), faults.join("\n\n"));
}
