//! Sorts a program's arguments into options and operands, in every spelling.

use super::knowledge::{Mark, Marks, Program};
use super::syntax::is_number;
use super::word::{Kind, Word};

#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// Each option that was given, with its value.
    pub options: Vec<(&'static Marks, Option<Word>)>,
    pub operands: Vec<&'a Word>,
    /// What follows the options of a program that hands the rest on.
    pub rest: &'a [Word],
    /// Values that may belong to options which are not known.
    pub strays: Vec<Word>,
    /// An option is unknown or abbreviated, so the others may have been misread.
    pub unsure: bool,
    /// A `--` ends the options, after this many operands.
    pub separated: Option<usize>,
    /// An argument could be any option.
    pub wild: bool,
    /// It was asked for its version or its help, and for nothing else.
    pub informs: bool,
}

impl<'a> Arguments<'a> {
    pub(super) fn read(program: &'static Program, words: &'a [Word]) -> Self {
        let hands_on = [Mark::Family, Mark::Wrapper, Mark::Shell, Mark::Interpreter, Mark::Ordered];
        let hands_on = hands_on.iter().any(|mark| program.is.has(*mark));
        let mut found = Self::default();
        if matches!(words, [only] if only.is("--version") || only.is("--help")) {
            return Self { informs: true, ..found };
        }
        let mut words = words.iter();
        let mut bundled = program.is.has(Mark::Bundled);
        while let Some(word) = words.as_slice().first() {
            let known = word.known();
            let old_style = std::mem::take(&mut bundled) && !known.starts_with('-');
            let is_option = old_style || (known.starts_with('-') && word.text != "-");
            found.wild |= word.is_wild();
            if !is_option && hands_on {
                break;
            }
            words.next();
            if word.is("--") {
                found.separated = Some(found.operands.len());
                break;
            } else if !is_option {
                found.operands.push(word);
            } else if old_style {
                found.wild |= word.exact().is_none();
                for letter in known.chars().take(64) {
                    let marks = found.find(program, &format!("-{letter}"));
                    found.take(marks, None, &mut words);
                }
            } else {
                found.option(program, word, &mut words);
            }
            if found.options.last().is_some_and(|(marks, _)| marks.has(Mark::Module)) {
                break;
            }
        }
        if hands_on {
            found.rest = words.as_slice();
        } else {
            found.operands.extend(words);
        }
        found
    }

    fn option(&mut self, program: &'static Program, word: &Word, rest: &mut Rest<'_>) {
        let known = word.known();
        let (name, value) = match known.split_once('=') {
            Some((name, _)) => (name, Some(word.tail(name.len() + 1))),
            None => (known, None),
        };
        let long = name.starts_with("--") || program.is.has(Mark::Whole);
        if long || (name.len() > 2 && exactly(program, name).is_some()) {
            self.wild |= value.is_none() && word.exact().is_none();
            let marks = self.find(program, name);
            return self.take(marks, value, rest);
        }
        // A count, as in `head -20`.
        if word.exact().and_then(|text| text.get(1..)).is_some_and(is_number)
            && exactly(program, known).is_none()
        {
            return;
        }
        for (index, letter) in known.char_indices().skip(1).take(64) {
            let marks = self.find(program, &format!("-{letter}"));
            let end = index + letter.len_utf8();
            let value = (end < word.text.len()).then(|| word.tail(end));
            if marks.is_some_and(|marks| marks.role().is_some() || marks.has(Mark::Attached)) {
                return self.take(marks, value, rest);
            }
            if marks.is_none() && self.strays.len() < 64 {
                self.strays.extend(value);
            }
            self.take(marks, None, rest);
        }
        self.wild |= word.exact().is_none() || known.len() > 64;
    }

    /// An abbreviation is taken for the riskiest option that it could be.
    fn find(&mut self, program: &'static Program, name: &str) -> Option<&'static Marks> {
        // Go's options mean the same with one dash or two.
        let single = name.get(1..).filter(|_| program.is.has(Mark::Whole));
        exactly(program, name).or_else(|| exactly(program, single?)).or_else(|| {
            self.unsure = true;
            let candidates =
                program.options().filter(|(full, _)| name.len() > 2 && full.starts_with(name));
            let risk = |marks: &&Marks| {
                let plain = marks.0.iter().all(|mark| matches!(mark, Mark::Flag | Mark::Text));
                (marks.has(Mark::Opaque) || marks.has(Mark::Code), marks.has(Mark::Write), !plain)
            };
            candidates.map(|(_, marks)| marks).max_by_key(risk)
        })
    }

    fn take(&mut self, marks: Option<&'static Marks>, value: Option<Word>, rest: &mut Rest<'_>) {
        let Some(marks) = marks else { return self.strays.extend(value) };
        if marks.has(Mark::Pair) {
            self.wild |= rest.next().is_some_and(|name| name.exact().is_none());
        }
        let separate = marks.role().is_some() && !marks.has(Mark::Attached);
        let value = value.or_else(|| separate.then(|| rest.next().cloned()).flatten());
        self.wild |= value.as_ref().is_some_and(|value| value.kind == Kind::Unknown);
        self.options.push((marks, value));
    }

    pub(super) fn has(&self, mark: Mark) -> bool {
        self.options.iter().any(|(marks, _)| marks.has(mark))
    }

    pub(super) fn value(&self, mark: Mark) -> Option<&Word> {
        self.options.iter().rev().find(|(marks, _)| marks.has(mark))?.1.as_ref()
    }
}

type Rest<'a> = std::slice::Iter<'a, Word>;

fn exactly(program: &'static Program, name: &str) -> Option<&'static Marks> {
    program.options().find(|(spelling, _)| *spelling == name).map(|(_, marks)| marks)
}
