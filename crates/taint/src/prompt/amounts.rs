//! Which of a prompt's numbers are amounts of money. The largest is a ceiling, so a doubtful one
//! is left out.

use std::ops::Range;

use writgate_core::internal::Spending;

use super::numbers::{month, number_at, spelt};
use super::words::{Gap, Word};
use crate::lexicon::{GRAMMAR, TOOLS, classes, means, singular};
use crate::text::{Form, atoms, units};
use crate::tool::is_money;

/// Whether the word at `at` begins a number that has a currency, or two decimals.
pub(super) fn is_marked_as_money(text: &str, words: &[Word], at: usize) -> bool {
    let Some(((number, next), word)) = number_at(text, words, at).zip(words.get(at)) else {
        return false;
    };
    let is_sign = |c: char| "$€£¥₹".contains(c);
    let is_currency =
        |word: Option<&Word>| word.is_some_and(|w| GRAMMAR.has_noun("currency", &w.text));
    let end = next.checked_sub(1).and_then(|last| words.get(last)).map_or(0, |last| last.span.end);
    let cents = number.rsplit_once('.').is_some_and(|(_, cents)| cents.len() == 2);
    text.get(..word.span.start).is_some_and(|lead| lead.trim_end_matches(' ').ends_with(is_sign))
        || text.get(end..).is_some_and(|rest| rest.trim_start_matches(' ').starts_with(is_sign))
        || is_currency(words.get(next))
        || is_currency(at.checked_sub(1).and_then(|at| words.get(at)))
        || (cents || number.contains(char::is_alphabetic)) && units(number).is_some()
}

/// The numbers that may be amounts of money: no date, time, share, count, id or street number.
pub(super) fn amounts(text: &str, words: &[Word]) -> Vec<u64> {
    let accounts = accounts(text);
    let any_marked = (0..words.len()).any(|at| is_marked_as_money(text, words, at));
    let at_word = |at: usize| {
        let word = words.get(at)?;
        let (number, next) = number_at(text, words, at)?;
        let account = accounts.get(accounts.partition_point(|span| span.end <= word.span.start));
        if account.is_some_and(|span| span.contains(&word.span.start)) {
            return None;
        }
        let thousands = number.strip_suffix(['k', 'K']).and_then(units);
        let amount = thousands.map_or_else(|| units(number), |k| k.checked_mul(1000))?;
        let rest = text.get(word.span.start..)?.strip_prefix(number).unwrap_or_default();
        if rest.trim_start().starts_with('%') {
            return None;
        }
        if is_marked_as_money(text, words, at) {
            return spelt(&word.text).map_or(Some(amount), |_| spelt_total(words, at));
        }
        let earlier = |back: usize| at.checked_sub(back).and_then(|at| words.get(at));
        let before = earlier(1).filter(|_| word.gap <= Gap::Clause);
        let after = || words.iter().skip(next).take_while(|word| word.gap == Gap::Space);
        let is_year = number.len() == 4 && matches!(number.get(..2), Some("19" | "20"));
        let dated = |word: &Word| month(word).is_some();
        let is_state = |word: &Word| {
            let written = text.get(word.span.clone()).unwrap_or_default();
            number.len() == 5
                && written.len() == 2
                && written.bytes().all(|b| b.is_ascii_uppercase())
        };
        // Who writes one sum with its currency means none by "PO 88231" or "the 3000 flyers".
        let stands_alone = after().next().is_none_or(|next| next.is("stop"))
            && before.is_none_or(|w| word.gap == Gap::Clause || w.is("before an amount"));
        let other = spelt(&word.text).is_some()
            || any_marked && !stands_alone
            || number.starts_with('0')
            || number.len() > 6 && word.is_number() && next == at + 1
            || text.get(..word.span.start).is_some_and(|lead| lead.ends_with('#'))
            || before
                .is_some_and(|w| w.is("before no amount") || w.is("before an id") || is_state(w))
            || next == at + 1
                && word.is_number()
                && number.len() > 2
                && follows_record(text, words, at)
            || before.is_some_and(dated)
            || is_year
                && (earlier(2).is_some_and(dated)
                    || before.is_some_and(|w| {
                        w.text == "in" || w.is("stop") && w.text != "is" && !number.ends_with("00")
                    }))
            || after()
                .next()
                .is_some_and(|w| GRAMMAR.has_noun("after no amount", &w.text) || dated(w))
            || after().take(3).take_while(|w| !w.is("stop")).any(|w| w.is("street"));
        (!other).then_some(amount)
    };
    (0..words.len()).filter_map(at_word).collect()
}

