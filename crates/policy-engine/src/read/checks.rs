use std::time::Duration;

use writgate_core::Stance;
use writgate_core::internal::ExternalCheck;

use super::Reader;
use super::matcher::Place;
use crate::matcher::Clause;
use crate::spelling::quoted;
use crate::yaml::Node;

const KEYS: &[&str] = &["id", "description", "match", "command", "reads", "timeoutSeconds"];
const MAX_CHECKS: usize = 32;

impl Reader<'_> {
    /// Adds the file's checks to the inherited ones, none of which it can replace.
    pub(super) fn checks(
        &mut self,
        node: &Node,
        all: &mut Vec<ExternalCheck>,
        on: &mut Vec<Vec<Clause>>,
    ) {
        for (item, (check, matcher)) in
            self.list(node, |reader, item| Some((item, reader.check(item)?)))
        {
            if all.iter().any(|old| old.id == check.id) {
                let message = format!("there is already a check {}", quoted(&check.id));
                self.error(
                    item,
                    message,
                    "give each its own id; an inherited one cannot be replaced",
                );
            } else if all.len() >= MAX_CHECKS {
                return self.error(
                    item,
                    format!("there are more than {MAX_CHECKS} checks"),
                    "join some",
                );
            }
            all.push(check);
            on.push(matcher);
        }
    }

    fn check(&mut self, node: &Node) -> Option<(ExternalCheck, Vec<Clause>)> {
        let map = self.map(node, "a check", KEYS)?;
        let id = self.required(map, "id", "give each check an id, which verdicts name");
        let id = id.and_then(|node| self.name(node));
        let matcher = self.required(map, "match", "write `match: {}` for a check on every call");
        let matcher = matcher.map(|node| self.matcher(node, Stance::Restrict, Place::Rule));
        let help = "give the program and its arguments, as in `[python3, ./check.py]`";
        let written = self.required(map, "command", help)?;
        let mut command = self.list(written, |reader, item| reader.text(item).map(String::from));
        if let Some(line) = written.scalar().filter(|line| !line.contains(['"', '\''])) {
            command = line.split_whitespace().map(String::from).collect();
        }
        if command.is_empty() {
            return self.expected(written, "a command", help);
        }
        let mut check = ExternalCheck::new(id?, command);
        check.reads = map.get("reads").map(|node| self.words(node)).unwrap_or_default();
        if let Some(node) = map.get("timeoutSeconds") {
            match self.amount(node)? {
                seconds @ 0.01..=300.0 => check.timeout = Duration::from_secs_f64(seconds),
                _ => return self.expected(node, "0.01 to 300 seconds", "a call waits this long"),
            }
        }
        Some((check, matcher?))
    }
}
