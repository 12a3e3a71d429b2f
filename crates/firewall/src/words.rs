use crate::bytes::{after, head, holds, percent};
use crate::detector::personal_lines;

/// The lists of `names.txt`.
#[derive(Debug, Default)]
pub(crate) struct Words {
    stems: Vec<&'static str>,
    /// By last letter, and longest first.
    endings: [Vec<(&'static str, Ending)>; 32],
    /// By the last two letters of an ending, a bit for each letter that stands before them.
    last_letters: Vec<u32>,
    keywords: Vec<&'static str>,
    prose: Vec<&'static str>,
    statements: Vec<&'static str>,
    /// The endings of the keys of personal data, each with the name of its mask.
    personal: Vec<(&'static str, &'static str)>,
}

/// What a name says of its value. `names.txt` describes each kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Always,
    Generated,
    Token,
    Query,
    Long,
    Cookie,
    SetCookie,
}

#[derive(Debug, Clone, Copy)]
enum Ending {
    Secret(Kind),
    Ordinary,
    Qualifier,
}

impl Words {
    pub(crate) fn built_in() -> Self {
        let mut words = Self { last_letters: vec![0; 32 * 32], ..Self::default() };
        for line in include_str!("../names.txt").lines() {
            let mut listed = line.split_ascii_whitespace();
            match listed.next() {
                Some("stem") => words.stems.extend(listed),
                Some("keyword") => words.keywords.extend(listed),
                Some("prose") => words.prose.extend(listed),
                Some("statement") => words.statements.extend(listed),
                Some("always") => words.add(listed, Ending::Secret(Kind::Always)),
                Some("generated") => words.add(listed, Ending::Secret(Kind::Generated)),
                Some("token") => words.add(listed, Ending::Secret(Kind::Token)),
                Some("query") => words.add(listed, Ending::Secret(Kind::Query)),
                Some("long") => words.add(listed, Ending::Secret(Kind::Long)),
                Some("cookie") => words.add(listed, Ending::Secret(Kind::Cookie)),
                Some("set-cookie") => words.add(listed, Ending::Secret(Kind::SetCookie)),
                Some("ordinary") => words.add(listed, Ending::Ordinary),
                Some("qualifier") => words.add(listed, Ending::Qualifier),
                _ => {}
            }
        }
        for (name, _, keys) in personal_lines().filter(|(_, check, _)| *check == "field") {
            words.personal.extend(keys.split(' ').map(|key| (key, name)));
        }
        for endings in &mut words.endings {
            endings.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        }
        words
    }

    fn add(&mut self, listed: impl Iterator<Item = &'static str>, ending: Ending) {
        for text in listed {
            if let Some(endings) = self.endings.get_mut(bucket(text.as_bytes())) {
                endings.push((text, ending));
            }
            if let Some((row, bit)) = text.as_bytes().last_chunk().map(place)
                && let Some(row) = self.last_letters.get_mut(row)
            {
                *row |= bit;
            }
        }
    }

    pub(crate) fn stems(&self) -> impl Iterator<Item = &str> {
        self.stems.iter().map(|stem| &**stem)
    }

    /// The words that begin a statement which goes on with a list of names.
    pub(crate) fn statements(&self) -> impl Iterator<Item = &str> {
        self.statements.iter().map(|word| &**word)
    }

    /// Whether a secret's name could end where `text` does. Most names are told apart by their last
    /// letters, unless one is part of an escape.
    #[inline]
    pub(crate) fn may_end_a_name(&self, text: &[u8]) -> bool {
        let Some((before, last)) = text.split_last_chunk::<3>() else { return true };
        let (row, bit) = place(last);
        self.last_letters.get(row).is_some_and(|row| row & bit != 0)
            || !last.iter().all(u8::is_ascii_alphabetic)
            || matches!(before, [.., b'%'] | [.., b'%', _])
    }

