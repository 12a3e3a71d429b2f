//! Tests on a capability's name, and the names of the built-in ones.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};
use writgate_core::{CapabilityId, Invalid};

use crate::index::{Axis, Handle, Key, Search};

/// A class whose actions and arguments are known.
pub(crate) struct Class {
    pub(crate) name: &'static str,
    pub(crate) actions: &'static [&'static str],
    pub(crate) arguments: &'static [&'static str],
}

pub(crate) const CLASSES: &[Class] = &[
    Class {
        name: "file",
        actions: &["read", "write", "edit", "list", "search", "move", "delete"],
        arguments: &[
            "path",
            "content",
            "encoding",
            "oldText",
            "newText",
            "all",
            "pattern",
            "query",
            "glob",
            "source",
            "destination",
            "recursive",
            "overwrite",
            "offset",
            "length",
            "limit",
            "depth",
        ],
    },
    Class {
        name: "http",
        actions: &["get", "head", "options", "post", "put", "patch", "delete", "read", "write"],
        arguments: &["url", "headers", "body"],
    },
    Class {
        name: "shell",
        actions: &["exec", "connect"],
        arguments: &["command", "executable", "args", "cwd", "host", "port"],
    },
    Class {
        name: "database",
        actions: &["query", "exec", "mutate", "read", "write"],
        arguments: &[
            "database", "query", "params", "table", "columns", "where", "values", "op", "limit",
        ],
    },
    Class {
        name: "handle",
        actions: &["expand"],
        arguments: &["handle", "offset", "limit", "fields", "filter"],
    },
    Class {
        name: "retrieval",
        actions: &["search", "retrieve"],
        arguments: &["source", "query", "id", "limit"],
    },
    Class {
        name: "memory",
        actions: &["read", "write", "delete", "list"],
        arguments: &["key", "value", "ttl", "prefix", "after", "limit"],
    },
    Class { name: "browser", actions: &["navigate", "click", "fill", "submit"], arguments: &[] },
];

impl Class {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        CLASSES.iter().find(|class| class.name == name)
    }

    /// The classes that need no custom driver.
    pub(crate) fn names() -> Vec<&'static str> {
        CLASSES.iter().map(|class| class.name).chain(["mcp", "tool"]).collect()
    }
}

/// A test on `class.action`. Case is ignored throughout.
#[derive(Debug)]
pub(crate) enum Names {
    Classes(Vec<String>),
    /// The actions as written, and the capabilities that those which name a group stand for.
    Actions(Vec<String>, Vec<CapabilityId>),
    Capabilities(Vec<NamePattern>),
}

impl Names {
    pub(crate) fn actions(words: Vec<String>) -> Self {
        let groups = words.iter().filter(|word| matches!(word.as_str(), "read" | "write"));
        let groups =
            groups.flat_map(|word| CLASSES.iter().map(move |c| format!("{}.{word}", c.name)));
        let ids = groups.filter_map(|name| name.parse::<CapabilityId>().ok());
        let members = ids.flat_map(|id| id.members()).collect();
        Self::Actions(words, members)
    }

    pub(crate) fn cover(&self, capability: &str) -> bool {
        match self {
            Self::Classes(classes) => classes.iter().any(|class| class == class_of(capability)),
            Self::Actions(words, members) => {
                actions_of(capability).any(|own| words.iter().any(|w| w.eq_ignore_ascii_case(own)))
                    || members.iter().any(|member| member.as_str() == capability)
            }
            Self::Capabilities(patterns) => patterns.iter().any(|one| one.covers(capability)),
        }
    }

    pub(super) fn handle(&self) -> Handle {
        match self {
            Self::Classes(classes) => classes.iter().map(|c| Key::whole(Axis::Class, c)).collect(),
            Self::Actions(words, members) => (words.iter().map(String::as_str))
                .chain(members.iter().map(CapabilityId::action))
                .map(|action| Key::whole(Axis::Action, action))
                .collect(),
            Self::Capabilities(patterns) => {
                patterns.iter().map(|one| Key::prefix(Axis::Capability, &one.start)).collect()
            }
        }
    }

    pub(super) fn offer(capability: &str, search: &mut Search<'_>) {
        if search.wants(Axis::Class) {
            search.whole(Axis::Class, class_of(capability));
        }
        if search.wants(Axis::Action) {
            actions_of(capability).for_each(|action| search.whole(Axis::Action, action));
        }
        search.prefixes(Axis::Capability, capability);
    }
}

pub(crate) fn class_of(capability: &str) -> &str {
    at_first_dot(capability).map_or(capability, |(class, _)| class)
}

/// The action and, for an MCP server's tool, the tool's bare name.
fn actions_of(capability: &str) -> impl Iterator<Item = &str> {
    let (class, action) = at_first_dot(capability).unwrap_or_default();
    let bare = (class == "mcp").then(|| at_first_dot(action)).flatten().map(|(_, tool)| tool);
    std::iter::once(action).chain(bare)
}

/// `split_once` is built for long texts, and takes twice as long over a name.
fn at_first_dot(name: &str) -> Option<(&str, &str)> {
    let dot = name.bytes().position(|byte| byte == b'.')?;
    Some((name.get(..dot)?, name.get(dot + 1..)?))
}

/// A capability's name, or a glob over names in which `*` also crosses dots.
#[derive(Debug)]
pub(crate) struct NamePattern {
    /// What every match begins with.
    start: String,
    rest: Rest,
}

#[derive(Debug)]
enum Rest {
    Nothing,
    Anything,
    Glob(Box<(Glob, OnceLock<GlobMatcher>)>),
}

impl NamePattern {
    pub(crate) const SPECIAL: [char; 4] = ['*', '?', '[', '{'];
    const MAX_BYTES: usize = 256;

    /// Reads `text`. The name of a group gives a pattern for itself and for each member.
    pub(crate) fn parse(text: &str) -> Result<Vec<Self>, Invalid> {
        let Some((start, after)) = text.split_once(Self::SPECIAL) else {
            let id: CapabilityId = text.parse()?;
            let members = id.members().into_iter().filter(|member| *member != id);
            let exact = |id: CapabilityId| Self { start: id.to_string(), rest: Rest::Nothing };
            return Ok(members.chain([id.clone()]).map(exact).collect());
        };
        if text.len() > Self::MAX_BYTES {
            return Err(Invalid::new(format!("a glob takes at most {} bytes", Self::MAX_BYTES)));
        }
        let rest = if after.is_empty() && text.ends_with('*') {
            Rest::Anything
        } else {
            let glob =
                GlobBuilder::new(text).case_insensitive(true).backslash_escape(false).build();
            let glob = glob.map_err(|error| Invalid::new(format!("bad glob: {}", error.kind())))?;
            Rest::Glob(Box::new((glob, OnceLock::new())))
        };
        Ok(vec![Self { start: start.into(), rest }])
    }

    /// The class of every match, if they share one.
    pub(crate) fn class(&self) -> Option<&str> {
        self.start.split_once('.').map(|(class, _)| class)
    }

    fn covers(&self, capability: &str) -> bool {
        let Some((start, rest)) = capability.split_at_checked(self.start.len()) else {
            return false;
        };
        start.eq_ignore_ascii_case(&self.start)
            && match &self.rest {
                Rest::Nothing => rest.is_empty(),
                Rest::Anything => true,
                Rest::Glob(glob) => {
                    glob.1.get_or_init(|| glob.0.compile_matcher()).is_match(capability)
                }
            }
    }
}
