//! Builds the command's file system.
//!
//! `init` works in a small staging root, with the host's tree at `/old` and the command's at
//! `/new`. It then makes `/new` the root and drops the rest, so that what the profile does not
//! name is absent, not merely denied.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOEXEC, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::fs::{self, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::{Errno, Result};
use rustix::mount::{
    self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags,
};
use rustix::process::{chdir, pivot_root, umask};

use super::layout::{Layout, Node};
use super::plan::c_string;
use super::report::{During, Failure};
use super::sys;
use crate::Step;

/// The operations that build a layout, in order.
pub(super) struct Mounts {
    operations: Vec<(CString, Operation)>,
    folders: BTreeSet<PathBuf>,
}

enum Operation {
    /// Makes an entry of this name in the target.
    Make(CString, Entry),
    Fresh {
        kind: &'static CStr,
        flags: MountFlags,
        options: CString,
    },
    Bind {
        source: CString,
        attributes: u64,
    },
    /// Masks a file with a new one of the staging root.
    Replace {
        source: CString,
        mode: u32,
        content: Vec<u8>,
    },
    /// Masks a file if this kernel has it.
    Cover,
    /// Writes the first of these values that the kernel accepts.
    Set(Vec<String>),
    Seal,
}

enum Entry {
    Folder,
    File,
    Text(Vec<u8>),
    Link(CString),
}

const WRITABLE: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | MOUNT_ATTR_RDONLY;
/// A device works on a read-only mount, and root cannot change the host's node through it.
const DEVICE: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY;
const PLAIN: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

/// A socket node that nobody may open. Programs that load a file only if it is a regular one,
/// as `.env` loaders do, pass over it, where an unreadable file would stop them.
const FILE_MASK: &CStr = c"/file";
/// An empty folder, since an unreadable one stops test runners that walk the tree.
const FOLDER_MASK: &CStr = c"/folder";

/// What `/proc` tells about the host, most of it to root alone.
const HOST_DETAILS: [&str; 8] = [
    "cmdline",
    "keys",
    "kpagecgroup",
    "kpagecount",
    "kpageflags",
    "slabinfo",
    "timer_list",
    "vmallocinfo",
];

pub(super) struct Extras {
    pub(super) scratch_bytes: u64,
    pub(super) terminal: Option<PathBuf>,
    pub(super) pid_max: Option<u64>,
}

impl Mounts {
    pub(super) fn new(layout: &Layout, extras: &Extras) -> Self {
        let mut mounts = Self { operations: Vec::new(), folders: BTreeSet::new() };
        for (path, node) in &layout.nodes {
            if let Some((top, Node::Skeleton | Node::Scratch | Node::Devices)) = layout.around(path)
            {
                mounts.make_room(top, path, node);
            }
            match node {
                Node::Skeleton => mounts.fresh(path, c"tmpfs", PLAIN, "mode=755"),
                Node::Scratch => {
                    let size = extras.scratch_bytes.min(1 << 60);
                    mounts.fresh(path, c"tmpfs", PLAIN, &format!("mode=700,size={size}"));
                }
                Node::Devices => mounts.devices(extras),
                Node::Processes => mounts.processes(extras),
                Node::Link(target) => mounts.make(path, Entry::Link(c_string(target))),
                Node::Mask { is_dir } => mounts.mask(path, *is_dir),
                Node::Blank { bytes, executable } => {
                    let source = c_string(format!("/blank-{}", mounts.operations.len()));
                    let mode = if *executable { 0o555 } else { 0o444 };
                    let content = vec![b'\n'; *bytes];
                    mounts.push(path, Operation::Replace { source, mode, content });
                }
                Node::Text(text) => mounts.make(path, Entry::Text(text.clone())),
                Node::Host { writable: false, .. } => mounts.bind(path, path, READ_ONLY),
                Node::Host { writable: true, .. } => {
                    // The kernel refuses to rename or remove a name that is mounted on anywhere
                    // in the namespace. Pinning in a copy that is then covered adds no mount
                    // boundary, across which honest renames would fail.
                    if let Some(pins) = layout.pins.get(path) {
                        mounts.bind(path, path, READ_ONLY);
                        pins.iter().rev().for_each(|(pin, is_dir)| mounts.mask(pin, *is_dir));
                    }
                    mounts.bind(path, path, WRITABLE);
                }
            }
        }
        for (path, node) in &layout.nodes {
            if matches!(node, Node::Skeleton | Node::Devices) {
                mounts.push(path, Operation::Seal);
            }
        }
        mounts
    }

