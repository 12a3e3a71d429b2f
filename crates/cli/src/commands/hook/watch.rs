//! Every host lets a call through when its hook crashes or is slow, so both become a block here.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use writgate_adapters::hook::{Event, Host, Response};
use writgate_runtime::core::internal::lock;

const BLOCK: u8 = 2;

/// Gives the host one answer, and no more.
pub(super) struct Watch {
    host: Host,
    /// The event, once it has been read.
    pub(super) event: OnceLock<Event>,
    /// The exit status of the answer that was given.
    given: Mutex<Option<u8>>,
    print: fn(&Response) -> io::Result<()>,
}

impl Watch {
    pub(super) fn new(host: Host) -> Arc<Self> {
        Arc::new(Self { host, event: OnceLock::new(), given: Mutex::default(), print })
    }

    /// Ends the process after `deadline`, with a block unless it has answered.
    pub(super) fn end_after(self: &Arc<Self>, deadline: Duration) -> io::Result<()> {
        let watch = self.clone();
        let wait = move || {
            std::thread::sleep(deadline);
            let status = watch.fail(&format!("there was no decision within {deadline:?}"));
            std::process::exit(status.into());
        };
        std::thread::Builder::new().stack_size(256 << 10).spawn(wait).map(drop)
    }

    /// Does `work`, which is to [`give`](Self::give) an answer, and returns the exit status.
    pub(super) fn over(&self, work: impl FnOnce() -> Result<(), String>) -> u8 {
        self.fail(&match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(())) => "it came to no answer".into(),
            Ok(Err(why)) => why,
            Err(_) => "it crashed, which is a bug in Writgate".into(),
        })
    }

    pub(super) fn give(&self, response: impl FnOnce() -> Response) -> u8 {
        *lock(&self.given).get_or_insert_with(|| {
            let response = response();
            (self.print)(&response).map_or(BLOCK, |()| response.status)
        })
    }

    pub(super) fn fail(&self, why: &str) -> u8 {
        self.give(|| Response::failure(self.host, self.event.get(), why))
    }
}

fn print(response: &Response) -> io::Result<()> {
    let said = io::stderr().write_all(response.stderr.as_bytes());
    let mut stdout = io::stdout();
    stdout.write_all(response.stdout.as_bytes()).and_then(|()| stdout.flush()).and(said)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_block_and_an_answer_stands() {
        static PRINTED: Mutex<Vec<Response>> = Mutex::new(Vec::new());
        let watch = || Watch {
            host: Host::Codex,
            event: OnceLock::new(),
            given: Mutex::default(),
            print: |response| {
                PRINTED.lock().unwrap().push(response.clone());
                Ok(())
            },
        };
        assert_eq!(watch().over(|| panic!("on purpose")), BLOCK);
        let answered = watch();
        let late = || {
            answered.give(Response::default);
            panic!("on purpose")
        };
        assert_eq!(answered.over(late), 0);
        let printed = PRINTED.lock().unwrap();
        assert!(printed[0].stdout.contains(r#""permissionDecision":"deny""#), "{printed:?}");
        assert!(printed[0].stderr.contains("crashed"));
        assert_eq!(printed[1..], [Response::default()]);
    }
}
