use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde_json::Value;
use writgate_core::{Extent, Filtered, Firewall, Framing, Mode, Page, Unit, View};

use crate::budget::Bounds;
use crate::find::{column, private_key};
use crate::mask::Tally;
use crate::scanner::{Additions, Scanner};
use crate::table::Table;
use crate::treatment::Treatments;
use crate::walk::{self, Walk};
use crate::{Budget, Detector, Error, Stream, Treatment, allowed, page, shape, summary};

/// Shared, so that a pattern is compiled once in a process however many firewalls it has.
static BUILT_IN: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(Additions::default()));

/// A handle holds this many levels, which any JSON parser reads back.
const KEPT_DEPTH: usize = 100;
/// The names of the masks that no pattern makes.
const BY_NAME: [&str; 4] = [private_key::NAME, "query-parameter", column::NAME, walk::FIELD];

/// Masks secrets, and then shows a result in a mode and within a [`Budget`].
#[derive(Debug, Default)]
pub struct ContextFirewall {
    framing: Framing,
    treatments: Treatments,
    added: Option<Additions>,
    extended: OnceLock<Scanner>,
}

impl ContextFirewall {
    /// The built-in detectors and the default budget. Nothing is compiled until a text needs it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the bounds that `budget` has, for every capability.
    #[must_use]
    pub fn with_budget(self, budget: Budget) -> Self {
        self.with_treatment("*", Treatment { budget, ..Treatment::default() })
    }

    /// Lays `treatment` over the earlier ones, for a capability or for a glob such as `mcp.crm.*`.
    #[must_use]
    pub fn with_treatment(mut self, capabilities: &str, treatment: Treatment) -> Self {
        self.treatments.add(capabilities, treatment);
        self
    }

    /// Sets the default mode, the context budget and the bounds on handles.
    #[must_use]
    pub fn with_framing(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    /// Adds a detector. Where a built-in one finds the same span, this one names the mask.
    #[must_use]
    pub fn with_detector(mut self, detector: Detector) -> Self {
        self.additions().detectors.push(detector);
        self
    }

    /// Masks whatever stands under the key `name` in JSON, or is assigned to it in text.
    pub fn with_secret_field(mut self, name: &str) -> Result<Self, Error> {
        let value = r#"(?:"([^"\n]+)"|'([^'\n]+)'|\\"([^"\\\n]+)|([^\s"'\\,;&\[\]{}]+))"#;
        let pattern =
            format!(r#"(?i)(?-u:\b){}[\\"']*[ \t]*[:=][ \t]*{value}"#, regex::escape(name));
        let detector = Detector::anywhere(walk::FIELD, &pattern)?;
        self.additions().fields.push(name.into());
        Ok(self.with_detector(detector))
    }

    /// Leaves alone each find that `pattern` matches whole, such as a documented example key.
    pub fn with_not_secret(mut self, pattern: &str) -> Result<Self, Error> {
        let whole = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
        self.additions().not_secrets.push(whole.map_err(Error::pattern)?);
        Ok(self)
    }

    /// The names that its masks can have, and that [`Treatment::except`] takes.
    pub fn detectors(&self) -> std::collections::BTreeSet<&str> {
        let scanner = self.scanner();
        scanner.detectors().chain(scanner.words.personal_kinds()).chain(BY_NAME).collect()
    }

    /// Starts redacting a text that `capability` gives in chunks. No exception applies to it.
    pub fn stream(&self, capability: &str) -> Stream<'_> {
        Stream::new(self.scanner(), self.treatments.of(capability).personal == Some(true))
    }

    fn additions(&mut self) -> &mut Additions {
        self.extended.take();
        self.added.get_or_insert_default()
    }

    fn scanner(&self) -> &Scanner {
        let Some(added) = &self.added else { return &BUILT_IN };
        self.extended.get_or_init(|| Scanner::new(added.clone()))
    }

    /// Conceals all that `view` must not see, and only then has `present` choose what to show:
    /// cutting first could leave half a secret that no detector knows.
    ///
    /// `present` gets the result, the budget, and a way to open the JSON text inside the result.
    fn show(
        &self,
        mut result: Value,
        view: &View,
        present: impl FnOnce(Value, Budget, &dyn Fn(&Value) -> Option<Value>) -> Filtered,
    ) -> Filtered {
        let treatment = self.treatments.of(&view.capability);
        let personal = view.personal || treatment.personal == Some(true);
        let mut walk = Walk::new(self.scanner(), Tally::new(personal, &treatment.except));
        let depth = treatment.budget.bounds(Bounds::CONTENT, view).depth.max(KEPT_DEPTH);
        // A table and a page show the rows without what stands beside them.
        let was_cut = result.get("rows").is_some() && result.get("truncated") == Some(&true.into());
        let lists = [&view.allowed_fields, &treatment.allowed_fields].into_iter().flatten();
        let lists = lists.filter(|_| !view.failure);
        // Whether a line matched at all would confirm a guess about a hidden field.
        if view.capability == "file.search" && lists.clone().next().is_some() {
            result = allowed::WITHHELD.into();
        }
        walk.over(&mut result, depth);
        let mut dropped = 0;
        for fields in lists {
            dropped += allowed::keep(&mut result, fields);
            // JSON text was written anew, without the escapes that may have hidden a secret.
            walk.over(&mut result, depth);
        }

        let opened = std::cell::RefCell::new(walk);
        let open = |result: &Value| {
            let mut body = shape::parse(&shape::text(result)?)?;
            opened.borrow_mut().over(&mut body, depth);
            Some(body)
        };
        let mut filtered = present(result, treatment.budget, &open);
        let walk = opened.into_inner();
        let hidden = (dropped > 0).then(|| "left out the fields that are not allowed".into());
        let deep = walk.too_deep.then(|| too_deep(depth));
        let said = filtered.warnings.iter().any(|warning| warning.starts_with(TOO_DEEP));
        filtered
            .warnings
            .splice(..0, walk.tally.warnings().chain(hidden).chain(deep.filter(|_| !said)));
        filtered.warnings.extend(
            was_cut.then(|| "the source gave only its first rows; narrow the query".into()),
        );
        filtered.truncated |= walk.too_deep || was_cut;
        filtered.unmasked = walk.tally.unmasked;
        filtered
    }
}

impl Firewall for ContextFirewall {
    fn filter(&self, result: Value) -> Filtered {
        let mut filtered = self.frame(result, &View::default());
        filtered.kept = None;
        filtered
    }

