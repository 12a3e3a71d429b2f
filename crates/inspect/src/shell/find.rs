//! `find` and `xargs`, which supply another command with names.

use super::Picks;
use super::knowledge::{self, Mark};
use super::options::Arguments;
use super::program::{Findings, Inner, UNKNOWN_ARGUMENT};
use super::word::{Kind, Listing, Word};

/// Each command that is supplied holds a copy of the starting points.
const MAX_ROOTS: usize = 64;

impl Findings {
    /// `find` takes an expression, in which order matters and nothing is abbreviated.
    pub(super) fn find(&mut self, words: &[Word]) {
        let Some(program) = knowledge::program("find") else { return self.unknown(words) };
        let leading = |word: &&Word| ["-H", "-L", "-P", "--"].iter().any(|option| word.is(option));
        let (all, mut words) = (words, words.iter().peekable());
        while words.next_if(leading).is_some() {}
        let is_root = |word: &&Word| !word.text.starts_with('-') && !word.is("(") && !word.is("!");
        let mut roots: Vec<Word> = std::iter::from_fn(|| words.next_if(is_root)).cloned().collect();
        if roots.is_empty() {
            roots.push(Word::literal("."));
        }
        if roots.iter().any(Word::is_wild) {
            self.unseen_code(UNKNOWN_ARGUMENT);
        }
        for root in &roots {
            self.file(root, |file| (file.recursive, file.names_only) = (true, true));
        }
        let picks = Picks::of_find(all, &roots, &Vec::from_iter(words.clone()));
        let listing = Listing { roots, picks };
        let found = names(Some(listing.clone()));
        let mut only_names = true;
        self.offline = true;
        while let Some(word) = words.next() {
            let known = program.options().find(|(name, _)| word.is(name));
            let Some((name, marks)) = known else {
                if matches!(word.kind, Kind::Unknown | Kind::Partial(_)) {
                    self.unseen_code(UNKNOWN_ARGUMENT);
                }
                self.changes |= !["(", ")", "!", ","].iter().any(|sign| word.is(sign));
                continue;
            };
            only_names &= !marks.has(Mark::Inline) && !marks.has(Mark::Wrapper);
            if marks.has(Mark::Opaque) {
                self.unseen_code("it runs commands, or starts, in folders that are not known");
            }
            if marks.has(Mark::Destructive) && !std::mem::replace(&mut self.destructive, true) {
                self.file(&found, |file| (file.written, file.removed) = (true, true));
            }
            if marks.has(Mark::Wrapper) {
                let mut command: Vec<Word> = Vec::new();
                for word in words.by_ref() {
                    if word.is(";") || (word.is("+") && command.last().is_some_and(|w| w.is("{}")))
                    {
                        break;
                    }
                    // It could be the `;`, with more of the expression after it.
                    if word.is_wild() {
                        self.unseen_code(UNKNOWN_ARGUMENT);
                    }
                    command.push(word.clone());
                }
                if self.inner.len() == MAX_ROOTS {
                    return self.unseen_code("it runs too many commands");
                }
                replace(&mut command, "{}", &found);
                self.inner.push(Inner::Words(command));
            }
            let Some((role, value)) = marks.role().and_then(|role| Some((role, words.next()?)))
            else {
                continue;
            };
            if value.kind == Kind::Unknown {
                self.unseen_code(UNKNOWN_ARGUMENT);
            } else if role != Mark::Text {
                self.file(value, |file| file.written = role == Mark::Write);
            }
            if name == "-fprintf" {
                words.next();
            }
        }
        self.listed = only_names.then_some(listing);
    }
}

/// Gives `xargs`'s command the words that it would read.
pub(super) fn supply(command: &mut Vec<Word>, arguments: &Arguments<'_>, input: Option<Listing>) {
    if command.is_empty() {
        command.push(Word::literal("echo"));
    }
    // Another file or another delimiter gives other words than the names that were listed.
    let supplied = names(input.filter(|_| !arguments.has(Mark::Inline)));
    if arguments.has(Mark::Placeholder) {
        let placeholder = arguments.value(Mark::Placeholder).map_or(Some("{}"), Word::exact);
        replace(command, placeholder.unwrap_or_default(), &supplied);
    }
    // A later `-n` or `-L` turns the placeholder off again.
    if !arguments.has(Mark::Placeholder) || arguments.has(Mark::First) {
        command.push(supplied);
    }
}

fn names(listing: Option<Listing>) -> Word {
    let small = |Listing { roots, .. }: &Listing| {
        roots.len() <= MAX_ROOTS
            && roots.iter().all(|root| root.path().is_some())
            && roots.iter().map(|root| root.text.len()).sum::<usize>() <= 4096
    };
    Word {
        text: "{}".into(),
        kind: listing.filter(small).map(Box::new).map_or(Kind::Unknown, Kind::Beneath),
    }
}

fn replace(command: &mut [Word], placeholder: &str, names: &Word) {
    let holders = command.iter_mut().filter(|word| word.text.contains(placeholder));
    for (index, word) in holders.enumerate() {
        word.kind = match word.known().find(placeholder) {
            _ if word.is(placeholder) && index < 8 => names.kind.clone(),
            Some(at) if word.exact().is_some() => Kind::Partial(at),
            _ => Kind::Unknown,
        };
    }
}
