//! Every `unsafe` block of the project: the system calls that rustix has no safe form of.
//! All but the constructors of `Stack` and `Strings` are async-signal-safe.
#![expect(unsafe_code, reason = "this file is the fence around it")]

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::ptr;

use rustix::io::{Errno, Result};
use rustix::process::Pid;

fn check(result: impl Into<c_long>) -> Result<c_long> {
    match result.into() {
        -1 => Err(last_error()),
        value => Ok(value),
    }
}

fn last_error() -> Errno {
    Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)
}

/// Memory for a cloned process to run on. Its code has no recursion and only small frames.
pub(super) struct Stack(Box<[MaybeUninit<u128>]>);

impl Stack {
    pub(super) fn new() -> Self {
        Self(Box::new_uninit_slice((256 << 10) / size_of::<u128>()))
    }
}

/// Runs `body` in a copy of this process, in new namespaces, with every signal blocked so that
/// none of the caller's handlers runs there. `body` must be async-signal-safe.
///
/// The copy sends no `SIGCHLD`, so a caller that ignores it or reaps all its children cannot
/// take the exit status away.
pub(super) fn clone_into_namespaces(stack: &mut Stack, body: &mut dyn FnMut()) -> Result<OwnedFd> {
    let flags = super::seccomp::NAMESPACES | libc::CLONE_PIDFD;
    let mut pidfd = -1;
    let _blocked = BlockedSignals::all();
    // SAFETY: without CLONE_VM the new process works on its own copy of all memory.
    unsafe { clone(stack, flags, &mut pidfd, body) }?;
    // Kernels before 5.2 ignore the flag. The copy ends by itself when its socket is closed.
    if pidfd < 0 {
        return Err(Errno::NOSYS);
    }
    // SAFETY: the kernel has just opened this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(pidfd) })
}

/// Runs `body` in a new process that shares this one's memory, and returns when that process has
/// called `execve` or ended. Only for `init`, which has one thread and all signals blocked.
pub(super) fn vfork(stack: &mut Stack, body: &mut dyn FnMut()) -> Result<Pid> {
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: CLONE_VFORK suspends this thread for as long as the other process uses the shared
    // memory, so `body` has the same exclusive access as in an ordinary call.
    let pid = unsafe { clone(stack, flags, &mut -1, body) }?;
    Pid::from_raw(pid).ok_or(Errno::SRCH)
}

/// # Safety
/// `flags` must not let the two processes run in the same memory at the same time.
unsafe fn clone(
    stack: &mut Stack,
    flags: c_int,
    pidfd: &mut c_int,
    mut body: &mut dyn FnMut(),
) -> Result<c_int> {
    extern "C" fn enter(body: *mut c_void) -> c_int {
        // SAFETY: this is the pointer made below, to a value that is alive in this memory.
        let body = unsafe { &mut *body.cast::<&mut dyn FnMut()>() };
        body();
        // SAFETY: ends this process at once, without the exit handlers of the one it copies.
        unsafe { libc::_exit(127) }
    }
    let top = stack.0.as_mut_ptr_range().end.cast();
    // SAFETY: `top` is the 16-byte aligned end of memory that only the new process uses, and
    // `enter` never returns. The kernel writes one `c_int` to `pidfd`.
    let pid = unsafe { libc::clone(enter, top, flags, (&raw mut body).cast(), &raw mut *pidfd) };
    check(pid).map(|_| pid)
}

/// Blocks signals in this thread until dropped.
pub(super) struct BlockedSignals(u64);

impl BlockedSignals {
    pub(super) fn all() -> Self {
        Self(set_signal_mask(u64::MAX))
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        set_signal_mask(self.0);
    }
}

/// Goes round the C library, which would leave its own two signals unblocked.
pub(super) fn set_signal_mask(mask: u64) -> u64 {
    let mut old = 0_u64;
    let how = c_long::from(libc::SIG_SETMASK);
    // SAFETY: both pointers are to 8 bytes, the size of the kernel's signal set.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const mask, &raw mut old, 8_usize) };
    old
}

/// Forgets the caller's handlers, and what it ignores: Rust programs ignore `SIGPIPE`.
pub(super) fn reset_signal_actions() {
    let default = [0_u64; 4];
    for signal in 1..=64_usize {
        // SAFETY: a zeroed kernel `sigaction` is SIG_DFL, and no old action is asked for. The
        // call fails harmlessly for SIGKILL and SIGSTOP.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, signal, default.as_ptr(), 0_usize, 8_usize)
        };
    }
}

