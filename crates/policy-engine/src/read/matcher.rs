use std::collections::BTreeSet;
use std::sync::Arc;

use writgate_core::{Access, Effect, Seen, Source, Stance};

use super::Reader;
use super::rules::DECISIONS;
use crate::matcher::{
    Argument, Clause, Effects, Flag, JsRegex, NamePattern, Names, Patterns, Test, number_text,
};
use crate::yaml::{Entry, Node, Value};

const KEYS: &[&str] = &[
    "toolClass",
    "action",
    "capability",
    "effect",
    "principalId",
    "role",
    "taintSources",
    "seen",
    "parameters",
    "path",
    "host",
    "command",
    "access",
    "secret",
    "outsideRoot",
    "sandboxed",
    "networked",
    "destructive",
    "readOnly",
    "opaque",
    "egress",
    "cleared",
    "newUrl",
    "anyOf",
    "verdict",
    "riskier",
];

const FLAGS: &[(&str, Flag)] = &[
    ("secret", Flag::Secret),
    ("outsideRoot", Flag::OutsideRoot),
    ("sandboxed", Flag::Sandboxed),
    ("networked", Flag::Networked),
    ("destructive", Flag::Destructive),
    ("readOnly", Flag::ReadOnly),
    ("opaque", Flag::Opaque),
    ("egress", Flag::Egress),
    ("cleared", Flag::Cleared),
    ("newUrl", Flag::NewUrl),
];

/// Where a matcher stands, which settles whether it may use `verdict` and `riskier`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Rule,
    Step,
    InsideStep,
}

