//! Matches against masked text only, so that no pattern can ask about a secret.

use std::sync::Arc;
use std::time::Instant;

use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;
use writgate_core::internal::Masked;
use writgate_core::{Call, Payload, Refusal};

use super::arguments::Arguments;
use super::failure::Failure;
use super::glob::Filter;
use super::job::Job;
use super::list::path_or_root;
use super::locate::{Located, Workspace};
use super::mask::part;
use super::screen::Screen;
use super::texts::Texts;
use super::tree::MAX_TIME;

const USUAL_MATCHES: usize = 200;
const MAX_MATCHES: usize = 5000;
const MAX_QUERY: usize = 4096;
/// The most bytes that are shown of a line.
const MAX_LINE: usize = 500;

struct Search {
    regex: Regex,
    filter: Filter,
    limit: usize,
}

/// Prepares a `file.search`.
pub(super) fn prepare(workspace: &Arc<Workspace>, call: &Call) -> Result<Job, Refusal> {
    let located = path_or_root(workspace, call)?;
    let search = Search::of(call).map_err(|refusal| located.refuse(refusal))?;
    let (workspace, call) = (workspace.clone(), call.clone());
    Ok(Job::sifting(located.facts.clone(), move |sieve| {
        let screen = Screen::new(sieve, call, &located);
        search.run(&workspace, &located, &screen).map_err(|why| why.fault("search", &located.path))
    }))
}

impl Search {
    fn of(call: &Call) -> Result<Self, Refusal> {
        const REGEX: &[&str] = &["regex", "regexp", "isRegex", "useRegex"];
        let mut arguments = Arguments::of(call, &["path"]);
        let query = arguments.text(&["query", "text", "search"])?;
        let (mut is_regex, mut query) = match (arguments.flag(REGEX), query) {
            (Err(_), None) => (Some(true), arguments.text(REGEX)?),
            (flag, query) => (flag?, query),
        };
        is_regex = is_regex.or(arguments.flag(&["literal", "fixedStrings"])?.map(|is| !is));
        // Beside a query, `pattern` picks files. Alone, it is what grep would take.
        let globs = ["glob", "include", "filePattern", "pattern"];
        let globs = if query.is_some() {
            is_regex.get_or_insert(false);
            globs.as_slice()
        } else {
            query = arguments.text(&["pattern"])?;
            globs.split_last().map_or([].as_slice(), |(_, others)| others)
        };
        let query =
            query.filter(|query| (1..=MAX_QUERY).contains(&query.len())).ok_or_else(|| {
                Refusal::invalid(format!(
                    "file.search needs `query` (text) or `pattern` (a regular expression), of 1 to \
                 {MAX_QUERY} bytes"
                ))
            })?;
        let filter = Filter::of(&mut arguments, globs)?;
        let any_case = arguments.flag(&["ignoreCase", "caseInsensitive"])?;
        let any_case = any_case.or(arguments.flag(&["caseSensitive"])?.map(|is| !is));
        let limit = arguments.limit(USUAL_MATCHES, MAX_MATCHES)?;
        arguments.always(&["recursive"], true)?;
        arguments.finish()?;
        Ok(Self { regex: compile(query, is_regex, any_case.unwrap_or(false))?, filter, limit })
    }

    fn run(
        &self,
        workspace: &Workspace,
        located: &Located,
        screen: &Screen,
    ) -> Result<Payload, Failure> {
        let (mut matches, mut unread) = (Vec::new(), 0);
        let deadline = Instant::now() + MAX_TIME;
        let mut texts = Texts::new(workspace, located, screen);
        let truncated = texts.picked(&self.filter, &mut |file| {
            let (path, before) = (located.shown(file.relative()), matches.len());
            let more =
                file.look(|text, masked| self.scan(&path, text, masked, deadline, &mut matches));
            if matches.len() > before {
                screen.show(&file.labels);
            }
            match more {
                Err(why) if file.relative().is_empty() => return Err(why),
                Err(_) => unread += 1,
                Ok(more) => return Ok(more.unwrap_or(true)),
            }
            Ok(true)
        })?;
        Ok(screen.payload(json!({
            "path": located.path,
            "matches": matches,
            "truncated": truncated,
            "skipped": texts.withheld + unread,
        })))
    }

    /// Adds the lines that match, and says whether there is room and time for more.
    fn scan(
        &self,
        path: &str,
        text: &str,
        masked: &Masked<'_>,
        deadline: Instant,
        matches: &mut Vec<Value>,
    ) -> bool {
        let (mut number, mut at, mut cuts) = (1, 0, masked.cuts.iter().peekable());
        for whole in masked.shown.split_inclusive('\n') {
            let line = whole.trim_end_matches(['\n', '\r']);
            if let Some(found) = self.regex.find(line) {
                if matches.len() == self.limit {
                    return false;
                }
                let lead = if line.len() > MAX_LINE { MAX_LINE / 5 } else { MAX_LINE };
                let start = line.floor_char_boundary(found.start().saturating_sub(lead));
                let shown = part(line, start..line.floor_char_boundary(start + MAX_LINE));
                matches.push(json!({"path": path, "line": number, "text": shown}));
            }
            if (number % 256 == 0 || line.len() > MAX_LINE) && Instant::now() > deadline {
                return false;
            }
            (number, at) = (number + 1, at + whole.len());
            // Lines are numbered as in the file, where one mask may stand for many.
            while let Some(cut) = cuts.next_if(|cut| cut.mask.end <= at) {
                let breaks = |text: &str| text.matches('\n').count();
                number += breaks(part(text, cut.hidden.clone()));
                number -= breaks(part(&masked.shown, cut.mask.clone()));
            }
        }
        true
    }
}

/// Where the caller does not say which `query` is, a line may match it either way.
fn compile(query: &str, is_regex: Option<bool>, any_case: bool) -> Result<Regex, Refusal> {
    let build = |source: &str| RegexBuilder::new(source).case_insensitive(any_case).build();
    let forms: [String; 3] = [query.into(), query.nfc().collect(), query.nfd().collect()];
    let literal = forms.map(|form| regex::escape(&form)).join("|");
    match is_regex {
        Some(true) => build(query),
        Some(false) => build(&literal),
        None => build(query)
            .and_then(|_| build(&format!("{literal}|(?:{query})")))
            .or_else(|_| build(&literal)),
    }
    .map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Refusal::invalid(format!("the regular expression cannot be used: {cause}"))
    })
}
