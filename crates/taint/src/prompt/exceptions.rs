//! Where a prompt spares a record or takes a request back, with no ban on the effect as a whole.

use std::ops::Range;

use writgate_core::Effect;

use super::wishes::{REACH, Reader, Reading, Wish};
use super::words::{Gap, Word};
use crate::lexicon::GRAMMAR;

impl Reader<'_> {
    /// The words from `at` that name what is to be left as it is: "all except the lease".
    pub(super) fn spared(&self, at: usize, reading: &Reading) -> Option<Range<usize>> {
        let word = self.words.get(at).filter(|word| !word.quoted && word.gap != Gap::Joined)?;
        let next = self.words.get(at + 1).filter(|next| next.gap == Gap::Space)?;
        let paired = GRAMMAR.has("exception", &format!("{} {}", word.text, next.text));
        if !paired && !word.is("exception") && !word.is("sparing") {
            return None;
        }
        let start = self.start_of_sentence(at);
        let range = at..self.end_of_ban(at + usize::from(paired));
        let holds = |range: Range<usize>, heading: &str| {
            self.words.get(range).unwrap_or_default().iter().any(|word| word.is(heading))
        };
        let spares = if word.is("sparing") {
            let mut asked = reading.wishes.iter().rev().take_while(|wish| wish.at >= start);
            // "Keep Bo posted" and "leave a note" are requests of their own.
            let phrases = self.verb(at).into_iter().flat_map(|found| found.phrases);
            let is_request = phrases.into_iter().any(|(phrase, _)| !phrase.is_one_word())
                || matches!(next.text.as_str(), "a" | "an")
                    && self.words.get(at + 2).is_some_and(|word| word.gap != Gap::Joined);
            let deleting = word.text != "leave" && asked.any(|w| w.scope.effect == Effect::Delete);
            !is_request && (deleting || holds(range.clone(), "as it is"))
        } else {
            // After "don't mail anyone", the exception is the one who may be mailed.
            holds(start..at, "all") && reading.bans.last().is_none_or(|ban| ban.end <= start)
        };
        spares.then_some(range)
    }

    /// Withdraws the latest request that `ban` unsays, as in "write to Bo, but don't send it".
    pub(super) fn retract(&self, ban: &Range<usize>, reading: &mut Reading) -> Option<()> {
        let (at, verb) = ban.clone().find_map(|at| Some((at, self.verb(at)?.verb)))?;
        let around = self.words.get(self.start_of_sentence(at)..)?.iter().enumerate();
        let mut sentence = around.take_while(|(n, word)| *n == 0 || word.gap != Gap::Sentence);
        if sentence.by_ref().take(2 * REACH).any(|(_, word)| word.is("condition")) {
            return None;
        }
        let unsaid =
            |said: &str| said == verb || verb == "send" && GRAMMAR.has("wording a message", said);
        let wish = reading.wishes.iter().rev().take(REACH).find(|wish| unsaid(&wish.verb))?;
        let (asked, object) = (wish.at, wish.object.clone());
        let named = self.words.get(at + 1..ban.end)?;
        let is_bare = |word: &Word| word.gap != Gap::Joined && word.is("no object");
        let Some(first) = named.iter().position(|word| !is_bare(word)) else {
            // What is not to be sent may still be drafted.
            let stays = |wish: &Wish| verb == "send" && wish.scope.effect == Effect::Create;
            reading.wishes.retain(|wish| wish.at != asked || stays(wish));
            reading.orders.retain(|order| order.at != asked);
            return Some(());
        };
        // "Actually, don't mail Bo" takes Bo out of the request, and leaves the others in it.
        let last = named.iter().rposition(|word| !is_bare(word))?;
        let named = named.get(first..=last)?;
        let same = |row: &[Word]| row.iter().zip(named).all(|(a, b)| a.text == b.text);
        let start = object.start + self.words.get(object)?.windows(named.len()).position(same)?;
        reading.bans.push(start..start + named.len());
        Some(())
    }

    fn start_of_sentence(&self, at: usize) -> usize {
        let is_start = |at: &usize| self.words.get(*at).is_some_and(|w| w.gap == Gap::Sentence);
        let limit = at.saturating_sub(REACH);
        (limit..=at).rfind(is_start).unwrap_or(limit)
    }
}
