//! Amounts of money.

use writgate_core::internal::Spending;

use crate::lexicon::GRAMMAR;

/// The amount that the whole of `text` is, in [`Spending::UNIT`]s: `1,200.50`, `1.200,50 €`, `1e3`.
///
/// Where the marks can be read two ways, `1,200` is twelve hundred and `1.200` is one and a fifth,
/// as a program would read them. A negative amount is none.
pub(crate) fn units(text: &str) -> Option<u64> {
    let is_sign = |c: char| "$€£¥₹".contains(c) || c.is_whitespace();
    let is_currency = |word: &str| {
        let word = word.trim_matches(is_sign);
        word.is_empty() || GRAMMAR.has_noun("currency", &word.to_ascii_lowercase())
    };
    let start = text.find(|c: char| c.is_ascii_digit() || c == '.')?;
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let number = text.get(start..end).filter(|number| number.len() <= 40)?;
    if !is_currency(text.get(..start)?) || !is_currency(text.get(end..)?) {
        return None;
    }
    let (number, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = parted(number)?;
    let shift =
        exponent.parse::<i8>().ok().map(i32::from)? + 6 - i32::try_from(fraction.len()).ok()?;
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = 10u128.checked_pow(shift.unsigned_abs())?;
    debug_assert_eq!(Spending::UNIT, 10u64.pow(6));
    // Rounding to the nearest unit forgives the tail of a float, as in 0.30000000000000004.
    let units = if shift < 0 {
        digits.checked_add(scale / 2)? / scale
    } else {
        digits.checked_mul(scale)?
    };
    u64::try_from(units).ok()
}

/// The digits before and after the decimal mark.
fn parted(number: &str) -> Option<(String, &str)> {
    let decimal = number.rfind(['.', ',']).and_then(|at| {
        let (whole, rest) = number.split_at_checked(at)?;
        let (mark, fraction) = rest.split_at_checked(1)?;
        let groups =
            whole.contains(mark) || mark == "," && fraction.len() == 3 && !whole.contains('.');
        (!groups).then_some((whole, fraction))
    });
    let (whole, fraction) = decimal.unwrap_or((number, ""));
    let groups: Vec<&str> = whole.split([',', '.', '\'', ' ', '\u{a0}']).collect();
    let digits = |text: &str| text.bytes().all(|b| b.is_ascii_digit());
    // India groups by twos before the last three.
    let grouped = groups.iter().skip(1).all(|group| matches!(group.len(), 2 | 3))
        && (groups.len() == 1 || groups.last().is_some_and(|last| last.len() == 3));
    (grouped && groups.iter().all(|group| digits(group)) && digits(fraction))
        .then(|| (groups.concat(), fraction))
}
