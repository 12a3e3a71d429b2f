//! Real commands in real sandboxes.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "tests may unwrap")]

/// A new project, or a loud return where there is no sandbox or a program is missing.
macro_rules! project {
    ($($program:literal),*) => {
        match crate::project::Project::new(&[$($program),*]) {
            Some(project) => project,
            None => return,
        }
    };
}

mod callers;
mod errors;
mod files;
mod network;
mod privileges;
mod processes;
mod project;
mod protected;
mod toolchains;
