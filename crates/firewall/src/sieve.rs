/// Finds many short texts at once, in any ASCII case.
///
/// An Aho-Corasick automaton takes long to build for a process that makes one call, and each of
/// its steps waits for the last. Here building is a sort, and every position is one independent
/// look-up of three hashed bytes.
#[derive(Debug)]
pub(crate) struct Sieve<T> {
    /// For each hash, one more than the index of its first entry, or zero.
    first: Box<[u32; SLOTS]>,
    entries: Vec<Entry<T>>,
}

const SLOTS: usize = 1 << 13;

#[derive(Debug)]
struct Entry<T> {
    slot: usize,
    text: Box<[u8]>,
    tag: T,
}

impl<T: Copy> Sieve<T> {
    pub(crate) const SHORTEST: usize = 3;

    pub(crate) fn new<'a>(texts: impl Iterator<Item = (&'a [u8], T)>) -> Self {
        let entry = |(text, tag): (&[u8], T)| {
            let &[a, b, c] = text.first_chunk()?;
            Some(Entry { slot: slot([a, b, c, 0]), text: text.into(), tag })
        };
        let mut entries: Vec<Entry<T>> = texts.filter_map(entry).collect();
        entries.sort_by_key(|entry| entry.slot);
        let mut first = Box::new([0; SLOTS]);
        for (number, entry) in (1..).zip(&entries) {
            if let Some(first @ 0) = first.get_mut(entry.slot) {
                *first = number;
            }
        }
        Self { first, entries }
    }

    /// Calls `hit` with the start and the tag of every occurrence, from left to right.
    pub(crate) fn search(&self, text: &[u8], mut hit: impl FnMut(usize, T)) {
        let (mut at, mut rest) = (0, text);
        while let Some((window, tail)) = rest.first_chunk::<11>().zip(rest.get(8..)) {
            let &[a, b, c, d, e, f, g, h, i, j, k] = window;
            let any = self.lookup([a, b, c, d])
                | self.lookup([b, c, d, e])
                | self.lookup([c, d, e, f])
                | self.lookup([d, e, f, g])
                | self.lookup([e, f, g, h])
                | self.lookup([f, g, h, i])
                | self.lookup([g, h, i, j])
                | self.lookup([h, i, j, k]);
            if any != 0 {
                (at..at + 8).for_each(|at| self.confirm(text, at, &mut hit));
            }
            (at, rest) = (at + 8, tail);
        }
        (at..text.len()).for_each(|at| self.confirm(text, at, &mut hit));
    }

    #[inline(always)]
    fn lookup(&self, window: [u8; 4]) -> u32 {
        self.first.get(slot(window)).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn confirm(&self, text: &[u8], at: usize, hit: &mut impl FnMut(usize, T)) {
        let Some(rest @ &[a, b, c, ..]) = text.get(at..) else { return };
        let Some(first) = self.lookup([a, b, c, 0]).checked_sub(1) else { return };
        let slot = slot([a, b, c, 0]);
        let entries = self.entries.iter().skip(first as usize);
        for entry in entries.take_while(|entry| entry.slot == slot) {
            if crate::bytes::begins(rest, &entry.text) {
                hit(at, entry.tag);
            }
        }
    }
}

/// Hashes the first three bytes without the bit that tells a letter's case.
#[inline(always)]
fn slot(window: [u8; 4]) -> usize {
    let folded = u32::from_le_bytes(window) & 0x00DF_DFDF;
    (folded.wrapping_mul(0x9E37_79B1) >> (32 - SLOTS.ilog2())) as usize
}
