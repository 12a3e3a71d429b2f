use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use writgate_runtime::core::LedgerError;
use writgate_runtime::{Diagnostic, Diagnostics};

use crate::screen::{self, BAD};

/// Why a command could not run to its end.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Mistakes(#[from] Diagnostics),
    #[error(transparent)]
    Kernel(writgate_runtime::Error),
    #[error(transparent)]
    Gate(writgate_runtime::core::Error),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Audit(#[from] writgate_audit::AuditError),
    #[error(transparent)]
    Server(#[from] writgate_server::Error),
    #[error(transparent)]
    Forensics(writgate_forensics::Error),
    #[error("{0}; check the free space and the permissions where the command writes, TMPDIR too")]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }

    pub(crate) fn file(action: &str, path: &std::path::Path) -> impl FnOnce(io::Error) -> Self {
        let explained = writgate_runtime::Error::io(action, path);
        move |why| Self::Kernel(explained(why))
    }

    /// Says on stderr what went wrong, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        match self {
            // The reader, such as `head`, has all that it wants. A finding may have been next, so
            // this is no success: it is the status of a program that SIGPIPE ended.
            Self::Io(error) if error.kind() == ErrorKind::BrokenPipe => ExitCode::from(141),
            Self::Mistakes(mistakes) => {
                mistakes.iter().for_each(|mistake| show(Level::ERROR, mistake));
                ExitCode::from(1)
            }
            other => {
                screen::note(BAD, "error", &other);
                ExitCode::from(2)
            }
        }
    }
}

impl From<writgate_runtime::core::Error> for Error {
    fn from(error: writgate_runtime::core::Error) -> Self {
        match error {
            // The kernel's own advice is for a host, which can open a run.
            writgate_runtime::core::Error::UnknownRun(run) => Self::Usage(format!(
                "there is no run {run} in this ledger; see `writgate runs list`, or check --db"
            )),
            other => Self::Gate(other),
        }
    }
}

impl From<writgate_runtime::Error> for Error {
    fn from(error: writgate_runtime::Error) -> Self {
        match error {
            writgate_runtime::Error::Policy(mistakes) => Self::Mistakes(mistakes),
            writgate_runtime::Error::Audit(error) => Self::Audit(error),
            writgate_runtime::Error::Gate(error) => error.into(),
            other => Self::Kernel(other),
        }
    }
}

impl From<writgate_forensics::Error> for Error {
    fn from(error: writgate_forensics::Error) -> Self {
        match error {
            writgate_forensics::Error::Kernel(error) => error.into(),
            writgate_forensics::Error::Io(error) => error.into(),
            other => Self::Forensics(other),
        }
    }
}

impl From<writgate_attack_sim::Error> for Error {
    fn from(error: writgate_attack_sim::Error) -> Self {
        match error {
            writgate_attack_sim::Error::Kernel(error) => error.into(),
            other => Self::Usage(other.to_string()),
        }
    }
}

impl From<writgate_runtime::core::Invalid> for Error {
    fn from(invalid: writgate_runtime::core::Invalid) -> Self {
        Self::Usage(invalid.to_string())
    }
}

/// Shows a mistake in a file on stderr, as a compiler would.
pub(crate) fn show(level: Level<'_>, mistake: &Diagnostic) {
    let snippet = Snippet::source(mistake.text())
        .path(screen::inert(mistake.file()))
        .annotation(AnnotationKind::Primary.span(mistake.span()));
    let report = level
        .primary_title(screen::inert(mistake.message()))
        .element(snippet)
        .elements(mistake.help().map(|help| Level::HELP.message(screen::inert(help))));
    // If stderr is gone there is nobody left to tell.
    drop(writeln!(anstream::stderr(), "{}\n", Renderer::styled().render(&[report])));
}
