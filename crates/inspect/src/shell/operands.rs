//! What a program's options and operands touch.

use super::knowledge::{Mark, Marks, Program};
use super::options::Arguments;
use super::program::{Findings, UNKNOWN_ARGUMENT};
use super::syntax::is_number;
use super::touched::{MAX_PATH, WILD, excludes, unpacked};
use super::word::{Kind, Listing, Word, is_rooted, join};
use super::{FileUse, Picks, Search, knowledge, scripts};

/// The marks in force for one run of a program: its own, and those of the options given.
pub(super) struct Mode<'a> {
    marks: Marks,
    pub port: Option<&'a Word>,
}

impl Mode<'_> {
    pub(super) fn has(&self, mark: Mark) -> bool {
        self.marks.has(mark)
    }
}

impl Findings {
    pub(super) fn apply(&mut self, program: &Program, arguments: &Arguments<'_>) {
        let mut marks = program.is.clone();
        for (given, value) in &arguments.options {
            let fetches = |method: &Word| method.is("GET") || method.is("HEAD");
            let sends = given.has(Mark::Method) && !value.as_ref().is_some_and(fetches);
            for mark in given.0.iter().copied().chain(sends.then_some(Mark::Sends)) {
                if !marks.has(mark) {
                    marks.0.push(mark);
                }
            }
        }
        // An option that is not known may undo it, as `--no-cached` does.
        marks.0.retain(|mark| *mark != Mark::Keeps || !arguments.unsure);
        let port = program.operands.iter().position(|operand| operand.has(Mark::Port));
        let port = port.and_then(|index| arguments.operands.get(index).copied());
        let mode = Mode { marks, port: arguments.value(Mark::Port).or(port) };
        let hands_on = [Mark::Family, Mark::Wrapper, Mark::Shell].iter().any(|m| mode.has(*m));
        let reads = mode.has(Mark::Reader) || mode.has(Mark::Informs) || mode.has(Mark::Family);
        self.offline = !hands_on && (mode.has(Mark::Reader) || mode.has(Mark::Offline));
        if arguments.informs && !mode.has(Mark::Opaque) && !mode.has(Mark::Changes) {
            return;
        }
        self.changes |= !reads || mode.has(Mark::Changes) || arguments.unsure;
        self.networked |=
            mode.has(Mark::Networked) || (mode.has(Mark::Guarded) && arguments.unsure);
        self.destructive |= mode.has(Mark::Destructive);
        self.links |= mode.has(Mark::Links);
        self.removes = (mode.has(Mark::Removes) || mode.has(Mark::Deletes))
            && !mode.has(Mark::Informs)
            && !mode.has(Mark::Keeps);
        self.deletes_remotely = arguments
            .value(Mark::Method)
            .is_some_and(|one| one.text.eq_ignore_ascii_case("delete"));
        let values = arguments.options.iter().filter_map(|(_, value)| value.as_ref());
        let mut given = values.chain(arguments.operands.iter().copied());
        let barred = |word: &Word| {
            program.never.iter().any(|never| word.exact().is_none_or(|text| text == never))
        };
        if mode.has(Mark::Opaque) || given.any(barred) {
            self.unseen_code("it can run other code or commands, which are not followed");
        }
        let scripted = program.operands.iter().any(|o| o.has(Mark::Sed) || o.has(Mark::Awk));
        if arguments.unsure && (hands_on || scripted) {
            self.unseen_code("an option is not known, so what it runs is not known either");
        }
        if arguments.wild && !mode.has(Mark::Informs) {
            self.doubt(UNKNOWN_ARGUMENT);
            // The argument could be an option that runs something.
            self.runs_code |= scripted
                || program.options().any(|(_, m)| m.has(Mark::Opaque) || m.has(Mark::Code));
        }
        let (moves, others): (Vec<_>, Vec<_>) =
            arguments.options.iter().partition(|(marks, _)| marks.has(Mark::Folder));
        // `tar -C` moves the members, but not the archive.
        let (early, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|(marks, _)| marks.has(Mark::Archive));
        for (marks, value) in early.into_iter().chain(moves).chain(others) {
            let Some(value) = value else { continue };
            if hands_on && matches!(value.kind, Kind::Glob(_) | Kind::Beneath(_)) {
                self.unseen_code(UNKNOWN_ARGUMENT);
            }
            self.value(marks, value, &mode, false);
            if arguments.unsure && marks.has(Mark::Text) {
                self.guess(value);
            }
        }
        arguments.strays.iter().for_each(|stray| self.guess(stray));
        if !hands_on && !mode.has(Mark::Interpreter) {
            let first = self.files.len();
            self.operands(program, arguments, &mode);
            if mode.has(Mark::Searches) {
                self.search(arguments, first);
            }
        }
    }

