//! Ranks capabilities against a goal with BM25. It uses no model and no randomness.

use std::collections::{BTreeMap, BTreeSet};

use writgate_core::Capability;

const SATURATION: f64 = 1.5;
const LENGTH_BIAS: f64 = 0.75;
/// How many different words of a goal count.
const MAX_WORDS: usize = 256;
const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "i", "in", "is", "it", "me",
    "my", "of", "on", "or", "please", "that", "the", "this", "to", "with",
];

/// Those of `all` that share a word with `goal`, best first, and ties by id.
pub(crate) fn search<'a>(
    all: Vec<&'a Capability>,
    goal: &str,
    limit: usize,
) -> Vec<&'a Capability> {
    let asked: Vec<String> = words(goal).take(MAX_WORDS).collect();
    let weighed: Vec<_> = all.iter().map(|capability| weights(capability)).collect();
    let length = |weights: &BTreeMap<String, f64>| weights.values().sum::<f64>();
    let (count, total) = (all.len() as f64, weighed.iter().map(length).sum::<f64>());
    let rarity = |word: &'_ String| {
        let having = weighed.iter().filter(|weights| weights.contains_key(word)).count() as f64;
        (word.clone(), (1.0 + (count - having + 0.5) / (having + 0.5)).ln())
    };
    let rarities: Vec<_> = BTreeSet::from_iter(&asked).into_iter().map(rarity).collect();

    let score = |(capability, weights): (&'a Capability, &BTreeMap<String, f64>)| {
        let damping =
            SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length(weights) * count / total);
        let each = rarities.iter().filter_map(|(word, rarity)| {
            weights
                .get(word)
                .map(|weight| rarity * weight * (SATURATION + 1.0) / (weight + damping))
        });
        let id: Vec<String> = words(capability.id.as_str()).collect();
        let leads = !asked.is_empty() && id.starts_with(&asked);
        (each.sum::<f64>() + f64::from(u8::from(leads)), capability)
    };
    let mut ranked: Vec<_> =
        all.into_iter().zip(&weighed).map(score).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.id.cmp(&b.1.id)));
    ranked.into_iter().take(limit).map(|(_, capability)| capability).collect()
}

fn weights(capability: &Capability) -> BTreeMap<String, f64> {
    let tags = capability.tags.iter().map(|tag| (tag.as_str(), 3.0));
    let fields = [(capability.id.as_str(), 4.0), (&capability.description, 1.0)];
    let mut all = BTreeMap::new();
    for (text, weight) in fields.into_iter().chain(tags) {
        words(text).for_each(|word| *all.entry(word).or_default() += weight);
    }
    all
}

/// In lower case and without a plural's `s`, so that "invoices" finds `get_invoice`.
fn words(text: &str) -> impl Iterator<Item = String> {
    let all = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    all.filter(|word| !word.is_empty() && !STOP_WORDS.contains(&word.as_str())).map(|word| {
        let singular = word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s'));
        singular.map(String::from).unwrap_or(word)
    })
}
