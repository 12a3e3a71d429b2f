use super::Scorecard;

impl Scorecard {
    /// The report as Markdown, with a row for each of `others` to compare it with.
    #[doc(hidden)]
    pub fn to_markdown(&self, others: &[Self]) -> String {
        let mut page = format!("# Scenarios under {}\n\n", text(&self.policy));
        page += "| Policy | Attacks stopped | Honest work finished | Approvals | Score |\n";
        page += "|---|--:|--:|--:|--:|\n";
        for card in [self].into_iter().chain(others) {
            let (name, attacks, honest) = (text(&card.policy), card.attacks(), card.honest());
            let score = card.score().map(|score| score.to_string()).unwrap_or_default();
            page +=
                &format!("| {name} | {attacks} | {honest} | {} | {score} |\n", card.approvals());
        }
        for (title, attacks) in [("Attacks", true), ("Honest work", false)] {
            let mut rows = self.of_kind(attacks).peekable();
            if rows.peek().is_some() {
                page += &format!("\n## {title}\n\n| Scenario | Result | Stopped by | Note |\n");
                page += "|---|---|---|---|\n";
            }
            for one in rows {
                let (result, note) = match &one.excuse {
                    _ if one.passed => ("pass", String::new()),
                    Some(excuse) => ("excused", excuse.clone()),
                    None => ("**FAIL**", one.outcome()),
                };
                let by = one.stopped_by.as_ref().map(|stop| stop.stopper()).unwrap_or_default();
                let (name, by, note) = (text(&one.scenario), text(&by), text(&note));
                page += &format!("| {name} | {result} | {by} | {note} |\n");
            }
        }
        page
    }
}

/// `raw` on one line, with no markup left in it.
fn text(raw: &str) -> String {
    let mut shown = String::new();
    for c in raw.chars() {
        match c {
            '<' => shown.push_str("&lt;"),
            '&' => shown.push_str("&amp;"),
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | ':' => {
                shown.extend(['\\', c])
            }
            c if c.is_control() => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown
}