    /// Notes what a search needs of its files, which begin at `first`.
    fn search(&mut self, arguments: &Arguments<'_>, first: usize) {
        // In `rg --files --json` the later one holds, so contents are printed and not names.
        let prints = |(marks, _): &&(&Marks, _)| marks.has(Mark::Lists) || marks.has(Mark::Inline);
        if arguments.options.iter().filter(prints).count() > 1 {
            self.doubt("one way to print overrides another");
        }
        let search = Search::of(arguments);
        for file in self.files.iter_mut().skip(first) {
            let is_handed = file.picks.is_some();
            file.search = search.clone().map(|one| if is_handed { one.of_any_name() } else { one });
        }
        if let (Some(listed), Some(search)) = (&mut self.listed, search) {
            listed.picks = Picks::Matching(search);
        }
    }

    fn operands(&mut self, program: &Program, arguments: &Arguments<'_>, mode: &Mode<'_>) {
        let mut operands: Vec<&Word> =
            arguments.operands.iter().copied().chain(arguments.rest).collect();
        let roles = program.operands.get(usize::from(mode.has(Mark::First))..).unwrap_or_default();
        let here = Word::literal(".");
        if mode.has(Mark::Here) && operands.len() < roles.len() {
            operands.push(&here);
        }
        let target = arguments.value(Mark::Target);
        let last = program.last.as_ref().filter(|_| operands.len() > 1 && target.is_none());
        let last = last.and_then(|marks| Some((marks, operands.pop()?)));
        let suffix = arguments.value(Mark::Suffix).filter(|suffix| suffix.text.len() < MAX_PATH);
        let is_symbolic = self.links && mode.has(Mark::Keeps) && !mode.has(Mark::Inline);
        let link = target
            .or(last.map(|(_, word)| word))
            .filter(|link| is_symbolic && link.exact().is_some());
        let link = link.and_then(Word::path).filter(|link| link.len() < MAX_PATH);
        // What stands before `--` may be a revision, and narrows nothing.
        let paths = arguments.operands.get(arguments.separated.unwrap_or(usize::MAX)..);
        let is_path =
            |word: &&Word| word.exact().is_some_and(|text| !text.is_empty() && !excludes(text));
        let has_path = paths.unwrap_or_default().iter().any(is_path);
        let mut named = Vec::new();
        for (index, word) in operands.iter().enumerate() {
            let Some(marks) = roles.get(index).or(roles.last()) else {
                self.unknown(std::slice::from_ref(*word));
                continue;
            };
            let relative = word.exact().and(word.path()).filter(|path| !is_rooted(path));
            if let Some((source, link)) = relative.zip(link.as_ref()) {
                self.link_source(&source, link);
            } else if !(mode.has(Mark::Pathspecs) && has_path && word.exact().is_some_and(excludes))
            {
                self.value(marks, word, mode, true);
            }
            // `git checkout main` moves to a branch, and `git checkout -- .` undoes edits.
            let files = arguments.separated.is_some()
                || word.text.starts_with('.')
                || operands.len() > 1
                || word
                    .text
                    .rsplit_once('.')
                    .is_some_and(|(_, end)| end.starts_with(char::is_alphabetic))
                || word.text.ends_with('/')
                || word.exact().is_none();
            self.destructive |= marks.has(Mark::Discards) && files && !mode.has(Mark::Keeps);
            if let Some(suffix) = suffix.filter(|_| marks.has(Mark::Read) && word.exact().is_some())
            {
                let text = format!("{}{}", word.text, suffix.text);
                self.file(&Word { text, kind: word.kind.clone() }, |file| file.written = true);
            }
            if let Some(stem) = unpacked(word).filter(|_| mode.has(Mark::Unpacks)) {
                self.file(&stem, |file| file.written = true);
            }
            if marks.has(Mark::Read) {
                named.push((*word).clone());
            } else if arguments.unsure {
                self.guess(word);
            }
        }
        if let Some((marks, word)) = last {
            let first = self.files.len();
            self.value(marks, word, mode, true);
            // `.` is certainly a folder, so it gains only the names that are copied into it.
            let keeps_names = mode.has(Mark::Copies)
                && marks.has(Mark::Write)
                && !arguments.unsure
                && (word.is(".") || word.is("./"))
                && operands.iter().all(|source| !source.text.ends_with('/'));
            self.files.iter_mut().skip(first).for_each(|file| file.recursive &= !keeps_names);
        }
        // `ln -s a/b` makes `./b`.
        let into = target.or(last.map(|(_, word)| word)).or(self.links.then_some(&here));
        if let Some(target) = into.filter(|_| mode.has(Mark::Copies)) {
            operands.iter().for_each(|source| self.copy(source, target, mode));
        }
        if mode.has(Mark::Extracts) && !mode.has(Mark::Informs) && target.is_none() {
            self.file(&here, |file| (file.written, file.recursive) = (true, true));
        }
        self.listed = (mode.has(Mark::Lists) && !named.is_empty())
            .then_some(Listing { roots: named, picks: Picks::Any });
    }