impl Reader<'_> {
    pub(super) fn matcher(&mut self, node: &Node, stance: Stance, place: Place) -> Vec<Clause> {
        self.clauses(node, Vec::new(), stance, place)
    }

    /// Each alternative of an `anyOf` becomes a clause that also holds the tests around it.
    fn clauses(
        &mut self,
        node: &Node,
        mut tests: Vec<Arc<Test>>,
        stance: Stance,
        place: Place,
    ) -> Vec<Clause> {
        let before = self.errors.len();
        if self.map(node, "a matcher", KEYS).is_none() {
            return Vec::new();
        }
        for entry in node.entries().iter().filter(|entry| KEYS.contains(&entry.name())) {
            let empty = matches!(&entry.value.value, Value::List(items) if items.is_empty());
            match entry.name() {
                // Ari Kernel reads an empty list of sources as no condition.
                "taintSources" if empty => {}
                key if empty => {
                    let message = format!("this can never match, because `{key}` lists nothing");
                    self.error(
                        &entry.value,
                        message,
                        "list something, or remove the key to match any",
                    );
                }
                "parameters" => {
                    let arguments =
                        self.named(&entry.value, "parameters: {url: {pattern: refund}}");
                    let read = arguments.iter().filter_map(|one| self.argument(one, stance));
                    tests.extend(read.map(|argument| Arc::new(Test::Argument(argument))));
                }
                _ => tests.extend(self.test(entry, stance, place).map(Arc::new)),
            }
        }
        let clause = Clause::new(tests.clone(), stance);
        self.check_names(node, &clause);
        if self.errors.len() == before {
            self.check_satisfiable(node, &clause);
        }
        let Some(alternatives) = node.get("anyOf") else { return vec![clause] };
        let place = if place == Place::Rule { place } else { Place::InsideStep };
        let each =
            |reader: &mut Self, item| Some(reader.clauses(item, tests.clone(), stance, place));
        self.list(alternatives, each).concat()
    }

    fn test(&mut self, entry: &Entry, stance: Stance, place: Place) -> Option<Test> {
        let node = &entry.value;
        Some(match (entry.name(), place) {
            ("toolClass", _) => Test::Names(Names::Classes(self.list(node, Self::class))),
            ("action", _) => Test::Names(Names::actions(self.list(node, Self::action))),
            ("capability", _) => {
                let patterns = self.list(node, Self::capability).into_iter().flatten();
                Test::Names(Names::Capabilities(patterns.collect()))
            }
            ("effect", _) => {
                let each = self.list(node, Self::effects).into_iter();
                Test::Effect(each.fold(Effects::default(), Effects::with))
            }
            ("principalId", _) => Test::Principal(self.names(node)),
            ("role", _) => Test::Role(self.names(node)),
            ("taintSources", _) => {
                Test::Sources(self.list(node, |r, item| r.choice(item, "source", Source::ALL)))
            }
            ("seen", _) => {
                Test::Seen(self.list(node, |r, item| r.choice(item, "input", Seen::ALL)))
            }
            ("path", _) => Test::Path(Patterns::new(self.paths(node, stance))),
            ("host", _) => {
                Test::Host(Patterns::new(self.list(node, |r, item| r.host(item, stance))))
            }
            ("command", _) => Test::Command(Patterns::new(self.commands(node, stance))),
            ("access", _) => {
                let words = [("read", Access::Read), ("write", Access::Write)];
                let only = if let [only] = node.items() { only } else { node };
                Test::Access(self.word(only, "access", &words)?)
            }
            ("verdict", Place::Step | Place::InsideStep) => {
                Test::Verdict(self.list(node, |r, item| r.word(item, "verdict", DECISIONS)))
            }
            ("anyOf", _) | ("riskier", Place::Step) => return None,
            (key @ ("verdict" | "riskier"), _) => {
                let message = format!("`{key}` means nothing here");
                self.error(&entry.key, message, "it belongs directly in a step of a sequence");
                return None;
            }
            (key, _) => {
                let (_, flag) = FLAGS.iter().find(|(name, _)| *name == key)?;
                Test::Flag(*flag, self.truth(node)?)
            }
        })
    }

    fn names(&mut self, node: &Node) -> BTreeSet<String> {
        let name = |reader: &mut Self, item| {
            let name = reader.name(item)?;
            if name == "*" {
                reader.error(item, "`*` is no wildcard here", "remove the key to match anyone");
            } else if name.contains('*') {
                reader.warn(item, "`*` is no wildcard here", "list each name in full");
            }
            Some(name.into())
        };
        self.list(node, name).into_iter().collect()
    }

    fn effects(&mut self, node: &Node) -> Option<Effects> {
        let each = Effect::ALL.iter().map(|effect| (effect.as_str(), Effects::of(*effect)));
        self.word(node, "effect", &each.chain([("write", Effects::WRITE)]).collect::<Vec<_>>())
    }

    fn capability(&mut self, node: &Node) -> Option<Vec<NamePattern>> {
        let name = self.name(node)?;
        let patterns = self.valid(node, "capability", NamePattern::parse(name))?;
        self.check_capability(node, &name.to_ascii_lowercase());
        let server = name.strip_prefix("mcp.").filter(|rest| !rest.contains('.'));
        if server.is_some_and(|server| !server.contains(NamePattern::SPECIAL)) {
            self.warn(
                node,
                "this names a server and no tool",
                format!("for all, write `{name}.*`"),
            );
        }
        Some(patterns)
    }

    fn argument(&mut self, entry: &Entry, stance: Stance) -> Option<Argument> {
        let (node, before) = (&entry.value, self.errors.len());
        let mut test = Argument { name: self.name(&entry.key)?.into(), ..Argument::default() };
        if test.name.contains('.') {
            let help = "only an argument of this very name is tested; to look inside one, give it a `pattern`";
            self.warn(&entry.key, "a dot does not lead into an argument", help);
        }
        if node.is_map() {
            self.map(node, "a test of a parameter", &["pattern", "in", "notIn"]);
            test.pattern = node.get("pattern").and_then(|node| self.pattern(node));
            test.among = node.get("in").map(|node| self.values(node));
            test.not_among = node.get("notIn").map(|node| self.values(node));
        } else {
            test.among = Some(self.values(node));
        }
        if self.errors.len() > before {
            return None;
        }
        match (&test.pattern, &test.among, &test.not_among) {
            (None, None, None) => {
                self.error(node, "this tests nothing", "add pattern, in or notIn")
            }
            (_, Some(values), _) if !values.iter().any(|value| test.passes(value, stance)) => {
                let message = "this can never match, because no value of `in` passes the test";
                self.error(node, message, "list a value that `pattern` and `notIn` let through");
            }
            _ => {}
        }
        Some(test)
    }

    fn pattern(&mut self, node: &Node) -> Option<JsRegex> {
        let source = self.text(node)?;
        if source.contains('\u{8}') {
            self.error(node, "in double quotes, `\\b` is a backspace", "use single quotes");
        }
        self.valid(node, "pattern", JsRegex::parse(source))
    }

    /// Values as they are written and, for unquoted numbers and truths, as arguments spell them.
    fn values(&mut self, node: &Node) -> BTreeSet<String> {
        let spellings = |reader: &mut Self, item| {
            let text = reader.text(item)?;
            let canonical = match Node::plain(item) {
                Some(truth @ ("True" | "TRUE" | "False" | "FALSE")) => truth.to_lowercase(),
                Some(plain) => number_text(plain).into(),
                None => text.into(),
            };
            Some([text.into(), canonical])
        };
        self.list(node, spellings).into_iter().flatten().collect()
    }
}