    /// The path, as the command would see it, that an operation works on.
    pub(super) fn path(&self, index: usize) -> Option<PathBuf> {
        let target = self.operations.get(index)?.0.to_string_lossy();
        target.strip_prefix("/new").map(PathBuf::from)
    }

    pub(super) fn apply(&self) -> std::result::Result<(), Failure> {
        let callers_mask = umask(Mode::empty());
        stage().during(Step::Mount)?;
        for (index, (target, operation)) in self.operations.iter().enumerate() {
            operation.apply(target).during(Step::Mount).map_err(|failure| failure.at(index))?;
        }
        umask(callers_mask);
        enter().during(Step::Mount)
    }

    fn make_room(&mut self, top: &Path, path: &Path, node: &Node) {
        let parents: Vec<&Path> = path.ancestors().skip(1).take_while(|p| *p != top).collect();
        for parent in parents.into_iter().rev() {
            if self.folders.insert(parent.into()) {
                self.make(parent, Entry::Folder);
            }
        }
        match node {
            Node::Link(_) | Node::Text(_) => {}
            Node::Host { is_dir: false, .. } => self.make(path, Entry::File),
            _ => self.make(path, Entry::Folder),
        }
    }

    fn devices(&mut self, extras: &Extras) {
        let dev = Path::new("/dev");
        self.fresh(dev, c"tmpfs", PLAIN, "mode=755");
        let nodes = ["null", "zero", "full", "random", "urandom", "tty"].map(|name| dev.join(name));
        let nodes = nodes.iter().filter(|node| node.exists()).map(|node| (node, node.clone()));
        // `ttyname` looks through `/dev` for the inherited terminal.
        let console = extras.terminal.iter().map(|terminal| (terminal, dev.join("console")));
        for (source, target) in nodes.chain(console) {
            self.make(&target, Entry::File);
            self.bind(source, &target, DEVICE);
        }
        self.make(&dev.join("pts"), Entry::Folder);
        let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
        self.fresh(&dev.join("pts"), c"devpts", flags, "newinstance,ptmxmode=666,mode=620,max=256");
        for (name, target) in [
            ("ptmx", c"pts/ptmx"),
            ("fd", c"/proc/self/fd"),
            ("stdin", c"/proc/self/fd/0"),
            ("stdout", c"/proc/self/fd/1"),
            ("stderr", c"/proc/self/fd/2"),
        ] {
            self.make(&dev.join(name), Entry::Link(target.into()));
        }
    }

    /// `hidepid` hides `init`, whose command line and memory are the caller's. It is read-only
    /// because root needs no capability to write to much of `/proc/sys`.
    fn processes(&mut self, extras: &Extras) {
        let proc = Path::new("/proc");
        self.fresh(proc, c"proc", PLAIN | MountFlags::NOEXEC, "hidepid=ptraceable");
        if let Some(pid_max) = extras.pid_max {
            // The kernel wants at least eight ids for each processor that could be added.
            let values = (0..9).map(|doublings| (pid_max << doublings).to_string());
            self.push(proc.join("sys/kernel/pid_max"), Operation::Set(values.collect()));
        }
        for name in HOST_DETAILS {
            self.push(proc.join(name), Operation::Cover);
        }
        self.push(proc, Operation::Seal);
    }

    fn make(&mut self, path: &Path, entry: Entry) {
        if let Some((folder, name)) = path.parent().zip(path.file_name()) {
            self.push(folder, Operation::Make(c_string(name), entry));
        }
    }

    fn fresh(&mut self, path: &Path, kind: &'static CStr, flags: MountFlags, options: &str) {
        self.push(path, Operation::Fresh { kind, flags, options: c_string(options) });
    }

