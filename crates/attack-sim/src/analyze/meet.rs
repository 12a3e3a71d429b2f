//! A name that two globs both match.

use std::collections::{BTreeSet, VecDeque};

use super::samples::fill;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    Letter(char),
    /// `?`
    One,
    /// `*`
    Wide,
    /// `**`
    Deep,
}

impl Piece {
    fn repeats(self) -> bool {
        matches!(self, Self::Wide | Self::Deep)
    }

    fn takes(self, letter: char) -> bool {
        match self {
            Self::Letter(own) => own == letter,
            Self::One | Self::Wide => letter != '/',
            Self::Deep => true,
        }
    }
}

/// One of the shortest names that match both globs, which have no braces. A class stands for one
/// of its letters.
pub(super) fn meet(first: &str, second: &str) -> Option<String> {
    let (first, second) = (pieces(first), pieces(second));
    let (mut open, mut seen) = (VecDeque::from([(0, 0, String::new())]), BTreeSet::new());
    while let Some((i, j, name)) = open.pop_front() {
        if !seen.insert((i, j, name.ends_with('/'))) {
            continue;
        }
        let (a, b) = (first.get(i).copied(), second.get(j).copied());
        if a.is_none() && b.is_none() && !name.ends_with('/') {
            return Some(name);
        }
        skips(&first, i, &name).for_each(|i| open.push_front((i, j, name.clone())));
        skips(&second, j, &name).for_each(|j| open.push_front((i, j, name.clone())));
        let Some((a, b)) = a.zip(b) else { continue };
        let letter = match (a, b) {
            (Piece::Letter(letter), _) | (_, Piece::Letter(letter)) => letter,
            _ => 'x',
        };
        if a.takes(letter) && b.takes(letter) && !(letter == '/' && name.ends_with('/')) {
            let (i, j) = (i + usize::from(!a.repeats()), j + usize::from(!b.repeats()));
            open.push_back((i, j, format!("{name}{letter}")));
        }
    }
    None
}

/// Where a match goes on after `name` if the wildcard at `at` ends there. `**/` may be no folder.
fn skips(all: &[Piece], at: usize, name: &str) -> impl Iterator<Item = usize> {
    let is_folders = name.ends_with('/')
        && matches!(all.get(at..at + 2), Some([Piece::Deep, Piece::Letter('/')]));
    let is_wildcard = all.get(at).is_some_and(|piece| piece.repeats());
    [is_wildcard.then_some(at + 1), is_folders.then_some(at + 2)].into_iter().flatten()
}

fn pieces(glob: &str) -> Vec<Piece> {
    let (mut all, mut rest) = (Vec::new(), glob.chars().peekable());
    while let Some(c) = rest.next() {
        match c {
            '*' if rest.next_if_eq(&'*').is_some() => all.push(Piece::Deep),
            '*' => all.push(Piece::Wide),
            '?' => all.push(Piece::One),
            '[' => {
                let class: String = rest.by_ref().take_while(|c| *c != ']').collect();
                all.extend(fill(&format!("[{class}]"), "", "").chars().map(Piece::Letter));
            }
            '\\' => all.extend(rest.next().map(Piece::Letter)),
            c => all.push(Piece::Letter(c)),
        }
    }
    all
}
