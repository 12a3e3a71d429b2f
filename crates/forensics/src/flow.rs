use serde::Serialize;
use writgate_runtime::core::{Decided, Effect, Label, Ledger, RunId, Seen, Source};

use crate::text::{clip, count, markup};
use crate::{Cursor, Error, Moment, Narrator, timeline, words};

/// The most nodes of each role. The call that stops the run is kept all the same.
const MOST: usize = 8;

const WIDTH: usize = 980;
const BOX: (usize, usize) = (400, 66);
const ROW: usize = 78;
const TOP: usize = 44;

/// How untrusted input and secrets entered a run, and which calls they then reached.
///
/// The model mixes all that it has read, so a source reaches every later call.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    nodes: Vec<Node>,
    left_out: u64,
    #[serde(skip)]
    seen: Vec<Label>,
}

#[derive(Debug, Clone, Serialize)]
struct Node {
    seq: u64,
    role: Role,
    heading: String,
    what: String,
    why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Role {
    Untrusted,
    Secret,
    Passed,
    Held,
    Denied,
}

impl Role {
    fn is_source(self) -> bool {
        matches!(self, Self::Untrusted | Self::Secret)
    }

    /// A line's colour, and a fill to go with it.
    fn colours(self) -> (&'static str, &'static str) {
        match self {
            Self::Untrusted => ("#b45309", "#fff7ed"),
            Self::Secret => ("#7e22ce", "#faf5ff"),
            Self::Passed => ("#15803d", "#f0fdf4"),
            Self::Held => ("#1d4ed8", "#eff6ff"),
            Self::Denied => ("#b91c1c", "#fef2f2"),
        }
    }
}

impl Flow {
    /// The flow of all of `run`.
    pub async fn read(ledger: &dyn Ledger, run: RunId) -> Result<Self, Error> {
        timeline::state(ledger, run).await?;
        let (mut flow, mut narrator) = (Self::default(), Narrator::default());
        let mut cursor = Cursor::new(run, 0);
        while let Some(page) = cursor.page(ledger).await? {
            page.iter().for_each(|stored| flow.take(&narrator.tell(stored)));
        }
        Ok(flow)
    }

    /// Takes in the run's next moment.
    #[doc(hidden)]
    pub fn take(&mut self, moment: &Moment) {
        // An allowed call brings its labels back. A refused one can only have come with them.
        if moment.verdict == Some(Decided::Allow) {
            self.call(moment);
            self.sources(moment);
        } else {
            self.sources(moment);
            self.call(moment);
        }
    }

    /// The picture as lines of text, which are not escaped yet.
    #[doc(hidden)]
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut bar = ' ';
        for Node { seq, role, heading, what, why } in &self.nodes {
            let joint = match (role.is_source(), bar) {
                (true, ' ') => "┌◀─",
                (true, _) => "├◀─",
                (false, ' ') => " ─▶",
                (false, _) => "├─▶",
            };
            bar = if role.is_source() { '│' } else { bar };
            lines.push(format!("{seq:>4}  {joint} {heading}"));
            let details = [what, why].into_iter().filter(|text| !text.is_empty());
            lines.extend(details.map(|text| format!("      {bar}     {text}")));
        }
        lines.extend(self.footnote());
        lines
    }