    /// What kind of secret `name` announces, if any.
    pub(crate) fn kind(&self, name: &[u8]) -> Option<Kind> {
        if !self.may_end_a_name(name) {
            return None;
        }
        let name = Letters::of(name);
        let mut letters = name.as_bytes();
        loop {
            while let [rest @ .., b'0'..=b'9'] = letters {
                letters = rest;
            }
            let (text, ending) = self.endings.get(bucket(letters))?.iter().find(|(text, _)| {
                // The first letter rules out most, and costs less than all of them.
                let start = letters.len().checked_sub(text.len());
                start.and_then(|start| letters.get(start)) == text.as_bytes().first()
                    && letters.ends_with(text.as_bytes())
                    && (text.len() > 4 || name.starts_word(letters.len() - text.len()))
            })?;
            match ending {
                Ending::Secret(kind) => return Some(*kind),
                Ending::Ordinary => return None,
                Ending::Qualifier => letters = head(letters, letters.len() - text.len()),
            }
        }
    }

    /// What kind of personal data the key `name` holds, if any.
    pub(crate) fn personal(&self, name: &[u8]) -> Option<&'static str> {
        let name = Letters::of(name);
        let letters = name.as_bytes();
        let ends = |ending: &str| {
            letters.ends_with(ending.as_bytes()) && name.starts_word(letters.len() - ending.len())
        };
        self.personal.iter().find(|(ending, _)| ends(ending)).map(|(_, kind)| *kind)
    }

    pub(crate) fn personal_kinds(&self) -> impl Iterator<Item = &str> {
        self.personal.iter().map(|(_, kind)| *kind)
    }

    /// Whether `value` holds a word such as "password", as a variable's name would.
    pub(crate) fn has_stem(&self, value: &[u8]) -> bool {
        self.stems.iter().any(|stem| holds(value, stem.as_bytes()))
    }

    pub(crate) fn is_keyword(&self, value: &[u8]) -> bool {
        self.keywords.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
    }

    pub(crate) fn is_prose(&self, value: &[u8]) -> bool {
        let listed =
            |word: &[u8]| self.prose.iter().any(|p| word.eq_ignore_ascii_case(p.as_bytes()));
        value.contains(&b' ') && value.split(|byte| b" .,!".contains(byte)).any(listed)
    }
}

fn place(letters: &[u8; 3]) -> (usize, u32) {
    let [first, second, third] = letters.map(|letter| usize::from(letter % 32));
    (second * 32 + third, 1 << first)
}

fn bucket(letters: &[u8]) -> usize {
    letters.last().map_or(0, |last| usize::from(last % 32))
}

/// The last letters and digits of a name, decoded and in lower case.
pub(crate) struct Letters {
    bytes: [u8; 64],
    length: usize,
    word_starts: u64,
}

impl Letters {
    pub(crate) fn of(name: &[u8]) -> Self {
        let mut letters = Self { bytes: [0; 64], length: 0, word_starts: 0 };
        let (mut rest, mut previous) = (after(name, name.len().saturating_sub(64)), b' ');
        while let Some(&first) = rest.first() {
            let (byte, width) = percent(rest).map_or((first, 1), |byte| (byte, 3));
            if let Some(slot) = letters.bytes.get_mut(letters.length)
                && byte.is_ascii_alphanumeric()
            {
                let starts = !previous.is_ascii_alphabetic()
                    || previous.is_ascii_lowercase() && byte.is_ascii_uppercase();
                letters.word_starts |= u64::from(starts) << letters.length;
                *slot = byte.to_ascii_lowercase();
                letters.length += 1;
            }
            (rest, previous) = (after(rest, width), byte);
        }
        letters
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        head(&self.bytes, self.length)
    }

    fn starts_word(&self, at: usize) -> bool {
        self.word_starts >> at & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_a_secret_holds_a_stem() {
        let words = Words::built_in();
        for (text, ending) in words.endings.iter().flatten() {
            let searched = words.has_stem(text.as_bytes());
            assert!(searched || !matches!(ending, Ending::Secret(_)), "{text}");
        }
    }
}
