//! What `init` tells the caller, one packet at a time.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::io::{Errno, Result, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use crate::{Exit, Step};

#[derive(Clone, Copy)]
pub(super) enum Report {
    /// The program is running. The listener comes with this.
    Started,
    Failed(Failure),
    Ended(Exit),
}

#[derive(Clone, Copy)]
pub(super) struct Failure {
    /// `None` when the set-up succeeded and `execve` failed.
    pub(super) step: Option<Step>,
    /// Which mount operation.
    pub(super) index: Option<usize>,
    pub(super) errno: Errno,
}

impl Failure {
    pub(super) fn at(self, index: usize) -> Self {
        Self { index: Some(index), ..self }
    }
}

/// Names the step that a system call belongs to.
pub(super) trait During<T> {
    fn during(self, step: Step) -> std::result::Result<T, Failure>;
}

impl<T> During<T> for Result<T> {
    fn during(self, step: Step) -> std::result::Result<T, Failure> {
        self.map_err(|errno| Failure { step: Some(step), index: None, errno })
    }
}

const STEPS: [Step; 11] = [
    Step::Descriptors,
    Step::Identity,
    Step::Mount,
    Step::Loopback,
    Step::Listener,
    Step::Process,
    Step::Limits,
    Step::Privileges,
    Step::WorkingDirectory,
    Step::Landlock,
    Step::Seccomp,
];

impl Report {
    pub(super) fn send(self, socket: BorrowedFd<'_>, with: Option<BorrowedFd<'_>>) -> Result<()> {
        let words = match self {
            Self::Started => [0; 4],
            Self::Ended(Exit::Code(code)) => [1, code, 0, 0],
            Self::Ended(Exit::Signal(signal)) => [2, signal, 0, 0],
            Self::Failed(Failure { step, index, errno }) => {
                let index = index.map_or(-1, |index| index as i32);
                [3, errno.raw_os_error(), step.map_or(-1, |step| step as i32), index]
            }
        };
        let bytes = words.map(i32::to_ne_bytes);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = SendAncillaryBuffer::new(&mut space);
        if with.is_some() && !extra.push(SendAncillaryMessage::ScmRights(with.as_slice())) {
            return Err(Errno::NOBUFS);
        }
        sendmsg(socket, &[IoSlice::new(bytes.as_flattened())], &mut extra, SendFlags::NOSIGNAL)
            .map(drop)
    }

    /// The report that is waiting, if there is one.
    pub(super) fn receive(socket: &OwnedFd) -> Option<(Self, Option<OwnedFd>)> {
        let mut bytes = [[0; 4]; 4];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
        let mut read = || {
            let parts = &mut [IoSliceMut::new(bytes.as_flattened_mut())];
            retry_on_intr(|| recvmsg(socket, parts, &mut extra, flags))
        };
        // If `init` ended with a signal unread, an error comes first and its report second.
        read().or_else(|_| read()).ok().filter(|message| message.bytes == 16)?;
        let descriptor = extra.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        let report = match bytes.map(i32::from_ne_bytes) {
            [0, ..] => Self::Started,
            [1, code, ..] => Self::Ended(Exit::Code(code)),
            [2, signal, ..] => Self::Ended(Exit::Signal(signal)),
            [_, errno, step, index] => Self::Failed(Failure {
                step: STEPS.into_iter().find(|known| *known as i32 == step),
                index: index.try_into().ok(),
                errno: Errno::from_raw_os_error(errno),
            }),
        };
        Some((report, descriptor))
    }
}
