//! Follows a line's flow, keeping track of the folders that each command may run in and of the
//! variables that the line itself sets.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use writgate_core::CommandFact;

use super::program::{Findings, Setting};
use super::syntax::{Join, Node, Redirect, Simple};
use super::word::{Listing, Word};
use super::{Analysis, FileUse, MAX_COMMANDS, MAX_DEPTH, MAX_LENGTH, MAX_WORDS, Surroundings};
use super::{expand, harmless, knowledge, scan};

/// Bounds the work that loops, braces and variables can multiply.
const MAX_EXPANDED: usize = 16 * MAX_LENGTH;
const MAX_FOLDERS: usize = 32;

/// Where the shell may be. A `cd` can fail, so there is often more than one answer.
pub(super) type Folders = BTreeSet<String>;

pub(super) fn start() -> Folders {
    Folders::from([String::new()])
}

fn weight(folders: &Folders) -> usize {
    folders.iter().map(|folder| folder.len() + 64).sum()
}

/// Where the shell may be once a command has succeeded, and once it has failed.
#[derive(Default)]
pub(super) struct Outcome {
    pub passed: Folders,
    pub failed: Folders,
    /// Its output is only names from beneath these folders.
    pub listed: Option<Listing>,
}

impl Outcome {
    pub(super) fn staying(folders: &Folders) -> Self {
        Self { passed: folders.clone(), failed: folders.clone(), listed: None }
    }

    fn either(mut self) -> Folders {
        self.passed.append(&mut self.failed);
        self.passed
    }
}

#[derive(Default)]
pub(super) struct Walker {
    pub found: Analysis,
    pub variables: BTreeMap<String, Word>,
    /// Every name that has been assigned, in order.
    pub assigned: Vec<String>,
    pub depth: usize,
    pub surroundings: Option<Box<dyn Surroundings>>,
    /// How many loops enclose the command, of which one turn stands for any number.
    pub repeats: usize,
    /// The files that redirects have opened for writing so far.
    pub opened: Vec<FileUse>,
    /// The last names of the links that it has made so far.
    pub links: BTreeSet<String>,
    /// The names of the folders that they lie in.
    pub link_folders: BTreeSet<String>,
    /// A `cd -` or `popd` has led to a folder that is not known.
    pub adrift: bool,
    spent: usize,
    /// Why nothing in the line can be relied on.
    lost: Option<String>,
    /// The line may run commands that were not found.
    incomplete: bool,
}

impl Walker {
    pub(super) fn script(&mut self, text: &str, bash: bool, folders: &Folders) {
        if text.len() > MAX_LENGTH {
            return self.give_up(format!("the line is longer than {MAX_LENGTH} bytes"));
        }
        if !self.spend(text.len() * 4 + 4096) {
            return;
        }
        let script = scan::script(text, self.depth);
        if let Some(problem) = script.problem {
            self.give_up(problem);
        } else if script.bash_only && !bash {
            self.give_up("a shell that may not be bash is given bash's syntax");
        }
        let outer = std::mem::take(&mut self.variables);
        self.node(&script.root, folders);
        self.variables = outer;
    }

    pub(super) fn give_up(&mut self, why: impl Into<String>) {
        self.incomplete = true;
        self.distrust(why);
    }

    /// The line's programs are all found by name, but what they do is not known.
    pub(super) fn distrust(&mut self, why: impl Into<String>) {
        self.lost.get_or_insert_with(|| why.into());
    }

    /// Charges for `bytes` of work, and says whether the analysis may go on.
    pub(super) fn spend(&mut self, bytes: usize) -> bool {
        self.spent = self.spent.saturating_add(bytes + 16);
        let why = if self.found.commands.len() > MAX_COMMANDS {
            format!("the line runs more than {MAX_COMMANDS} commands")
        } else if self.found.files.len() > MAX_WORDS {
            format!("the line names more than {MAX_WORDS} files")
        } else if self.spent > MAX_EXPANDED {
            format!("the line expands to more than {MAX_EXPANDED} bytes")
        } else {
            return true;
        };
        self.give_up(why);
        false
    }

    pub(super) fn finish(mut self, line: &str) -> Analysis {
        self.spend(0);
        if self.found.commands.is_empty() {
            self.give_up("the line holds no command");
            let words = line.split_whitespace().take(16).map(|w| w.chars().take(256).collect());
            self.found.commands.push(CommandFact::new(words.collect()));
        }
        let mut found = self.found;
        if let Some(why) = self.lost {
            found.reasons.insert(0, why);
            // What was not understood could be any program.
            for command in &mut found.commands {
                (command.opaque, command.networked, command.read_only) = (true, true, false);
                command.steered = true;
                command.any_program |= self.incomplete;
            }
        }
        let (mut files, mut reasons, mut hosts) = (HashSet::new(), HashSet::new(), HashSet::new());
        found.files.retain(|file| files.insert(file.clone()));
        found.reasons.retain(|reason| reasons.insert(reason.clone()));
        found.hosts.retain(|host| hosts.insert(format!("{host:?}")));
        found
    }

