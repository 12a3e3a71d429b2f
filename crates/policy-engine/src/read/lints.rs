//! Names that are probably misspelt, and matchers that can never match.
//!
//! Custom drivers bring their own classes and actions, so a name that is merely unknown loads.
//! Presets are spared these at each start: a test loads them as a user's files.

use writgate_core::CapabilityId;

use super::Reader;
use crate::matcher::{CLASSES, Class, Clause, Kinds, NamePattern, Names, Test};
use crate::spelling::{near_miss, quoted};
use crate::yaml::Node;

impl Reader<'_> {
    pub(super) fn class(&mut self, node: &Node) -> Option<String> {
        let class = self.name(node)?.to_ascii_lowercase();
        if class.contains('.') || format!("{class}.any").parse::<CapabilityId>().is_err() {
            let help = "name one, as in `file`; for a whole name or a glob, use `capability`";
            return self.expected(node, "a class", help);
        }
        self.check_class(node, &class);
        Some(class)
    }

    pub(super) fn action(&mut self, node: &Node) -> Option<String> {
        let action = self.name(node)?.to_ascii_lowercase();
        if format!("tool.{action}").parse::<CapabilityId>().is_err() {
            let help = "name one, or remove the key to match any; for a glob, use `capability`";
            return self.expected(node, "an action", help);
        }
        if let Some(rest) = action.strip_prefix("mcp__") {
            let help = format!("write `capability: mcp.{}`", rest.replacen("__", ".", 1));
            self.warn(node, "this is a host's name for the tool, and not Writgate's", help);
        }
        Some(action)
    }

    fn check_class(&mut self, node: &Node, class: &str) {
        if self.built_in {
            return;
        }
        let known: Vec<&str> = Class::names();
        let unknown = || format!("unknown class {}", quoted(class));
        if let Some(meant) = near_miss(class, &known) {
            self.error(node, unknown(), format!("did you mean `{meant}`?"));
        } else if !known.contains(&class) {
            let help = format!("only a custom driver has it; built in are: {}", known.join(", "));
            self.warn(node, unknown(), help);
        }
    }

    pub(super) fn check_capability(&mut self, node: &Node, name: &str) {
        if self.built_in {
            return;
        }
        let literal = |part: &&str| !part.contains(NamePattern::SPECIAL);
        let Some((class, action)) = name.split_once('.').filter(|(class, _)| literal(class)) else {
            return;
        };
        self.check_class(node, class);
        if literal(&action) {
            self.check_actions(&[(node, action.into())], Some(&[class]));
        }
    }

    /// Checks `actions` against the `classes` beside them. With no class, any may be meant.
    pub(super) fn check_actions(&mut self, actions: &[(&Node, String)], classes: Option<&[&str]>) {
        if self.built_in {
            return;
        }
        let everywhere = || CLASSES.iter().flat_map(|class| class.actions).copied();
        let known: Vec<&str> = match classes.map(built_in) {
            Some(Some(classes)) => classes.iter().flat_map(|c| c.actions).copied().collect(),
            Some(None) => return,
            None => everywhere().collect(),
        };
        let hopeless = actions.iter().all(|(_, action)| !known.contains(&action.as_str()));
        for (node, action) in actions.iter().filter(|(_, one)| !known.contains(&one.as_str())) {
            let unknown = format!("unknown action {}", quoted(action));
            let valid = || format!("the class has: {}", known.join(", "));
            match (near_miss(action, &known), classes) {
                (Some(meant), Some(_)) => {
                    self.error(node, unknown, format!("did you mean `{meant}`?"))
                }
                (Some(meant), None) => {
                    let help =
                        format!("did you mean `{meant}`? If it is a tool, add its toolClass");
                    self.error(node, unknown, help);
                }
                (None, Some(_)) if hopeless && everywhere().any(|other| other == action) => {
                    let message =
                        format!("this can never match: `{action}` belongs to another class");
                    self.error(node, message, valid());
                }
                (None, Some(_)) => self.warn(node, unknown, valid()),
                (None, None) => {}
            }
        }
    }

    /// Checks the actions and parameters that `map` names against the clause's classes.
    pub(super) fn check_names(&mut self, map: &Node, clause: &Clause) {
        if self.built_in {
            return;
        }
        let classes = classes_of(clause);
        if classes.is_some() || map.get("anyOf").is_none() {
            self.check_actions(&written(map.get("action")), classes.as_deref());
        }
        let Some(classes) = classes.as_deref().and_then(built_in) else { return };
        let known: Vec<&str> = classes.iter().flat_map(|class| class.arguments).copied().collect();
        for entry in map.get("parameters").into_iter().flat_map(Node::entries) {
            if let Some(meant) = near_miss(entry.name(), &known) {
                let message = format!("unknown parameter {}", quoted(entry.name()));
                self.error(&entry.key, message, format!("did you mean `{meant}`?"));
            }
        }
    }

    pub(super) fn check_satisfiable(&mut self, map: &Node, clause: &Clause) {
        if self.built_in {
            return;
        }
        if let Some(why) = contradiction(clause) {
            let help = "all the keys of a matcher must hold; for either of two, use `anyOf`";
            self.error(map, format!("this can never match, because {why}"), help);
        }
    }
}

/// The names in a list, each with its place.
pub(super) fn written(list: Option<&Node>) -> Vec<(&Node, String)> {
    let items = list.into_iter().flat_map(Node::items).filter(|item| !item.is_null());
    let names = items.filter_map(|item| Some((item, item.scalar()?.trim().to_ascii_lowercase())));
    names
        .filter(|(_, name)| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
        .collect()
}

fn built_in(classes: &[&str]) -> Option<Vec<&'static Class>> {
    classes
        .iter()
        .map(|name| Class::named(name))
        .collect::<Option<Vec<_>>>()
        .filter(|c| !c.is_empty())
}

/// The classes that every test on classes and capabilities leaves, if there is such a test.
fn classes_of(clause: &Clause) -> Option<Vec<&str>> {
    let each = clause.tests().filter_map(|test| match test {
        Test::Names(Names::Classes(classes)) => Some(classes.iter().map(String::as_str).collect()),
        Test::Names(Names::Capabilities(all)) => all.iter().map(NamePattern::class).collect(),
        _ => None,
    });
    each.reduce(|mut left: Vec<&str>, other| {
        left.retain(|class| other.iter().any(|one| one.eq_ignore_ascii_case(class)));
        left
    })
}

fn contradiction(clause: &Clause) -> Option<&'static str> {
    let tests = || clause.tests().filter(|test| matches!(test, Test::Flag(..) | Test::Access(_)));
    let pairs = || tests().flat_map(|a| tests().map(move |b| (a, b)));
    let opposed = |pair| match pair {
        (&Test::Flag(a, yes), &Test::Flag(b, no)) => a == b && yes != no,
        (&Test::Access(a), &Test::Access(b)) => a != b,
        _ => false,
    };
    if pairs().any(opposed) {
        return Some("it asks for a thing and for its opposite");
    }
    let classes = classes_of(clause)?;
    let lacks = |class: &&str| {
        let kind = Kinds::of_class(class).filter(|_| matches!(*class, "file" | "http"));
        clause.kinds() != Kinds::NONE && kind.is_some_and(|kind| !clause.kinds().overlap(kind))
    };
    if classes.is_empty() {
        Some("no capability is of all the classes that it names")
    } else if classes.iter().all(lacks) {
        Some("a call of that class touches nothing of the kind that it tests")
    } else {
        None
    }
}
