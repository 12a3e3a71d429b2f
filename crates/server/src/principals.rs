//! The file that gives each principal and each operator a key of its own.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use writgate_runtime::yaml::{Shape, Tree};
use writgate_runtime::{Diagnostics, Document, Principal};

use crate::credentials::Holder;
use crate::{Credentials, Error};

/// A parsed file takes ten times its size, so one longer than this is parsed in pieces if it can be.
const PIECE: usize = 128 << 10;

/// The lists are read an item at a time, so that each mistake has its own place.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    principals: Option<IgnoredAny>,
    operators: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Listed {
    #[serde(alias = "name", alias = "principalId")]
    id: String,
    #[serde(alias = "token", alias = "apiKey")]
    key: Option<String>,
    key_sha256: Option<String>,
    #[serde(default)]
    roles: Vec<String>,
    #[serde(default)]
    attributes: BTreeMap<String, String>,
}

impl Credentials {
    /// Adds every key of a YAML file whose `principals` lists `{id, key, roles?, attributes?}` and
    /// whose `operators` lists `{id, key}`. `keySha256`, in hex, can stand for `key`.
    pub fn with_principals_file(self, document: &Document) -> Result<Self, Error> {
        let text = str::from_utf8(document.bytes()).ok().filter(|text| text.len() > PIECE);
        let piecewise = text.and_then(pieces).and_then(|all| {
            all.into_iter().try_fold(self.clone(), |so_far, parts| {
                so_far.with_whole(&Document::new("", parts.concat().into())).ok()
            })
        });
        // Only the whole file can resolve an alias, or place a mistake.
        piecewise.map_or_else(|| self.with_whole(document), Ok)
    }

    fn with_whole(mut self, document: &Document) -> Result<Self, Error> {
        // Only the place is given: a message or a source line could show a key.
        let fail = |mistakes: Diagnostics, why: &str| {
            let place = mistakes.iter().next().map(|m| format!(":{}:{}", m.line(), m.column()));
            Error::Credential(format!("{}{}: {why}", document.name(), place.unwrap_or_default()))
        };
        let misshapen = |mistakes| {
            let why = "expected `principals:` and a list of {id, key, roles, attributes}, with roles \
                       a list and attributes a map, or `operators:` and a list of {id, key}, in at \
                       most 16 MiB of YAML, with plain spaces and no tabs";
            fail(mistakes, why)
        };
        let tree = Tree::parse(document).map_err(misshapen)?;
        let (principals, operators) = if tree.shape() == Shape::List {
            (Some(tree), None)
        } else {
            let file: File = tree.deserialize().map_err(misshapen)?;
            (file.principals.and(tree.get("principals")), file.operators.and(tree.get("operators")))
        };
        for (list, operates) in [(principals, false), (operators, true)] {
            for item in list.iter().flat_map(Tree::items) {
                let listed = item.deserialize().map_err(misshapen)?;
                self = self
                    .with_listed(listed, operates)
                    .map_err(|why| fail(item.mistake("", None), &why.to_string()))?;
            }
        }
        Ok(self)
    }

    fn with_listed(self, listed: Listed, operates: bool) -> Result<Self, Error> {
        let unfit = |why: &str| Error::Credential(why.into());
        let Listed { id, key, key_sha256, roles, attributes } = listed;
        let principal = Principal::new(&id).map_err(|why| unfit(&why.to_string()))?;
        let holder = if !operates {
            let principal = roles.into_iter().fold(principal, Principal::with_role);
            let with = |so_far: Principal, (name, value)| so_far.with_attribute(name, value);
            Holder::of(&attributes.into_iter().fold(principal, with))
        } else if roles.is_empty() && attributes.is_empty() {
            Holder::Operator(Some(id.into()))
        } else {
            return Err(unfit("an operator has no roles or attributes; remove them"));
        };
        match (key, key_sha256) {
            (Some(key), None) => self.with(&key, holder),
            (None, Some(digits)) => {
                let mut digest = [0; 32];
                hex::decode_to_slice(digits, &mut digest)
                    .map_err(|_| unfit("`keySha256` must be 64 hex digits"))?;
                self.with_fingerprint(digest, holder)
            }
            _ => Err(unfit("give either `key` or `keySha256`")),
        }
    }
}

/// Cuts a file of block lists between their items. Each piece is a list's heading and some of its
/// lines. `None` is for any other form of file.
fn pieces(text: &str) -> Option<Vec<[&str; 2]>> {
    let (mut all, mut headings) = (Vec::new(), Vec::new());
    let (mut start, mut at, mut margin) = (0, 0, None);
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\u{feff}']);
        let (indent, is_item) = (line.len() - content.len(), content.starts_with("- "));
        let is_heading = matches!(line.trim_end(), "principals:" | "operators:");
        let is_cut = is_item && *margin.get_or_insert(indent) == indent && at - start > PIECE;
        if let Some(heading) = headings.last().filter(|_| is_heading || is_cut) {
            all.push([*heading, text.get(start..at)?]);
            start = at;
        }
        at += line.len();
        let is_blank = content.trim().is_empty() || content.starts_with('#');
        if is_heading && !headings.iter().any(|old: &&str| old.trim_end() == line.trim_end()) {
            headings.push(line);
            (start, margin) = (at, None);
        } else if !is_blank && (headings.is_empty() || indent == 0 && !is_item) {
            return None;
        }
    }
    all.push([headings.last()?, text.get(start..)?]);
    Some(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::credentials::fingerprint;

    const MANY: usize = 4000;

    fn load(first: &str, last: &str) -> (Option<usize>, Result<Credentials, Error>) {
        let item = |n| format!("- id: p{n}\r\n  key: k{n}\r\n  roles:\r\n  - reader\r\n");
        let items: String = (0..MANY).map(item).collect();
        let text = format!("# keys\nprincipals:\n{first}\n{items}{last}");
        let (count, none) =
            (pieces(&text).map(|all| all.len()), Credentials::new("h", "o").unwrap());
        (count, none.with_principals_file(&Document::new("keys.yaml", text.into())))
    }

    #[test]
    fn a_long_file_means_the_same_in_pieces() {
        let (count, loaded) = load("", "operators:\n  - {id: on-call, key: theirs}");
        let loaded = loaded.unwrap();
        assert!(count == Some(3) && loaded.names_operators());
        assert!((0..MANY).all(|n| loaded.knows(&fingerprint(&format!("k{n}")))));
        assert!(!loaded.has_key(&"on-call".parse().unwrap()));

        let aliased = load("- {id: a, key: a, roles: &all [x]}", "- {id: z, key: z, roles: *all}");
        assert!(aliased.1.unwrap().has_key(&"z".parse().unwrap()));
        assert!(load("", "principals:\n- {id: z, key: z}").1.is_err());
        let repeated = load("", "- {id: z, key: k0}").1.err().unwrap().to_string();
        assert!(repeated.starts_with(&format!("keys.yaml:{}:", 4 * MANY + 4)), "{repeated}");
    }
}