    pub(super) fn subshell(&mut self, node: &Node, folders: &Folders) {
        self.perhaps(node, folders);
    }

    /// Follows something that may not run, so that what it assigns is unknown afterwards.
    fn perhaps(&mut self, node: &Node, folders: &Folders) -> Outcome {
        let mark = self.assigned.len();
        let outcome = self.node(node, folders);
        self.forget(mark);
        outcome
    }

    fn forget(&mut self, mark: usize) {
        self.spend(self.assigned.len() - mark);
        for name in self.assigned.iter().skip(mark) {
            self.variables.remove(name);
        }
    }

    fn node(&mut self, node: &Node, folders: &Folders) -> Outcome {
        // Commands after an `exit` are judged all the same.
        let folders = if folders.is_empty() { &start() } else { folders };
        if folders.len() > MAX_FOLDERS {
            self.give_up(format!("the line may be in any of more than {MAX_FOLDERS} folders"));
            return self.node(node, &start());
        }
        if !self.spend(weight(folders)) {
            return Outcome::default();
        }
        self.check_adrift();
        match node {
            Node::Simple(simple) => return self.simple(simple, folders, None),
            Node::List(nodes) => {
                let first = Outcome::staying(folders);
                return nodes.iter().fold(first, |last, node| self.node(node, &last.either()));
            }
            Node::Chain(first, rest) => return self.chain(first, rest, folders),
            Node::Not(node) => {
                let outcome = self.node(node, folders);
                return Outcome { passed: outcome.failed, failed: outcome.passed, listed: None };
            }
            Node::Redirected(node, redirects) if redirects.is_empty() => {
                return self.node(node, folders);
            }
            Node::Redirected(node, redirects) => {
                let (first, findings) =
                    (self.found.commands.len(), self.redirects(redirects, folders));
                let mut outcome = self.perhaps(node, folders);
                self.attach(first, findings, folders);
                outcome.failed.extend(folders.iter().cloned());
                return outcome;
            }
            Node::If(branches) => return self.conditional(branches, folders),
            Node::Case(words, branches) => {
                words.iter().for_each(|word| drop(self.expand_one(word, folders)));
                let ends = branches.iter().flat_map(|node| self.perhaps(node, folders).either());
                return Outcome::staying(&ends.chain(folders.iter().cloned()).collect());
            }
            Node::Subshell(node) => self.subshell(node, folders),
            Node::Pipeline(stages) => self.pipeline(stages, folders),
            Node::While(body) => {
                self.repeats += 1;
                self.turn(body, folders);
                self.repeats -= 1;
                self.check_adrift();
            }
            Node::For(name, values, body) => {
                let values: Vec<_> = values.iter().flat_map(|v| self.expand(v, folders)).collect();
                let values: Vec<_> =
                    values.into_iter().flat_map(|v| self.turns(v, folders)).collect();
                let mark = self.assigned.len();
                for value in values {
                    let repeats = usize::from(value.exact().is_none());
                    self.assign(name, Some(value));
                    self.repeats += repeats;
                    self.turn(body, folders);
                    self.repeats -= repeats;
                    self.check_adrift();
                }
                self.forget(mark);
            }
        }
        Outcome::staying(folders)
    }

    fn check_adrift(&mut self) {
        if self.adrift {
            self.distrust("a command follows `cd -` or `popd`, whose folder is not known");
        }
    }

    fn chain(&mut self, first: &Node, rest: &[(Join, Node)], folders: &Folders) -> Outcome {
        let mut so_far = self.node(first, folders);
        let (mut mark, mut previous) = (self.assigned.len(), Join::And);
        for (join, node) in rest {
            if *join == Join::Or || previous == Join::Or {
                self.forget(mark);
                mark = self.assigned.len();
            }
            previous = *join;
            let entry = if *join == Join::And { &mut so_far.passed } else { &mut so_far.failed };
            let next = self.node(node, &std::mem::take(entry));
            so_far.passed.extend(next.passed);
            so_far.failed.extend(next.failed);
        }
        self.forget(mark);
        so_far
    }

    fn conditional(&mut self, branches: &[(Node, Node)], folders: &Folders) -> Outcome {
        let (mut untaken, mut ends) = (folders.clone(), Folders::new());
        for (condition, branch) in branches {
            let tested = self.perhaps(condition, &untaken);
            ends.extend(self.perhaps(branch, &tested.passed).either());
            untaken = tested.failed;
        }
        ends.append(&mut untaken);
        Outcome::staying(&ends)
    }