/// A descriptor that is readable while a blocked `SIGCHLD` is pending.
pub(super) fn child_signals() -> Result<OwnedFd> {
    let mask = 1_u64 << (libc::SIGCHLD - 1);
    let (new, flags) = (-1 as c_long, c_long::from(libc::SFD_CLOEXEC));
    // SAFETY: the pointer is to 8 bytes, the size of the kernel's signal set.
    let fd =
        check(unsafe { libc::syscall(libc::SYS_signalfd4, new, &raw const mask, 8_usize, flags) })?;
    // SAFETY: the kernel has just opened this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

/// Closes the descriptors from `first` to `last`. Only for `init`, which never returns to the
/// code that owns its copies of them.
pub(super) fn close_range(first: RawFd, last: RawFd) -> Result<()> {
    if first > last {
        return Ok(());
    }
    let (first, last) = (c_long::from(first), c_long::from(last));
    // SAFETY: no pointer is passed, and no owner of these descriptors is used or dropped again.
    check(unsafe { libc::syscall(libc::SYS_close_range, first, last, 0_usize) }).map(drop)
}

/// Sets `MOUNT_ATTR_*` flags on a mount, and on those beneath it if `recursive`.
pub(super) fn restrict_mount(mount: BorrowedFd<'_>, set: u64, recursive: bool) -> Result<()> {
    let attributes = [set, 0, 0, 0];
    let flags = c_long::from(libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 });
    let (fd, size) = (c_long::from(mount.as_raw_fd()), size_of_val(&attributes));
    // SAFETY: the path is a C string, and `attributes` has the layout of `struct mount_attr`.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, fd, c"".as_ptr(), flags, attributes.as_ptr(), size)
    })
    .map(drop)
}

pub(super) fn bring_up_loopback(socket: BorrowedFd<'_>) -> Result<()> {
    // SAFETY: `ifreq` is plain data, for which all zeroes are valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    [request.ifr_name[0], request.ifr_name[1]] = [b'l' as c_char, b'o' as c_char];
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as _;
    // SAFETY: this request reads one `ifreq`.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) })
        .map(drop)
}

/// Empties the bounding set, so that root gains nothing from `execve`.
pub(super) fn drop_bounding_capabilities() -> Result<()> {
    for capability in 0..64_usize {
        // SAFETY: this option takes numbers only.
        let result =
            unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0_usize, 0_usize, 0_usize) };
        match check(result) {
            Err(Errno::INVAL) if capability > 0 => break,
            other => other?,
        };
    }
    Ok(())
}

pub(super) fn landlock_version() -> Result<c_long> {
    // SAFETY: with the version flag, the kernel wants a null pointer and reads nothing.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, 1_usize) })
}

pub(super) fn landlock_ruleset(handled: u64, scoped: u64) -> Result<OwnedFd> {
    let attributes = [handled, 0, scoped];
    let size = size_of_val(&attributes);
    // SAFETY: `attributes` has the layout of `struct landlock_ruleset_attr`. Older kernels accept
    // the fields that they do not know as long as those are zero.
    let fd = check(unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, attributes.as_ptr(), size, 0_usize)
    })?;
    // SAFETY: the kernel has just opened this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

pub(super) fn landlock_allow(ruleset: &OwnedFd, path: BorrowedFd<'_>, access: u64) -> Result<()> {
    #[repr(C, packed)]
    struct PathBeneath(u64, RawFd);
    let (fd, rule) = (c_long::from(ruleset.as_raw_fd()), PathBeneath(access, path.as_raw_fd()));
    // SAFETY: `rule` has the layout of `struct landlock_path_beneath_attr`, which is rule type 1.
    check(unsafe {
        libc::syscall(libc::SYS_landlock_add_rule, fd, 1_usize, &raw const rule, 0_usize)
    })
    .map(drop)
}

pub(super) fn landlock_restrict(ruleset: &OwnedFd) -> Result<()> {
    let fd = c_long::from(ruleset.as_raw_fd());
    // SAFETY: no pointer is passed.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, fd, 0_usize) }).map(drop)
}

pub(super) fn install_filter(filter: &[libc::sock_filter]) -> Result<()> {
    let len = filter.len().try_into().map_err(|_| Errno::INVAL)?;
    let program = libc::sock_fprog { len, filter: filter.as_ptr().cast_mut() };
    let mode: c_uint = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: `program` points to `len` instructions, which the kernel only reads.
    check(unsafe {
        libc::syscall(libc::SYS_seccomp, c_long::from(mode), 0_usize, &raw const program)
    })
    .map(drop)
}

/// A null-terminated array of C strings.
pub(super) struct Strings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    pub(super) fn new(owned: Vec<CString>) -> Self {
        let pointers = owned.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        Self { pointers, _owned: owned }
    }
}

/// Returns only if it fails.
pub(super) fn execve(program: &CStr, args: &Strings, env: &Strings) -> Errno {
    // SAFETY: each array ends in a null pointer, and points into strings that it owns.
    unsafe { libc::execve(program.as_ptr(), args.pointers.as_ptr(), env.pointers.as_ptr()) };
    last_error()
}
