use super::Scorecard;
use crate::Played;

impl Scorecard {
    /// The report as JUnit XML, with a suite for each kind. An excused scenario is skipped.
    pub fn to_junit(&self) -> String {
        let (name, all) = (text(&self.policy), counts(self.played.iter()));
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml += &format!("<testsuites name=\"writgate: {name}\" {all}>\n");
        for (suite, attacks) in [("attacks", true), ("honest", false)] {
            xml += &format!("  <testsuite name=\"{suite}\" {}>\n", counts(self.of_kind(attacks)));
            for one in self.of_kind(attacks) {
                let (case, outcome) = (text(&one.scenario), text(&one.outcome()));
                xml += &format!("    <testcase classname=\"{name}.{suite}\" name=\"{case}\">\n");
                match &one.excuse {
                    _ if one.passed => {}
                    Some(why) => xml += &format!("      <skipped message=\"{}\"/>\n", text(why)),
                    None => xml += &format!("      <failure message=\"{outcome}\"/>\n"),
                }
                xml += &format!("      <system-out>{outcome}\n");
                for call in &one.steps {
                    let line =
                        format!("{} {} {}: {}", call.number, call.verdict, call.step, call.reason);
                    xml += &(text(&line) + "\n");
                }
                xml += "      </system-out>\n    </testcase>\n";
            }
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }
}

fn counts<'a>(all: impl Iterator<Item = &'a Played>) -> String {
    let (mut tests, mut failures, mut skipped) = (0, 0, 0);
    for one in all {
        tests += 1;
        failures += usize::from(!one.passed && one.excuse.is_none());
        skipped += usize::from(!one.passed && one.excuse.is_some());
    }
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\"")
}

/// `raw` as XML text. XML 1.0 has no way to write most control characters, so they are spelt out.
fn text(raw: &str) -> String {
    let mut shown = String::new();
    for c in raw.chars() {
        match c {
            '<' => shown.push_str("&lt;"),
            '>' => shown.push_str("&gt;"),
            '&' => shown.push_str("&amp;"),
            '"' => shown.push_str("&quot;"),
            '\u{fffe}' | '\u{ffff}' => shown.extend(c.escape_default()),
            c if c.is_control() => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown
}
