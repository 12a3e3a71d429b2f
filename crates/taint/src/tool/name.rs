//! A tool's effect and resource, from its name.

use std::cell::RefCell;

use writgate_core::{CapabilityId, Effect};

use crate::lexicon::{GRAMMAR, TOOLS, singular, split_name};

/// What a name says.
#[derive(Clone)]
pub(super) struct Name {
    pub(super) effect: Effect,
    pub(super) or: &'static [Effect],
    pub(super) verb: Option<String>,
    pub(super) nouns: Vec<String>,
    /// Its words, without the server's and with them.
    pub(super) own: Vec<String>,
    pub(super) words: Vec<String>,
}

/// One verb in a name, of one or two words.
struct Verb {
    text: String,
    effect: Effect,
    at: usize,
    end: usize,
}

thread_local! {
    /// Each step of a call asks again, and a run calls the same tool many times over.
    static LAST: RefCell<Option<(CapabilityId, Name)>> = const { RefCell::new(None) };
}

pub(super) fn read(capability: &CapabilityId) -> Name {
    LAST.with_borrow_mut(|last| {
        last.take_if(|(known, _)| *known != *capability);
        last.get_or_insert_with(|| (capability.clone(), interpret(capability))).1.clone()
    })
}

fn interpret(capability: &CapabilityId) -> Name {
    let action = capability.action();
    // The server's name is the operator's choice, and says nothing of what one tool does.
    let served = action.split_once('.').filter(|_| capability.class() == "mcp");
    let own = split_name(served.map_or(action, |(_, tool)| tool));
    let words = split_name(action);
    let Some(verb) = main_verb(&own) else {
        let reads = own.last().is_some_and(|last| TOOLS.has_noun("read noun", last));
        let effect = if reads { Effect::Read } else { Effect::Unknown };
        return Name { effect, or: &[], verb: None, nouns: own.clone(), own, words };
    };
    let (before, after) = (own.get(..verb.at).unwrap_or_default(), own.get(verb.end..));
    let after = after.unwrap_or_default();
    let is_link = |word: &String| {
        matches!(word.as_str(), "to" | "from" | "by" | "in" | "for" | "with" | "on" | "of")
    };
    let (object, rest) = after.split_at(after.iter().position(is_link).unwrap_or(after.len()));
    let telling = |words: &[String]| -> Vec<String> {
        words.iter().filter(|word| !GRAMMAR.has("stop", word)).cloned().collect()
    };
    // `add_label_to_issue` changes the issue; `append_to_file` and `files_create` name a file.
    let mut nouns = telling(object);
    let effect = by_noun(&verb, before, nouns.last().or(before.last()));
    if nouns.is_empty() || effect != Effect::Read {
        nouns.extend(telling(rest));
    }
    if nouns.is_empty() {
        nouns.extend(before.last().cloned());
    }
    let or: &[Effect] = match effect {
        Effect::Create if TOOLS.has("either", &verb.text) => &[Effect::Modify],
        Effect::Modify if TOOLS.has("either", &verb.text) => &[Effect::Create],
        // Taking a part off a record changes the record.
        Effect::Delete
            if TOOLS.has("either", &verb.text)
                && nouns.iter().any(|n| TOOLS.has_noun("part", n)) =>
        {
            &[Effect::Modify]
        }
        _ => &[],
    };
    Name { effect, or, verb: Some(verb.text), nouns, own, words }
}

fn main_verb(words: &[String]) -> Option<Verb> {
    let at_word = |at: usize| {
        [2, 1].into_iter().find_map(|length| {
            let text = words.get(at..at + length)?.join(" ");
            let effect = TOOLS.headings(&text).iter().find_map(|heading| heading.parse().ok())?;
            let is_last = words.get(at + length..)?.iter().all(|word| word == "id");
            let is_noun = text == "add" && words.get(at + 1).is_some_and(|next| next == "ons");
            let counts = !is_noun && (is_last || !TOOLS.has("last read", &text));
            counts.then_some(Verb { text, effect, at, end: at + length })
        })
    };
    let verbs: Vec<Verb> = (0..words.len()).filter_map(at_word).collect();
    let is_weak = |verb: &Verb| TOOLS.has("weak", &verb.text);
    let first = verbs.iter().find(|verb| !is_weak(verb)).or(verbs.first())?;
    // `order_status` reads. `post_status` does not, and neither does `share_list`.
    let acts = |verb: &Verb| verb.at == 0 && TOOLS.has("leading", &verb.text);
    let first =
        verbs.first().filter(|verb| acts(verb) && first.effect == Effect::Read).unwrap_or(first);
    if is_weak(first)
        && !acts(first)
        && first.end < words.len()
        && TOOLS.has_noun("read noun", words.last()?)
    {
        return None;
    }
    // A read in front must not hide an effect behind it, as in `find_and_replace`.
    let overrides = |verb: &&Verb| {
        let joined = verb.at.checked_sub(1).and_then(|at| words.get(at));
        verb.effect != Effect::Read
            && (TOOLS.has("decisive", &verb.text)
                || TOOLS.has("read or noun", &first.text)
                    && verb.end == words.len()
                    && !is_weak(verb)
                    && joined.is_none_or(|word| word != "to")
                || joined.is_some_and(|word| matches!(word.as_str(), "and" | "or" | "then")))
    };
    let later = verbs.iter().filter(|verb| verb.at > first.at).filter(overrides);
    let worst = later.max_by_key(|verb| verb.effect == Effect::Delete);
    let chosen = worst.filter(|verb| first.effect == Effect::Read || verb.effect == Effect::Delete);
    let at = chosen.unwrap_or(first).at;
    verbs.into_iter().find(|verb| verb.at == at)
}

/// The effect of `verb` on `noun`: `create_payment` pays, and `set_password` is no mere edit.
fn by_noun(verb: &Verb, before: &[String], noun: Option<&String>) -> Effect {
    let noun = noun.map(|noun| singular(noun)).unwrap_or_default();
    let (making, changing) = (TOOLS.has("making", &verb.text), TOOLS.has("changing", &verb.text));
    let of = |effect: &str| TOOLS.has(&format!("{effect} of"), &noun);
    // `http_request` reads, where `time_off_request` and `pull_request_merge` may not.
    let is_web = before.iter().any(|word| word == "api" || TOOLS.has("web", word));
    match verb.text.as_str() {
        "open" | "file" | "raise" | "submit" if TOOLS.has("opened", &noun) => Effect::Create,
        "request" if !is_web && !noun.is_empty() && !of("pay") && !of("book") && !of("grant") => {
            Effect::Unknown
        }
        _ if (making || changing) && of("credential") => Effect::Credential,
        // Editing a user's profile gives nobody access.
        _ if (making || changing && noun != "user") && of("grant") => Effect::Grant,
        _ if making && of("pay") => Effect::Pay,
        _ if making && of("book") => Effect::Book,
        _ if making && of("send") && !matches!(verb.text.as_str(), "generate") => Effect::Send,
        "add" if TOOLS.has("part", &noun) => Effect::Modify,
        _ => verb.effect,
    }
}
