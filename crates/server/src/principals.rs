//! The file that gives each principal a key of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use writgate_runtime::{Document, Principal, yaml};

use crate::{Credentials, Error};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    principals: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    id: String,
    key: String,
    #[serde(default)]
    roles: BTreeSet<String>,
    #[serde(default)]
    attributes: BTreeMap<String, String>,
}

impl Credentials {
    /// Adds every key of a YAML file whose `principals` lists `{id, key, roles?, attributes?}`.
    pub fn with_principals_file(self, document: &Document) -> Result<Self, Error> {
        let file: File = yaml::from_document(document).map_err(|mistakes| {
            // Only the place is given: a message or a source line could show a key.
            let place = mistakes.iter().next().map(|m| format!(":{}:{}", m.line(), m.column()));
            Error::Credential(format!(
                "{}{}: expected `principals:` and a list of {{id, key, roles, attributes}}, with \
                 roles a list and attributes a map",
                document.name(),
                place.unwrap_or_default()
            ))
        })?;
        file.principals.into_iter().try_fold(self, |credentials, listed| {
            let principal = Principal::new(&listed.id)
                .map_err(|why| Error::Credential(format!("{}: {why}", document.name())))?;
            let principal = listed.roles.into_iter().fold(principal, Principal::with_role);
            let principal = listed
                .attributes
                .into_iter()
                .fold(principal, |p, (name, value)| p.with_attribute(name, value));
            credentials.with_principal(&listed.key, principal)
        })
    }
}