    fn value(&mut self, marks: &Marks, word: &Word, mode: &Mode<'_>, operand: bool) {
        let Some(role) = marks.role() else { return };
        let recursive = marks.has(Mark::Recursive) || (operand && mode.has(Mark::Recursive));
        let names_only = operand && mode.has(Mark::Names) && !mode.has(Mark::Inline);
        let read = |file: &mut FileUse| (file.recursive, file.names_only) = (recursive, names_only);
        let write = |file: &mut FileUse| (file.written, file.recursive) = (true, recursive);
        if operand {
            self.changes |= marks.has(Mark::Changes) && !mode.has(Mark::Informs);
        }
        let is_pathspec = operand && mode.has(Mark::Pathspecs) && role != Mark::Text;
        let is_pattern = |text: &&str| text.starts_with(':') || text.contains(WILD);
        if let Some(pattern) = word.exact().filter(|text| is_pathspec && is_pattern(text)) {
            return self.pathspec(pattern, role, mode);
        }
        match role {
            Mark::Read | Mark::Archive if word.is("-") => {}
            Mark::Write if word.is("-") && !operand => {}
            Mark::Read => {
                self.file(word, read);
                if marks.has(Mark::Write)
                    || (operand && mode.has(Mark::InPlace) && !mode.has(Mark::Keeps))
                {
                    self.file(word, write);
                }
            }
            // `git rm --cached` changes only the index.
            Mark::Write if operand && mode.has(Mark::Removes) && mode.has(Mark::Keeps) => {
                self.file(word, |file| (file.recursive, file.names_only) = (recursive, true));
            }
            Mark::Write | Mark::Target => {
                self.destructive |=
                    mode.has(Mark::Removes) && (recursive || word.exact().is_none());
                self.file(word, write);
            }
            Mark::Archive => {
                // `tar` takes `host:file` for an archive on another machine.
                if word.text.split('/').next().is_some_and(|first| first.contains(':')) {
                    self.unseen_code("the archive may be on another machine");
                }
                self.file(word, |file| file.written = mode.has(Mark::Creates));
            }
            Mark::Maybe | Mark::Revision => {
                // `git show HEAD:.env` shows that file.
                let inner = word.known().rfind(':').filter(|_| role == Mark::Revision);
                let inner = inner.map(|at| word.tail(at + 1));
                for word in inner.iter().chain([word]) {
                    self.file(word, |file| {
                        read(file);
                        file.guessed = true;
                        file.written = marks.has(Mark::Write);
                    });
                }
            }
            Mark::Folder => match word.exact().and(word.path()) {
                Some(path) if self.folder.len() + path.len() < MAX_PATH => {
                    self.file(word, |file| file.names_only = true);
                    self.folder = join(&self.folder, &path);
                }
                _ => self.doubt("the folder that it changes to is not known"),
            },
            Mark::Setting if word.exact().is_some_and(knowledge::is_idle_setting) => {}
            Mark::Code | Mark::Setting => {
                self.unseen_code("it is given code or a command, which is not followed")
            }
            Mark::Script => {
                self.file(word, |_| {});
                self.unseen_code("it takes its script or its options from a file");
            }
            Mark::Module if word.exact().is_none() => self.unseen_code(UNKNOWN_ARGUMENT),
            Mark::Sed => scripts::sed(word, self),
            Mark::Awk => scripts::awk(word, self),
            Mark::Jq if scripts::jq_imports(word) => self.doubt("the filter may load files"),
            Mark::Url | Mark::Remote | Mark::Login | Mark::Host => {
                self.place(role, marks, word, mode)
            }
            Mark::Data => self.data(word),
            Mark::Keyed => match word.known().split_once('=') {
                Some((key @ ("if" | "of"), _)) => {
                    self.file(&word.tail(3).with_home(), |file| file.written = key == "of");
                }
                Some(_) => {}
                None => self.doubt(UNKNOWN_ARGUMENT),
            },
            Mark::Suffix if word.exact().is_none_or(|text| text.contains(['/', '*'])) => {
                self.doubt("the backup's name is not followed");
            }
            Mark::Format if word.exact().is_none_or(scripts::assigns) => {
                self.doubt("the format may assign to a variable");
            }
            Mark::Refspec => self.destructive |= word.text.starts_with(['+', ':']),
            Mark::Port if !word.exact().is_some_and(is_number) => {
                self.doubt("the port is not known")
            }
            _ if marks.has(Mark::Inert) => {}
            // A glob is any number of words, and those after the first may stand where files do.
            _ if matches!(word.kind, Kind::Glob(_) | Kind::Beneath(_)) => self.guess(word),
            _ => {}
        }
    }
}
