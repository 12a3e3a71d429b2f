//! Judges one program by what is known of it, and then whatever it runs in turn.

use writgate_core::{CommandFact, HostFact};

use super::knowledge::{self, Mark, Program, Variable};
use super::options::Arguments;
use super::syntax::is_name;
use super::touched::WILD;
use super::walk::{Folders, Walker};
use super::word::{Kind, Listing, Word, file_name, is_rooted, join};
use super::{FileUse, builtin, find};

/// Only an administrator can write these, so `/bin/ls` is `ls` and `./ls` is not.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin"];

/// Among the names of links, it stands for those that a pattern gives.
const ANY_NAME: &str = "/";

pub(super) const UNKNOWN_ARGUMENT: &str = "an argument is only known when it runs";

/// What a program inherits.
#[derive(Clone)]
pub(super) struct Setting {
    pub folders: Folders,
    /// Its input is only names from beneath these folders.
    pub input: Option<Listing>,
    steered: Option<String>,
    /// It is given a variable of which nothing is known.
    altered: bool,
}

impl Setting {
    pub(super) fn new(folders: Folders) -> Self {
        Self { folders, input: None, steered: None, altered: false }
    }

    pub(super) fn export(&mut self, name: &str) {
        match knowledge::variable(name) {
            Variable::Harmless => {}
            Variable::Unknown => self.altered = true,
            Variable::Steering => self.steered = Some(builtin::steering(name)),
        }
    }
}

/// What one program, or one set of redirects, was found to do.
#[derive(Default)]
pub(super) struct Findings {
    pub files: Vec<FileUse>,
    pub hosts: Vec<HostFact>,
    /// Where the program's own options, such as `-C`, have moved it.
    pub folder: String,
    /// It is not known to only read.
    pub changes: bool,
    pub networked: bool,
    pub destructive: bool,
    /// The files that it writes may be links.
    pub links: bool,
    /// It writes its files by removing them.
    pub removes: bool,
    /// Its requests are DELETEs.
    pub deletes_remotely: bool,
    /// The program has no use for the network, whatever its arguments.
    pub offline: bool,
    pub doubts: Vec<&'static str>,
    /// It may run code that was not seen.
    pub runs_code: bool,
    /// That code is a command or a command line, so it may start any program.
    any_program: bool,
    pub listed: Option<Listing>,
    /// The commands that it runs.
    pub inner: Vec<Inner>,
}

pub(super) enum Inner {
    Words(Vec<Word>),
    Script(String),
}

impl Findings {
    pub(super) fn doubt(&mut self, why: &'static str) {
        if !self.doubts.contains(&why) {
            self.doubts.push(why);
        }
    }

    pub(super) fn unseen_code(&mut self, why: &'static str) {
        self.runs_code = true;
        self.doubt(why);
    }

    pub(super) fn mark(&self, command: &mut CommandFact) {
        let opaque = !self.doubts.is_empty();
        command.opaque |= opaque;
        command.any_program |= self.any_program;
        command.networked |= self.networked || self.runs_code || (opaque && !self.offline);
        command.destructive |= self.destructive;
        command.removes |= self.removes;
        command.read_only &= !(self.changes || opaque || self.networked || self.destructive);
    }

    /// Reads `words` as the arguments of `name`, and of its subcommands.
    fn invoke(&mut self, name: &str, words: &[Word], setting: &mut Setting) {
        // `mkfs.ext4` is `mkfs`, and `python3.12` is `python`.
        let name = if name.starts_with("mkfs.") { "mkfs" } else { name };
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let mut name =
            if knowledge::program(name).is_some() { name } else { unversioned }.to_owned();
        let mut words = words;
        // Each turn takes a word, and real programs nest only a few subcommands deep.
        for _ in 0..8 {
            let Some(program) = knowledge::program(&name) else { return self.unknown(words) };
            if program.is.has(Mark::Inert) {
                self.offline = true;
                return;
            }
            // `terraform fmt` has no use for the network, though `terraform` has.
            let own = words.split_first().filter(|_| program.is.has(Mark::Networked));
            let own =
                own.and_then(|(first, rest)| Some((format!("{name} {}", first.exact()?), rest)));
            if let Some(own) = own.filter(|(own, _)| knowledge::program(own).is_some()) {
                (name, words) = own;
                continue;
            }
            let arguments = Arguments::read(program, words);
            self.apply(program, &arguments);
            words = arguments.rest;
            if let Some(module) = arguments.value(Mark::Module) {
                name = module.text.clone();
            } else if arguments.informs
                || (arguments.has(Mark::Informs)
                    && (words.is_empty() || program.is.has(Mark::Wrapper)))
            {
                return;
            } else if program.is.has(Mark::Family) {
                // `cargo +nightly test`
                let skip = words.first().is_some_and(|word| word.known().starts_with('+'));
                let given = words.get(usize::from(skip)..).and_then(<[Word]>::split_first);
                let Some((first, rest)) = given else {
                    return self.bare_family(&name);
                };
                name = format!("{name} {}", first.text);
                if first.exact().is_none() {
                    self.doubt(UNKNOWN_ARGUMENT);
                } else if knowledge::program(&name).is_some() {
                    words = rest;
                } else if program.is.has(Mark::Runs) && is_installed(first) {
                    (name, words) = (first.text.clone(), rest);
                } else if program.is.has(Mark::Closed) {
                    self.unseen_code("the subcommand is not known, and may be an alias");
                }
            } else {
                self.hand_on(program, &arguments, setting);
                let launchers = [Mark::Shell, Mark::Wrapper, Mark::Launches];
                self.any_program |=
                    self.runs_code && launchers.iter().any(|mark| program.is.has(*mark));
                return;
            }
        }
        self.unseen_code("it nests too many subcommands");
    }

