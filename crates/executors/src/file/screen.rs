use std::cell::RefCell;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use serde_json::{Value, json};
use writgate_core::internal::Sieve;
use writgate_core::{Access, Call, Decided, Effect, Fact, Facts, FileFact, Label, Labels, Payload};

use super::failure::Failure;
use super::locate::Located;

/// Judges the files that an admitted call comes upon. It blocks.
pub(crate) struct Screen {
    sieve: Sieve,
    call: Call,
    effect: Effect,
    /// The verdict on the call itself. If a person approved it, that covers what it holds.
    own: Decided,
    /// Whether each file must also pass as a plain `file.read` or `file.write`.
    as_plain: bool,
    labels: RefCell<Labels>,
}

/// What a [`Screen`] says of one file.
pub(crate) struct Finding {
    pub(super) decided: Decided,
    pub(super) secret: bool,
    pub(super) labels: Labels,
}

impl Screen {
    /// For `call`, which was admitted with the facts of `located`.
    pub(crate) fn new(sieve: Sieve, call: Call, located: &Located) -> Self {
        let own = wait(sieve.judge(call.clone(), located.facts.clone())).decided;
        let (effect, labels) = (located.facts.effect, RefCell::default());
        let mut screen = Self { sieve, call, effect, own, as_plain: false, labels };
        // A policy may allow listing and no reading, or deleting and no writing.
        let access = if effect == Effect::Read { Access::Read } else { Access::Write };
        screen.as_plain = screen.passes(&screen.plain(located.fact("", access), &located.path));
        screen
    }

    /// Fails if what the call itself brought to the run now bars all that it would find.
    pub(crate) fn check_open(&self) -> Result<(), Failure> {
        let reason =
            "the policy allows no more such calls in this run, so no file in it can be shown";
        if self.own == Decided::Deny { Err(Failure::Forbidden(reason.into())) } else { Ok(()) }
    }

    /// Judges this call as if it named what lies at `relative` beneath `located`.
    pub(super) fn beneath(&self, located: &Located, relative: &str, access: Access) -> Finding {
        let (fact, shown) = (located.fact(relative, access), located.shown(relative));
        let mut args = self.call.args().clone();
        args.insert("path".into(), shown.as_str().into());
        let capability = self.call.capability().as_str();
        let mut finding = self.judge(capability, args.into(), self.effect, fact.clone());
        if self.as_plain && finding.decided != Decided::Deny {
            finding.decided = finding.decided.max(self.plain(fact, &shown).decided);
        }
        finding
    }

    /// Judges a `file.read` or `file.write` of `fact`, asked for as `path`.
    pub(super) fn plain(&self, fact: FileFact, path: &str) -> Finding {
        let (capability, effect) = match fact.access {
            Access::Read => ("file.read", Effect::Read),
            Access::Write => ("file.write", Effect::Modify),
        };
        self.judge(capability, json!({"path": path}), effect, fact)
    }

    /// Whether `finding` needs no more than the call has been given.
    pub(super) fn passes(&self, finding: &Finding) -> bool {
        match finding.decided {
            Decided::Allow => true,
            Decided::Ask => self.own == Decided::Ask,
            Decided::Deny => false,
        }
    }

    /// Notes that the result shows something that carries `labels`. No secret's content is ever
    /// shown, and its name is none.
    pub(crate) fn show(&self, labels: &Labels) {
        let ordinary = |label: &&Label| !label.is(writgate_core::Seen::Secret);
        labels.iter().filter(ordinary).for_each(|one| self.labels.borrow_mut().insert(one.clone()));
    }

    /// `result`, with the labels of all that it shows.
    pub(crate) fn payload(&self, result: Value) -> Payload {
        self.labels.borrow().iter().cloned().fold(Payload::new(result), Payload::labelled)
    }

    fn judge(&self, capability: &str, args: Value, effect: Effect, fact: FileFact) -> Finding {
        let Ok(call) = Call::new(capability, args) else {
            return Finding { decided: Decided::Deny, secret: false, labels: Labels::default() };
        };
        let sifted = wait(self.sieve.judge(call, Facts::new(effect).touching(Fact::File(fact))));
        Finding { decided: sifted.decided, secret: sifted.secret, labels: sifted.labels }
    }
}

/// Blocks on `future`. The driver needs no particular runtime.
fn wait<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(thread::current()))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
