//! The file that gives each principal and each operator a key of its own.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use writgate_runtime::yaml::{Shape, Tree};
use writgate_runtime::{Diagnostics, Document, Principal};

use crate::credentials::Holder;
use crate::{Credentials, Error};

/// The lists are read an item at a time, so that a long one is never in memory twice.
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
    pub fn with_principals_file(mut self, document: &Document) -> Result<Self, Error> {
        // Only the place is given: a message or a source line could show a key.
        let fail = |mistakes: Diagnostics, why: &str| {
            let place = mistakes.iter().next().map(|m| format!(":{}:{}", m.line(), m.column()));
            Error::Credential(format!("{}{}: {why}", document.name(), place.unwrap_or_default()))
        };
        let misshapen = |mistakes| {
            let why = "expected `principals:` and a list of {id, key, roles, attributes}, with roles \
                       a list and attributes a map, or `operators:` and a list of {id, key}, in at \
                       most 16 MiB";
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