    /// A program given no subcommand prints its help, unless an entry says otherwise.
    fn bare_family(&mut self, name: &str) {
        if let Some(program) = knowledge::program(&format!("{name} (alone)")) {
            self.apply(program, &Arguments::default());
        }
    }

    fn hand_on(&mut self, program: &Program, arguments: &Arguments<'_>, setting: &mut Setting) {
        let rest = arguments.rest;
        if program.is.has(Mark::Shell) && arguments.has(Mark::Inline) {
            match rest.first().and_then(Word::exact).filter(|text| !text.starts_with('+')) {
                Some(script) => self.inner.push(Inner::Script(script.into())),
                None => self.unseen_code("the script is only known when it runs"),
            }
        } else if program.is.has(Mark::Shell) || program.is.has(Mark::Interpreter) {
            self.changes = true;
            let is_file = |word: &&Word| {
                word.path().is_some_and(|path| {
                    !["-", "+", "/dev/", "/proc/"].iter().any(|front| path.starts_with(front))
                })
            };
            match rest.first().filter(is_file) {
                Some(script) if !arguments.has(Mark::Code) => self.file(script, |_| {}),
                _ if arguments.has(Mark::First) => {}
                _ => {
                    self.any_program |= program.is.has(Mark::Sources);
                    self.unseen_code("it runs code from its arguments or its input");
                }
            }
            // A virtual environment's script only puts its own programs first.
            let activates =
                rest.first().is_some_and(|script| script.text.ends_with("/bin/activate"));
            if program.is.has(Mark::Sources) && !activates {
                self.unseen_code("the script can change what later commands mean");
            }
            self.unknown(rest.get(1..).unwrap_or_default());
        } else if program.is.has(Mark::Wrapper) {
            let (own, mut rest) = rest.split_at_checked(program.operands.len()).unwrap_or_default();
            if own.iter().any(|word| word.exact().is_none()) {
                self.unseen_code(UNKNOWN_ARGUMENT);
            }
            while let Some((first, others)) =
                rest.split_first().filter(|_| program.is.has(Mark::Assigns))
            {
                match first.known().split_once('=') {
                    Some((name, _)) if is_name(name) => setting.export(name),
                    Some(_) => self.unseen_code("it sets a variable with an odd name"),
                    None => break,
                }
                rest = others;
            }
            let mut words = rest.to_vec();
            if program.is.has(Mark::Appends) {
                find::supply(&mut words, arguments, setting.input.take());
            }
            // npm looks a URL or a repository up even where it may not install it.
            let is_bare =
                words.first().and_then(Word::exact).is_some_and(|name| !name.contains([':', '/']));
            self.networked |= program.is.has(Mark::Fetches)
                && !(arguments.has(Mark::Installed) && is_bare)
                && !words.first().is_some_and(is_installed);
            self.inner.push(Inner::Words(words));
        }
    }
}

/// What stands before the last slash of `path`.
fn holder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(holder, _)| holder)
}

fn is_installed(tool: &Word) -> bool {
    knowledge::program(&tool.text).is_some_and(|tool| tool.is.has(Mark::Installed))
}

impl Walker {
    /// Judges `words`, and returns the folders whose names it lists, if that is all it prints.
    pub(super) fn program(&mut self, words: &[Word], setting: &Setting) -> Option<Listing> {
        let (program, arguments) = words.split_first()?;
        if !self.spend(words.iter().map(|word| word.text.len() + 64).sum()) {
            return None;
        }
        let mut findings = Findings::default();
        let mut inherited = setting.clone();
        let name = file_name(&program.text);
        let foreign =
            program.text.rsplit_once('/').is_some_and(|(f, _)| !SYSTEM_FOLDERS.contains(&f));
        if program.exact().is_none_or(|text| text.starts_with('-')) {
            findings.any_program = true;
            findings.unseen_code("the program is only known when it runs");
        } else if foreign {
            findings.changes = true;
            findings.file(program, |_| {});
        }
        match name {
            "test" | "[" | "[[" => builtin::test(name, arguments, &mut findings),
            "find" => findings.find(arguments),
            _ if builtin::STATEFUL.contains(&program.text.as_str()) => {
                findings.doubt("a builtin behind a wrapper is not followed");
            }
            _ => findings.invoke(name, arguments, &mut inherited),
        }
        findings.offline &= !foreign;
        let inner = std::mem::take(&mut findings.inner);
        let listed =
            findings.listed.take().filter(|_| !findings.changes && findings.folder.is_empty());
        let moved = std::mem::take(&mut findings.folder);
        self.record(words, findings, &inherited);
        if !moved.is_empty() {
            inherited.folders = setting.folders.iter().map(|folder| join(folder, &moved)).collect();
        }
        if self.spend(inherited.folders.iter().map(String::len).sum()) {
            self.found.folders.extend(inherited.folders.iter().cloned());
        }
        for command in inner {
            self.deeper(|walker| match command {
                Inner::Words(words) => drop(walker.program(&words, &inherited)),
                Inner::Script(text) => walker.script(&text, name == "bash", &inherited.folders),
            });
        }
        listed
    }

