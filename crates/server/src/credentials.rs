use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::http::{HeaderMap, header};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use writgate_runtime::core::{PrincipalId, RunId};
use writgate_runtime::{Kernel, Principal};

use crate::Error;
use crate::failure::Failure;

/// The SHA-256 of a token.
pub(crate) type Fingerprint = [u8; 32];

/// Who may talk to a sidecar: a person, the trusted code around the model, and one run.
///
/// Only digests are kept, and tokens are found by digest, so timing reveals nothing of one.
#[derive(Clone)]
pub struct Credentials {
    known: HashMap<Fingerprint, Holder>,
    /// The principals that have a key of their own.
    keyed: HashSet<PrincipalId>,
    open: bool,
}

#[derive(Clone)]
pub(crate) enum Holder {
    /// The shared token has no name.
    Operator(Option<Arc<str>>),
    Host(Option<Arc<Member>>),
}

/// Whom a request's credential belongs to.
#[derive(Clone)]
pub(crate) enum Caller {
    Operator,
    /// The shared token, whose holder names the principal, or a key that names it.
    Host(Option<Arc<Member>>),
    Run(RunId),
    /// No credential, where [`Credentials::dangerous_no_auth`] lets that in.
    Anyone,
    /// No valid credential, on a route that needs none.
    Stranger,
}

/// A principal with a key. There may be very many, and a [`Principal`] takes ten times the room.
pub(crate) struct Member {
    id: PrincipalId,
    json: Box<str>,
}

impl Member {
    pub(crate) fn id(&self) -> &PrincipalId {
        &self.id
    }

    pub(crate) fn principal(&self) -> Result<Principal, Failure> {
        serde_json::from_str(&self.json).map_err(|_| Failure::forbidden("that key is damaged"))
    }
}

impl Holder {
    pub(crate) fn of(principal: &Principal) -> Self {
        let json = serde_json::to_string(principal).unwrap_or_default().as_str().into();
        Self::Host(Some(Arc::new(Member { id: principal.id().clone(), json })))
    }

    fn name(&self) -> String {
        match self {
            Self::Operator(None) => "the operator's token".into(),
            Self::Operator(Some(name)) => format!("the key of the operator {name}"),
            Self::Host(None) => "the host's token".into(),
            Self::Host(Some(member)) => format!("the key of {}", member.id),
        }
    }
}

impl Credentials {
    /// The host's shared token and the operator's.
    pub fn new(host: &str, operator: &str) -> Result<Self, Error> {
        let none = Self { known: HashMap::new(), keyed: HashSet::new(), open: false };
        none.with(host, Holder::Host(None))?.with(operator, Holder::Operator(None))
    }

    /// Adds a host's key that stands for `principal` alone. It is the only source of roles.
    pub fn with_principal(self, key: &str, principal: Principal) -> Result<Self, Error> {
        self.with(key, Holder::of(&principal))
    }

    /// Adds the key of an operator, whose answers and orders are recorded under `name`.
    pub fn with_operator(self, key: &str, name: &str) -> Result<Self, Error> {
        self.with(key, Holder::Operator(Some(name.into())))
    }

    /// Opens Ari Kernel's routes to any program on this machine, as any principal that has no key.
    #[must_use]
    pub fn dangerous_no_auth(self) -> Self {
        Self { open: true, ..self }
    }

    /// Whether any operator has a key of their own.
    #[doc(hidden)]
    pub fn names_operators(&self) -> bool {
        self.known.values().any(|holder| matches!(holder, Holder::Operator(Some(_))))
    }

    pub(crate) fn admits_anyone(&self) -> bool {
        self.open
    }

    pub(crate) fn has_key(&self, principal: &PrincipalId) -> bool {
        self.keyed.contains(principal)
    }

    pub(crate) fn knows(&self, token: &Fingerprint) -> bool {
        self.known.contains_key(token)
    }

    /// The caller, and the name of an operator who has one. `open_route` says whether the route is
    /// one that [`dangerous_no_auth`](Self::dangerous_no_auth) opens.
    pub(crate) fn identify(
        &self,
        kernel: &Kernel,
        headers: &HeaderMap,
        open_route: bool,
    ) -> Result<(Caller, Option<Arc<str>>), Failure> {
        let token = headers.get(header::AUTHORIZATION).and_then(|value| {
            let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
        });
        let Some(token) = token else {
            let anyone = (self.open && open_route).then_some((Caller::Anyone, None));
            return anyone.ok_or_else(Failure::unauthenticated);
        };
        if let Some(run) = run_of(kernel, token) {
            return Ok((Caller::Run(run), None));
        }
        match self.known.get(&fingerprint(token)).cloned() {
            Some(Holder::Operator(name)) => Ok((Caller::Operator, name)),
            Some(Holder::Host(member)) => Ok((Caller::Host(member), None)),
            None => Err(Failure::forbidden(
                "that token is not the host's, the operator's or a run's; at start-up the \
                     server says where its tokens are",
            )),
        }
    }

    pub(crate) fn with(self, token: &str, holder: Holder) -> Result<Self, Error> {
        let printable = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
        if token.is_empty() || token.trim() != token || !token.bytes().all(printable) {
            return Err(Error::Credential(format!(
                "{} must be printable ASCII, not empty and with no space at either end",
                holder.name()
            )));
        }
        self.with_fingerprint(fingerprint(token), holder)
    }

    pub(crate) fn with_fingerprint(
        mut self,
        key: Fingerprint,
        holder: Holder,
    ) -> Result<Self, Error> {
        if let Some(other) = self.known.get(&key) {
            return Err(Error::Credential(format!(
                "{} is also another credential, {}; each needs its own",
                holder.name(),
                other.name()
            )));
        }
        if let Holder::Host(Some(member)) = &holder {
            self.keyed.insert(member.id.clone());
        }
        self.known.insert(key, holder);
        Ok(self)
    }
}

/// Whether `given` has every role and attribute that `held` has.
pub(crate) fn confers(given: &Principal, held: &Principal) -> bool {
    if held == given {
        return true;
    }
    let stored = json!(held);
    let attributes = stored.get("attributes").and_then(Value::as_object);
    let same = |(name, value): (&String, &Value)| given.attribute(name) == value.as_str();
    held.roles().all(|role| given.has_role(role)) && attributes.into_iter().flatten().all(same)
}

pub(crate) fn fingerprint(token: &str) -> Fingerprint {
    Sha256::digest(token).into()
}

/// The credential for `run`. It is derived, not stored, so it holds across restarts.
pub(crate) fn run_token(kernel: &Kernel, run: RunId) -> String {
    let name = run.to_string();
    format!("wgr_{}{}", name.trim_start_matches("run_"), kernel.mac("run token", name.as_bytes()))
}

fn run_of(kernel: &Kernel, token: &str) -> Option<RunId> {
    let run = format!("run_{}", token.strip_prefix("wgr_")?.get(..16)?).parse().ok()?;
    bool::from(run_token(kernel, run).as_bytes().ct_eq(token.as_bytes())).then_some(run)
}