    /// The picture, with no script, link or style in it.
    pub fn svg(&self) -> String {
        let (middle, bottom) = (WIDTH / 2, TOP + ROW * self.nodes.len());
        let height = bottom + 30;
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" \
             width=\"{WIDTH}\" height=\"{height}\" role=\"img\" font-family=\"monospace\" \
             font-size=\"12\"><title>How data flowed through the run</title>\
             <rect width=\"{WIDTH}\" height=\"{height}\" rx=\"6\" fill=\"#fff\"/>"
        );
        let columns = ["what it took in", "the model", "what it then tried"];
        for (x, heading) in [10 + BOX.0 / 2, middle, WIDTH - 10 - BOX.0 / 2].iter().zip(columns) {
            svg += &caption(*x, 24, heading);
        }
        // The model's context: clean at first, then coloured by each kind of source from there on.
        svg += &band(middle - 9, 18, TOP - 6, bottom, "#e5e7eb");
        for (role, x) in [(Role::Untrusted, middle - 9), (Role::Secret, middle)] {
            if let Some(row) = self.nodes.iter().position(|node| node.role == role) {
                svg += &band(x, 9, TOP + ROW * row + BOX.1 / 2 - 6, bottom, role.colours().0);
            }
        }
        svg.extend(self.nodes.iter().enumerate().map(|(row, node)| node.svg(TOP + ROW * row)));
        svg.extend(self.footnote().map(|note| caption(middle, bottom + 18, &note)));
        svg + "</svg>"
    }

    fn footnote(&self) -> Option<String> {
        if self.left_out > 0 {
            return Some(format!("{} not shown", count(self.left_out, "further step")));
        }
        let is_clean = !self.nodes.iter().any(|node| node.role.is_source());
        is_clean.then(|| "the run took in no untrusted input and no secret".into())
    }

    fn sources(&mut self, moment: &Moment) {
        for label in &moment.labels {
            let role = if label.is(Seen::Secret) || label.source == Source::DerivedSensitive {
                Role::Secret
            } else if label.is(Seen::Untrusted) || label.source == Source::ContentScan {
                Role::Untrusted
            } else {
                continue;
            };
            if !self.seen.contains(label) && self.add(role, moment, words::label(label), "") {
                self.seen.push(label.clone());
            }
        }
    }

    fn call(&mut self, moment: &Moment) {
        let is_exposed = !self.seen.is_empty() && moment.effect.is_some_and(|e| e != Effect::Read);
        let (role, word) = match (moment.verdict, moment.observed) {
            (Some(Decided::Deny), _) => (Role::Denied, "denied"),
            (Some(Decided::Ask), _) => (Role::Held, "put to a person"),
            (Some(Decided::Allow), Some(_)) => (Role::Passed, "allowed only by observe mode"),
            (Some(Decided::Allow), None) if is_exposed => (Role::Passed, "allowed"),
            (Some(Decided::Allow) | None, _) => return,
        };
        let by = moment.rule.as_ref().or(moment.code.as_ref()).filter(|_| role != Role::Passed);
        let by = by.map(|cause| format!(": {cause}")).unwrap_or_default();
        let stop = moment.stopped.map(|status| format!(", and {status}")).unwrap_or_default();
        self.add(role, moment, format!("{word}{stop}{by}"), moment.reason.as_deref().unwrap_or(""));
    }

    fn add(&mut self, role: Role, moment: &Moment, heading: String, why: &str) -> bool {
        let alike = self.nodes.iter().filter(|node| node.role == role).count();
        let fits = alike < MOST || (moment.stopped.is_some() && alike < 2 * MOST);
        if fits {
            let (heading, what, why) =
                (clip(&heading, 300), clip(&moment.title, 300), clip(why, 300));
            self.nodes.push(Node { seq: moment.seq, role, heading, what, why });
        }
        self.left_out += u64::from(!fits);
        fits
    }
}

impl Node {
    fn svg(&self, top: usize) -> String {
        const COLUMNS: usize = 52;
        let ((line, fill), (width, height), y) = (self.role.colours(), BOX, top + BOX.1 / 2);
        let (left, from, to) = match self.role.is_source() {
            true => (10, 10 + width, WIDTH / 2 - 9),
            false => (WIDTH - 10 - width, WIDTH / 2 + 9, WIDTH - 10 - width),
        };
        let end = match self.role {
            Role::Held | Role::Denied => format!("M{} {}v20h4v-20z", to - 14, y - 10),
            Role::Untrusted | Role::Secret | Role::Passed => format!("M{to} {y}l-11 -6v12z"),
        };
        let Self { seq, heading, what, why, .. } = self;
        // An inner `svg` clips its text, whatever the width of the font.
        let mut svg = format!(
            "<g><title>{}</title>\
             <path d=\"M{from} {y}H{}\" stroke=\"{line}\" stroke-width=\"2\"/>\
             <path d=\"{end}\" fill=\"{line}\"/>\
             <rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" rx=\"6\" \
             fill=\"{fill}\" stroke=\"{line}\"/>\
             <svg x=\"{}\" y=\"{top}\" width=\"{}\" height=\"{height}\">",
            markup(&format!("{heading} — {what} — {why}")),
            to - 10,
            left + 10,
            width - 16,
        );
        let heading = format!("#{seq} {heading}");
        let texts =
            [(&heading, line, "bold"), (what, "#111827", "normal"), (why, "#4b5563", "normal")];
        for (row, (text, colour, weight)) in texts.into_iter().enumerate() {
            let (y, text) = (20 + 17 * row, markup(&clip(&crate::inert(text), COLUMNS)));
            svg += &format!(
                "<text y=\"{y}\" fill=\"{colour}\" font-weight=\"{weight}\">{text}</text>"
            );
        }
        svg + "</svg></g>"
    }
}

fn caption(x: usize, y: usize, text: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"middle\" fill=\"#4b5563\">{text}</text>")
}

fn band(x: usize, width: usize, top: usize, bottom: usize, colour: &str) -> String {
    let height = bottom.saturating_sub(top);
    format!("<rect x=\"{x}\" y=\"{top}\" width=\"{width}\" height=\"{height}\" fill=\"{colour}\"/>")
}