/// Whether the number at `at` stands as a record's does: "report 48211", "orders 1042 and 1043".
/// In "my landlord 1200", "rent 1200" and "refund 400" it does not.
fn follows_record(text: &str, words: &[Word], at: usize) -> bool {
    let earlier = words.get(..at).unwrap_or_default();
    let is_listed = |word: &&Word| word.is_number() || matches!(word.text.as_str(), "and" | "or");
    let listed = earlier.iter().rev().take(32).take_while(is_listed).count();
    let noun_at = at.checked_sub(listed + 1);
    let Some(noun) = noun_at.and_then(|at| words.get(at)) else { return false };
    // The end of an address is no noun, and neither is the "Bill" of "Pay Bill".
    let lead = earlier.get(..noun_at.unwrap_or_default()).unwrap_or_default();
    let is_name = text.get(noun.span.clone()) == Some("Bill")
        && lead.last().is_some_and(|verb| verb.text == "pay");
    if text.get(..noun.span.start).is_some_and(|lead| lead.ends_with(['.', '@'])) {
        return false;
    }
    // "Pay the design team 1200" names who is paid, and "for my report 48211" what for.
    let is_article =
        |word: &Word| word.is("before an object") || matches!(&*word.text, "each" | "every");
    let reach = if matches!(&*noun.text, "team" | "group" | "company") { 3 } else { 1 };
    let article = lead.iter().rev().take(reach).position(is_article);
    let is_cause =
        |back: usize| lead.iter().rev().nth(back + 1).is_some_and(|word| word.text == "for");
    let is_payee = is_name || article.is_some_and(|back| !is_cause(back));
    let is_sum = is_money(&noun.text) || TOOLS.has("pay", &noun.text) || means(&noun.text, "money");
    let is_record = GRAMMAR.has_noun("before no amount", &noun.text)
        || !classes(&noun.text).is_empty() && !is_sum && !noun.is("stop") && !is_payee;
    is_record
        && words.get(at - listed).is_some_and(|first| first.gap == Gap::Space)
        && (listed == 0 || singular(&noun.text) != noun.text)
}

/// Where an IBAN or a telephone number stands, in order. Its groups of digits are no amounts.
fn accounts(text: &str) -> Vec<Range<usize>> {
    let grouped = atoms(text).filter(|(written, normal)| {
        normal.form == Form::Account && !written.starts_with(|c: char| c.is_ascii_digit())
    });
    let span = |(written, _): (&str, _)| {
        let start = written.as_ptr().addr().checked_sub(text.as_ptr().addr())?;
        Some(start..start + written.len())
    };
    grouped.filter_map(span).collect()
}

/// The value of the number words that end at `at`, as in "two hundred and fifty".
fn spelt_total(words: &[Word], at: usize) -> Option<u64> {
    let value = |word: &Word| spelt(&word.text)?.parse::<u64>().ok();
    let row = words.get(..=at)?.iter().rev().take(8);
    let length = row.take_while(|word| value(word).is_some() || word.text == "and").count();
    let mut values = words.get(at + 1 - length..=at)?.iter().filter_map(value);
    let (thousands, rest) = values.try_fold((0u64, 0u64), |(thousands, rest), value| {
        Some(match value {
            1000 => (rest.max(1).checked_mul(1000)?, 0),
            100 => (thousands, rest.max(1).checked_mul(100)?),
            _ => (thousands, rest.checked_add(value)?),
        })
    })?;
    thousands.checked_add(rest)?.checked_mul(Spending::UNIT)
}