    fn frame(&self, result: Value, view: &View) -> Filtered {
        self.show(result, view, |result, budget, open| {
            let defaults = if view.whole { Bounds::NONE } else { Bounds::CONTENT };
            let mut filtered = Filtered::default();
            match view.mode {
                Mode::Content => return content(result, budget.bounds(defaults, view)),
                Mode::Raw => return raw(result, budget.bounds(defaults, view)),
                Mode::Summary => {
                    let (body, room) = (open(&result), budget.bounds(Bounds::SUMMARY, view));
                    let body = body.as_ref().unwrap_or(&result);
                    filtered.facts = summary::facts(&result, body, room.characters);
                    filtered.truncated = true;
                }
                Mode::Table => {
                    let body = open(&result);
                    filtered =
                        table(body.as_ref().unwrap_or(&result), budget.bounds(Bounds::TABLE, view));
                }
                _ => filtered.truncated = true,
            }
            (filtered.mode, filtered.kept) = (view.mode, Some(result));
            filtered
        })
    }

    fn allowed_fields(&self, capability: &str) -> Option<Vec<String>> {
        self.treatments.of(capability).allowed_fields.clone()
    }

    fn page(&self, kept: Value, page: &Page, view: &View) -> Filtered {
        self.show(kept, view, |result, budget, open| {
            let (body, bounds) = (open(&result), budget.bounds(Bounds::CONTENT, view));
            page::of(&result, body.as_ref().unwrap_or(&result), page, bounds)
        })
    }

    fn framing(&self, capability: &str) -> Framing {
        let mut framing = self.framing;
        framing.mode = self.treatments.of(capability).mode.unwrap_or(framing.mode);
        framing
    }

    fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.scanner().redact(text, &mut Tally::default())
    }

    fn redact_file<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Treatment { personal, mut except, .. } = self.treatments.of("file.read");
        // A secret that is shown must label the run, which only a whole one can do.
        except.retain(|name| self.scanner().words.personal_kinds().any(|kind| kind == name));
        self.scanner().redact(text, &mut Tally::new(personal == Some(true), &except))
    }

    fn redact(&self, value: &mut Value) {
        Walk::new(self.scanner(), Tally::default()).over(value, Budget::MAX_DEPTH);
    }
}

fn content(result: Value, bounds: Bounds) -> Filtered {
    if bounds.admits(&result) {
        return result.into();
    }
    let mut filtered = Filtered::from(result.clone());
    (filtered.kept, filtered.truncated) = (Some(result), true);
    filtered.warnings.extend(bounds.prune(&mut filtered.content).then(|| too_deep(bounds.depth)));
    filtered.warnings.extend(bounds.fit(&mut filtered.content).then(|| bounds.warning()));
    filtered
}

fn raw(result: Value, bounds: Bounds) -> Filtered {
    let oversize = !bounds.admits(&result);
    let mut filtered = Filtered::from(result);
    filtered.mode = Mode::Raw;
    filtered.warnings.extend(oversize.then(|| "it is over the budget, and was not cut".into()));
    filtered
}

fn table(body: &Value, bounds: Bounds) -> Filtered {
    let all = shape::rows(body).unwrap_or(std::slice::from_ref(body));
    let Table { rows, clipped } = Table::preview(all, bounds);
    let (count, total) = (rows.len(), all.len());
    let mut filtered = Filtered::default();
    filtered.extent = Some(Extent::new(Unit::Rows, 0, count, total));
    (filtered.table, filtered.truncated) = (rows, clipped || count < total);
    filtered.warnings.extend((count < total).then(|| format!("shows {count} of {total} rows")));
    filtered.warnings.extend(clipped.then(|| "cut the rows that were too large".into()));
    filtered
}

const TOO_DEEP: &str = "cut what was nested deeper than";

fn too_deep(depth: usize) -> String {
    format!("{TOO_DEEP} {depth} levels")
}
