//! Tells personal and payment data from the ids and numbers that look like it.

use std::ops::Range;

use crate::bytes::{after, head, is_word};

/// A checksum that a detector's matches must pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checksum {
    /// Luhn's, over the digits, as payment cards and many national ids have.
    Luhn,
    /// ISO 7064 MOD 97-10, over letters and digits with the first four moved to the end, as an
    /// IBAN has.
    Mod97,
}

impl Checksum {
    pub(crate) fn holds(self, text: &[u8]) -> bool {
        match self {
            Self::Luhn => {
                let weigh = |(place, digit): (usize, u8)| {
                    let digit = usize::from(digit - b'0') * (1 + place % 2);
                    digit / 10 + digit % 10
                };
                let sum: usize = digits(text).into_iter().rev().enumerate().map(weigh).sum();
                sum > 0 && sum.is_multiple_of(10)
            }
            Self::Mod97 => {
                let values = text.iter().filter_map(|byte| char::from(*byte).to_digit(36));
                let rotated = values.clone().skip(4).chain(values.take(4));
                rotated.fold(0, |rest, n| (rest * if n < 10 { 10 } else { 100 } + n) % 97) == 1
            }
        }
    }
}

/// The checks that `personal.txt` names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    Card,
    Iban,
    Ssn,
    Phone,
    Email,
    Alone,
}

/// Each country of the IBAN registry, and the length of its numbers.
const IBAN_LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 \
    CZ24 DE22 DK18 DO28 EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 \
    IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31 \
    MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 SA24 SC31 SE24 SI19 SK24 SM27 SV28 TN24 TR26 \
    UA29 VA22 VG24 XK20";

impl Check {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "card" => Self::Card,
            "iban" => Self::Iban,
            "ssn" => Self::Ssn,
            "phone" => Self::Phone,
            "email" => Self::Email,
            _ => Self::Alone,
        }
    }

    /// The part of the match at `range` that is what it looks like, if any is.
    pub(crate) fn apply(self, text: &[u8], mut range: Range<usize>) -> Option<Range<usize>> {
        if self == Self::Iban {
            range.end = range.start + iban_length(text.get(range.clone())?)?;
        } else if self == Self::Email && head(text, range.start).ends_with(b"\\") {
            // The letter of an escape is no part of the address, and JSON needs it.
            range.start += match after(text, range.start) {
                [b'u', b'0', b'0', ..] => 5,
                [b'n' | b'r' | b't', ..] => 1,
                _ => 0,
            };
        }
        let found = text.get(range.clone())?;
        let holds = match self {
            Self::Card => is_card(found),
            Self::Iban => Checksum::Mod97.holds(found),
            Self::Ssn => {
                let mut parts = found.split(|byte| *byte == b'-');
                !found.starts_with(b"666")
                    && !found.starts_with(b"9")
                    && parts.all(|part| part.iter().any(|digit| *digit != b'0'))
            }
            Self::Phone => {
                let amount = found.iter().filter(|byte| !byte.is_ascii_digit()).eq(b"+.");
                (10..=15).contains(&digits(found).len()) && !amount
            }
            Self::Email => {
                let images = [".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"];
                !found.starts_with(b"git@") && !images.iter().any(|e| found.ends_with(e.as_bytes()))
            }
            Self::Alone => true,
        };
        (holds && (self == Self::Email || stands_alone(text, &range))).then_some(range)
    }
}

/// Whether `text` has the prefix, the length and the checksum of a payment card's number.
pub(crate) fn is_card(text: &[u8]) -> bool {
    let digits = digits(text);
    let prefix = head(&digits, 4).iter().fold(0, |all, digit| all * 10 + u32::from(digit - b'0'));
    let issued = match digits.len() {
        14 => matches!(prefix, 3000..=3059 | 3600..=3699 | 3800..=3999),
        15 => matches!(prefix, 3400..=3499 | 3700..=3799),
        16 => matches!(
            prefix,
            2200..=2204 | 2221..=2720 | 3528..=3589 | 4000..=5599 | 6011 | 6200..=6299 | 6440..=6599
        ),
        _ => false,
    };
    issued && Checksum::Luhn.holds(&digits)
}

fn digits(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(u8::is_ascii_digit).collect()
}

/// How many bytes of `text` the country's number takes. What follows may be the next word.
fn iban_length(text: &[u8]) -> Option<usize> {
    let country = str::from_utf8(head(text, 2)).ok()?;
    let length = IBAN_LENGTHS.split(' ').find_map(|one| one.strip_prefix(country))?;
    let mut places = text.iter().enumerate().filter(|(_, byte)| **byte != b' ');
    places.nth(length.parse::<usize>().ok()?.checked_sub(1)?).map(|(at, _)| at + 1)
}

/// Whether `range` is neither the fraction of a number nor a part of a longer id.
fn stands_alone(text: &[u8], range: &Range<usize>) -> bool {
    let joined_before = match head(text, range.start) {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2', b'0'] => false,
        [.., b'0'..=b'9', b'.'] => true,
        [.., last, b'-'] => last.is_ascii_digit() || last.is_ascii_uppercase(),
        [.., last] => is_word(*last),
        [] => false,
    };
    let joined_after = match after(text, range.end) {
        [b'.' | b':', next, ..] => next.is_ascii_digit(),
        [b'-', next, ..] => next.is_ascii_hexdigit(),
        [next, ..] => is_word(*next),
        [] => false,
    };
    !joined_before && !joined_after
}