    fn pipeline(&mut self, stages: &[Node], folders: &Folders) {
        let mut listed = None;
        for stage in stages {
            let mark = self.assigned.len();
            listed = if let Node::Simple(simple) = stage {
                self.simple(simple, folders, listed).listed
            } else {
                self.node(stage, folders);
                None
            };
            self.forget(mark);
        }
    }

    /// One turn of a loop, which stands for any number only if it leaves things as they were.
    fn turn(&mut self, body: &Node, folders: &Folders) {
        let known: Vec<String> = self.variables.keys().cloned().collect();
        self.spend(known.iter().map(|name| name.len() + 16).sum());
        if !self.perhaps(body, folders).either().is_subset(folders) {
            self.distrust("a loop changes folder; put the `cd` in parentheses");
        }
        if known.iter().any(|name| !self.variables.contains_key(name)) {
            self.distrust("a loop changes a variable that was set before it");
            // A later turn, in which the variable could name another program.
            self.perhaps(body, folders);
        }
    }

    fn simple(&mut self, simple: &Simple, folders: &Folders, input: Option<Listing>) -> Outcome {
        if !self.spend(weight(folders)) {
            return Outcome::default();
        }
        let mut words = self.expand_all(&simple.words, folders);
        self.check_adrift();
        let top = self.top(simple, folders);
        if let (Some((nearest, _)), Some(to)) = (&top, words.last_mut()) {
            to.clone_from(nearest);
        }
        let mut setting = Setting::new(folders.clone());
        let mark = self.assigned.len();
        let mut findings = self.redirects(&simple.redirects, folders);
        for (name, value) in &simple.assignments {
            let value = self.expand_one(value, folders);
            if words.is_empty() {
                self.assign(name, Some(value));
            } else {
                if !knowledge::is_idle(name, value.exact()) {
                    setting.export(name);
                }
                // A later assignment sees this one, but a later command does not.
                self.assigned.push(name.clone());
                self.variables.remove(name);
            }
        }
        // Bash expands these redirects after the assignments.
        if words.is_empty() && self.assigned.len() > mark && !simple.redirects.is_empty() {
            findings.doubt("a redirect follows an assignment");
        }
        let fed =
            simple.redirects.iter().any(|r| matches!(r, Redirect::Read(_) | Redirect::Text(_)));
        setting.input = input.filter(|_| !fed);
        let first = self.found.commands.len();
        let mut outcome = match self.builtin(&words, &setting) {
            Some(outcome) => outcome,
            None => Outcome { listed: self.program(&words, &setting), ..Outcome::staying(folders) },
        };
        outcome.passed.extend(top.into_iter().flat_map(|(_, all)| all));
        if simple.redirects.is_empty()
            && simple.assignments.is_empty()
            && harmless::keeps_lines(&words)
        {
            outcome.listed = setting.input;
        }
        if !simple.redirects.is_empty() {
            self.attach(first, findings, folders);
            // If a redirect fails, the command does not run.
            self.forget(mark);
            outcome.failed.extend(folders.iter().cloned());
        }
        outcome
    }

    fn redirects(&mut self, redirects: &[Redirect], folders: &Folders) -> Findings {
        let mut findings = Findings::default();
        for redirect in redirects {
            match redirect {
                Redirect::Text(body) => drop(body.get().map(|body| self.expand_one(body, folders))),
                Redirect::Read(word) | Redirect::Write(word) | Redirect::Duplicate(word) => {
                    for word in self.expand(word, folders) {
                        let duplicates = matches!(redirect, Redirect::Duplicate(_));
                        // Bash expands the name of a file after `>&` a second time.
                        if duplicates && word.text.contains(|c| "$`\\'\"*?[{(~".contains(c)) {
                            findings.doubt("the name after `>&` would be expanded twice; use `&>`");
                        }
                        if !duplicates || !expand::is_descriptor(&word) {
                            findings.redirect(&word, !matches!(redirect, Redirect::Read(_)));
                        }
                    }
                }
            }
        }
        self.opened.extend(findings.files.iter().filter(|file| file.written).cloned());
        findings
    }

    /// Charges what redirects do to the commands from `first` on.
    fn attach(&mut self, first: usize, findings: Findings, folders: &Folders) {
        if self.found.commands.len() == first {
            // A redirect with no command is `:` with that redirect.
            let mut nothing = CommandFact::new(vec![":".into()]);
            nothing.read_only = true;
            self.found.commands.push(nothing);
        }
        for command in self.found.commands.iter_mut().skip(first) {
            findings.mark(command);
        }
        self.found
            .reaching
            .extend((first..self.found.commands.len()).filter(|_| findings.networked));
        self.keep(findings, folders);
    }

    /// Runs `inner` one wrapper deeper.
    pub(super) fn deeper(&mut self, inner: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.give_up(format!("the line nests more than {MAX_DEPTH} deep"));
        }
        // A wrapper may hold a whole script, so it counts for more than a group.
        self.depth += 4;
        inner(self);
        self.depth -= 4;
    }
}