    fn bind(&mut self, source: &Path, target: &Path, attributes: u64) {
        self.push(target, Operation::Bind { source: staged("/old", source), attributes });
    }

    fn mask(&mut self, path: &Path, is_dir: bool) {
        let source = if is_dir { FOLDER_MASK } else { FILE_MASK }.into();
        self.push(path, Operation::Bind { source, attributes: READ_ONLY });
    }

    fn push(&mut self, path: impl AsRef<Path>, operation: Operation) {
        self.operations.push((staged("/new", path.as_ref()), operation));
    }
}

fn staged(tree: &str, path: &Path) -> CString {
    c_string([tree.as_ref(), path.as_os_str()].join("".as_ref()))
}

impl Operation {
    fn apply(&self, target: &CStr) -> Result<()> {
        match self {
            Self::Make(name, entry) => {
                let (folder, name) = (open(target)?, name.as_c_str());
                match entry {
                    Entry::Folder => fs::mkdirat(folder, name, Mode::from_raw_mode(0o755)),
                    Entry::File => {
                        fs::mknodat(folder, name, FileType::RegularFile, Mode::empty(), 0)
                    }
                    Entry::Text(text) => create(folder, name, 0o644, text),
                    Entry::Link(text) => fs::symlinkat(text.as_c_str(), folder, name),
                }
            }
            Self::Fresh { kind, flags, options } => {
                mount::mount(*kind, target, *kind, *flags, options.as_c_str())
            }
            Self::Bind { source, attributes } => bind(source, target, *attributes),
            Self::Replace { source, mode, content } => {
                create(CWD, source, *mode, content)?;
                bind(source, target, READ_ONLY)
            }
            Self::Cover => match bind(FILE_MASK, target, READ_ONLY) {
                Err(Errno::NOENT) => Ok(()),
                other => other,
            },
            Self::Set(values) => {
                let mut results = values.iter().map(|value| write(target, value.as_bytes()));
                results.find(|result| *result != Err(Errno::INVAL)).unwrap_or(Err(Errno::INVAL))
            }
            Self::Seal => sys::restrict_mount(open(target)?.as_fd(), MOUNT_ATTR_RDONLY, false),
        }
    }
}

fn stage() -> Result<()> {
    mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    // Any folder that is sure to exist will do: `pivot_root` uncovers it again.
    mount::mount(c"tmpfs", c"/proc", c"tmpfs", PLAIN, c"mode=755")?;
    chdir(c"/proc")?;
    fs::mkdir(c"old", Mode::RWXU)?;
    pivot_root(c".", c"old")?;
    fs::mkdir(c"/new", Mode::RWXU)?;
    fs::mkdir(FOLDER_MASK, Mode::from_raw_mode(0o555))?;
    fs::mknodat(CWD, FILE_MASK, FileType::Socket, Mode::empty(), 0)
}

fn enter() -> Result<()> {
    chdir(c"/new")?;
    pivot_root(c".", c".")?;
    mount::unmount(c".", UnmountFlags::DETACH)?;
    chdir(c"/")
}

fn create(folder: impl AsFd, name: &CStr, mode: u32, mut content: &[u8]) -> Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = fs::openat(folder, name, flags, Mode::from_raw_mode(mode))?;
    while !content.is_empty() {
        content = content.get(rustix::io::write(&file, content)?..).unwrap_or_default();
    }
    Ok(())
}

fn bind(source: &CStr, target: &CStr, attributes: u64) -> Result<()> {
    let target = open(target)?;
    let copy = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    let whole = OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::AT_RECURSIVE;
    let tree = mount::open_tree(open(source)?, c"", copy | whole)?;
    sys::restrict_mount(tree.as_fd(), attributes, true)?;
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    mount::move_mount(tree, c"", target, c"", flags)
}

/// A layout's paths held no links when it was made, so a link here was swapped in since.
pub(super) fn open(path: &CStr) -> Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

pub(super) fn write(path: &CStr, bytes: &[u8]) -> Result<()> {
    let file = fs::openat(CWD, path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, bytes).map(drop)
}