    pub(super) fn record(&mut self, words: &[Word], mut findings: Findings, setting: &Setting) {
        let mut command = CommandFact::new(words.iter().map(|word| word.text.clone()).collect());
        command.read_only = !setting.altered;
        findings.mark(&mut command);
        // A builtin that is not followed may set `PATH` for the commands after it.
        let is_certain =
            |name: &str| !builtin::STATEFUL.contains(&name) && !builtin::EVALUATING.contains(&name);
        command.steered = setting.steered.is_some()
            || (command.opaque && !words.first().and_then(Word::exact).is_some_and(is_certain));
        if let Some(why) = &setting.steered {
            (command.opaque, command.networked, command.read_only) = (true, true, false);
            self.found.reasons.push(why.clone());
        }
        for file in &mut findings.files {
            file.glanced = file.names_only && command.read_only;
        }
        let program = words.first().filter(|word| word.kind == Kind::Literal);
        let name =
            program.map_or("a command".into(), |word| format!("`{:.40}`", file_name(&word.text)));
        let doubts = std::mem::take(&mut findings.doubts);
        self.found.reasons.extend(doubts.iter().map(|why| format!("{name}: {why}")));
        self.found.reaching.extend(findings.networked.then_some(self.found.commands.len()));
        self.found.commands.push(command);
        self.keep(findings, &setting.folders);
    }

    /// A link that the line makes is not there yet, so where a write through it lands is not known.
    fn follow_links(&mut self, files: &[FileUse], are_links: bool, folders: &Folders) {
        let written = || files.iter().filter(|file| file.written);
        let is_link = |path: &str| {
            self.links.contains(ANY_NAME) || path.split('/').any(|name| self.links.contains(name))
        };
        // A tree is written with the links in it, and only a plain name shows which tree it is.
        let may_hold_one = |path: &str| {
            let name = file_name(path);
            let is_plain = !is_rooted(path) && !path.contains("..") && !["", "."].contains(&name);
            !is_plain || self.link_folders.contains(name)
        };
        let passes = |file: &FileUse| {
            let front = file.path.split(WILD).next().unwrap_or_default();
            let has_moved = || {
                folders.iter().chain([&file.folder]).any(|one| is_rooted(one) || one.contains(".."))
            };
            let is_wide = file.glob || file.recursive;
            // A new link replaces what has its name, and does not write through it.
            is_link(if are_links { holder(&file.path) } else { &file.path })
                || is_link(&file.folder)
                || is_wide
                    && (has_moved()
                        || may_hold_one(if file.glob { holder(front) } else { &file.path }))
        };
        if !self.links.is_empty()
            && (written().any(passes)
                || written().next().is_some() && folders.iter().any(|one| is_link(one)))
        {
            self.distrust(
                "it writes through a link that it makes; make the link on a line of its own",
            );
        }
        let name = |file: &FileUse| if file.glob { ANY_NAME } else { file_name(&file.path) }.into();
        self.links.extend(written().filter(|file| are_links && file.path != ".").map(name));
        for file in written().filter(|_| are_links) {
            for path in
                folders.iter().map(String::as_str).chain([&*file.folder, holder(&file.path)])
            {
                self.link_folders.extend(path.split('/').map(String::from));
            }
        }
    }

    /// Adds the files and hosts of `findings`, for each folder that the shell may be in.
    pub(super) fn keep(&mut self, findings: Findings, folders: &Folders) {
        self.found.reasons.extend(findings.doubts.iter().map(|why| (*why).into()));
        self.found.hosts.extend(findings.hosts);
        self.follow_links(&findings.files, findings.links, folders);
        for file in findings.files {
            for folder in folders {
                let folder = match file.folder.as_str() {
                    _ if is_rooted(&file.path) && file.gains.is_none() => String::new(),
                    "" => folder.clone(),
                    own => join(folder, own),
                };
                if !self.spend(folder.len() + file.path.len()) {
                    return;
                }
                self.found.files.push(FileUse { folder, ..file.clone() });
            }
        }
    }
}
