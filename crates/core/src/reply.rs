use crate::{ApprovalId, CallId, Denial, Frame, Question, Terms};

/// What a caller gets back. A denial is a value here, never an `Err`.
#[derive(Debug)]
#[must_use]
pub enum Reply<T = Frame> {
    /// It was allowed.
    Done(T),
    /// It waits for a person. Once they approve, repeat the same request.
    Pending(Pending),
    /// It was refused.
    Denied(Denied),
}

impl<T> Reply<T> {
    /// The allowed value, or else the same reply for any other type of value.
    pub fn done<U>(self) -> Result<T, Box<Reply<U>>> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Pending(pending) => Err(Box::new(Reply::Pending(pending))),
            Self::Denied(denied) => Err(Box::new(Reply::Denied(denied))),
        }
    }

    /// Changes the allowed value.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Reply<U> {
        self.done().map_or_else(|other| *other, |value| Reply::Done(change(value)))
    }
}

/// A decision to allow. After a check, the caller acts and then reports under `call`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Allowed {
    /// The decision's record.
    pub call: CallId,
    /// The terms of the allow.
    pub terms: Terms,
}

/// A call that was put to a person.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pending {
    /// The decision's record.
    pub call: CallId,
    /// What the person answers.
    pub approval: ApprovalId,
    /// What the person is asked.
    pub question: Question,
}

/// A refused request.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Denied {
    /// The decision's record.
    pub call: CallId,
    /// The code and the reason.
    pub denial: Denial,
}
