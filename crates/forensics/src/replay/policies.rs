//! The policies of a replay, each compiled once.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use writgate_runtime::core::{Digest, Places, PolicyEngine};
use writgate_runtime::{Policy, PolicyChoice, Replay};

use crate::Error;

/// Past this many compiled policies, all are dropped and compiled again as needed.
const MOST: usize = 64;

pub(super) struct Known {
    pub(super) policy: Policy,
    pub(super) places: Option<Places>,
    /// The same for two policies that were compiled from the same texts in the same places.
    pub(super) identity: Digest,
    /// Those of its texts that look at arguments by name.
    pub(super) on_arguments: Vec<String>,
}

impl From<Policy> for Known {
    fn from(policy: Policy) -> Self {
        #[derive(Deserialize)]
        struct Resolved {
            places: Places,
            documents: Vec<Document>,
        }
        #[derive(Deserialize)]
        struct Document {
            text: String,
        }

        let text = policy.resolved();
        let (places, texts) = match serde_json::from_str::<Resolved>(&text) {
            Ok(all) => (Some(all.places), all.documents.into_iter().map(|one| one.text).collect()),
            Err(_) => (None, vec![text]),
        };
        // A file's name decides nothing, and differs with where it is named from.
        let place = format!("{places:?}");
        let parts: Vec<_> = texts.iter().chain([&place]).map(String::as_bytes).collect();
        let identity = Digest::of("replayed policy", &parts);
        let on_arguments = texts.into_iter().filter(|text| text.contains("parameters")).collect();
        Self { policy, places, identity, on_arguments }
    }
}

/// The policies that records name, or why each cannot be used.
#[derive(Default)]
pub(super) struct Policies(BTreeMap<Digest, Result<Arc<Known>, String>>);

impl Policies {
    pub(super) fn holds(&self, digest: Digest) -> bool {
        self.0.contains_key(&digest)
    }

    pub(super) fn hold(&mut self, digest: Digest, text: Option<&str>) {
        self.0.insert(digest, compile(digest, text));
    }

    pub(super) fn get(&self, digest: Digest) -> Result<Arc<Known>, String> {
        self.0.get(&digest).cloned().unwrap_or_else(|| compile(digest, None))
    }

    pub(super) fn make_room(&mut self) {
        if self.0.len() > MOST {
            self.0.clear();
        }
    }
}

fn compile(digest: Digest, text: Option<&str>) -> Result<Arc<Known>, String> {
    Replay::policy(digest, text).map(|policy| Arc::new(policy.into())).map_err(|e| e.to_string())
}

/// The policy of a what-if, compiled for each workspace that it is tried in.
pub(super) struct Candidate {
    choice: PolicyChoice,
    here: Arc<Known>,
    /// `None` if it is to stay here.
    elsewhere: Option<Vec<Arc<Known>>>,
}

impl Candidate {
    pub(super) fn new(choice: PolicyChoice, here: Places) -> Result<Self, Error> {
        let here = Arc::new(Known::from(choice.load(&here)?.policy));
        Ok(Self { choice, elsewhere: Some(vec![Arc::clone(&here)]), here })
    }

    pub(super) fn stay_here(&mut self) {
        self.elsewhere = None;
    }

    /// The candidate in the places of the `recorded` policy.
    pub(super) fn beside(&mut self, recorded: Option<&Known>) -> Result<Arc<Known>, Error> {
        let places = recorded.and_then(|known| known.places.as_ref());
        let (Some(places), Some(compiled)) = (places, &mut self.elsewhere) else {
            return Ok(self.here.clone());
        };
        if let Some(known) = compiled.iter().find(|known| known.places.as_ref() == Some(places)) {
            return Ok(known.clone());
        }
        let known = Arc::new(Known::from(self.choice.load(places)?.policy));
        compiled.truncate(MOST);
        compiled.insert(0, known.clone());
        Ok(known)
    }
}
