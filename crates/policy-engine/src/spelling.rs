//! Finds the word that the author meant.

/// The most characters of the author's own text that a message repeats.
const SHOWN: usize = 60;

/// `text` in backticks, cut short and with nothing in it that could drive a terminal.
pub(crate) fn quoted(text: &str) -> String {
    let mut shown = String::from('`');
    for c in text.chars().take(SHOWN) {
        match c {
            '\\' | '"' | '\'' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown + if text.chars().nth(SHOWN).is_some() { "…`" } else { "`" }
}

/// What to say after `given` turned out to be none of `valid`.
pub(crate) fn suggest(given: &str, valid: &[&str]) -> String {
    match nearest(given, valid) {
        Some(word) => format!("did you mean `{word}`?"),
        None => format!("expected one of: {}", valid.join(", ")),
    }
}

/// The word of `valid` that `given` most likely stands for.
pub(crate) fn nearest<'a>(given: &str, valid: &[&'a str]) -> Option<&'a str> {
    let given = folded(given);
    let close = |word: &&'a str| {
        let plain = folded(word);
        let distance = strsim::osa_distance(&given, &plain);
        let part =
            given.len().min(plain.len()) >= 4 && (plain.contains(&given) || given.contains(&plain));
        (part || distance <= (given.len() / 3).max(1)).then_some((distance, *word))
    };
    valid.iter().filter_map(close).min_by_key(|(distance, _)| *distance).map(|(_, word)| word)
}

/// The word of `known` from which `given` is only a slip away. Where any name is valid, the test
/// must be tighter than for a suggestion.
pub(crate) fn near_miss<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    if known.contains(&given) {
        return None;
    }
    let given = folded(given);
    known.iter().copied().find(|word| {
        let slips = if word.len() >= 8 { 2 } else { 1 };
        given.len().abs_diff(word.len()) <= slips
            && strsim::osa_distance(&given, &folded(word)) <= slips
    })
}

fn folded(word: &str) -> String {
    word.chars().take(SHOWN).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
