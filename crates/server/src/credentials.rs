use std::collections::BTreeMap;

use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;
use writgate_runtime::core::{Digest, RunId};
use writgate_runtime::{Kernel, Principal};

use crate::Error;
use crate::failure::Failure;

/// Who may talk to a sidecar: a person, the trusted code around the model, and one run.
///
/// Only digests are kept, and tokens are found by digest, so timing reveals nothing of one.
#[derive(Clone)]
pub struct Credentials {
    known: BTreeMap<Digest, Caller>,
    open: bool,
}

/// Whom a request's credential belongs to.
#[derive(Clone)]
pub(crate) enum Caller {
    Operator,
    /// The shared token, whose holder names the principal, or a key that names it.
    Host(Option<Principal>),
    Run(RunId),
    /// No credential, where [`Credentials::dangerous_no_auth`] lets that in.
    Anyone,
}

impl Credentials {
    /// The host's shared token and the operator's.
    pub fn new(host: &str, operator: &str) -> Result<Self, Error> {
        let none = Self { known: BTreeMap::new(), open: false };
        none.with("the host's token", host, Caller::Host(None))?.with(
            "the operator's token",
            operator,
            Caller::Operator,
        )
    }

    /// Adds a host's key that stands for `principal` alone. It is the only source of roles.
    pub fn with_principal(self, key: &str, principal: Principal) -> Result<Self, Error> {
        self.with(&format!("the key of {}", principal.id()), key, Caller::Host(Some(principal)))
    }

    /// Opens Ari Kernel's routes to any program on this machine, as any principal that has no key.
    #[must_use]
    pub fn dangerous_no_auth(self) -> Self {
        Self { open: true, ..self }
    }

    pub(crate) fn admits_anyone(&self) -> bool {
        self.open
    }

    /// Whether `principal` has a key of its own.
    pub(crate) fn has_key(&self, principal: &Principal) -> bool {
        self.known
            .values()
            .any(|one| matches!(one, Caller::Host(Some(p)) if p.id() == principal.id()))
    }

    /// `open_route` says whether the route is one that may be used with no credential.
    pub(crate) fn identify(
        &self,
        kernel: &Kernel,
        headers: &HeaderMap,
        open_route: bool,
    ) -> Result<Caller, Failure> {
        let token = headers.get(header::AUTHORIZATION).and_then(|value| {
            let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
        });
        let Some(token) = token else {
            let missing = "send a credential as `Authorization: Bearer <token>`";
            let refusal = Failure::new(StatusCode::UNAUTHORIZED, "unauthenticated", missing);
            return if self.open && open_route { Ok(Caller::Anyone) } else { Err(refusal) };
        };
        let known = self.known.get(&digest(token)).cloned();
        known.or_else(|| run_of(kernel, token).map(Caller::Run)).ok_or_else(|| {
            Failure::forbidden("that token is not the host's, the operator's or a run's")
        })
    }

    fn with(mut self, name: &str, token: &str, caller: Caller) -> Result<Self, Error> {
        let printable = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
        if token.is_empty() || token.trim() != token || !token.bytes().all(printable) {
            return Err(Error::Credential(format!(
                "{name} must be printable ASCII, not empty and with no space at either end"
            )));
        }
        if self.known.insert(digest(token), caller).is_some() {
            return Err(Error::Credential(format!(
                "{name} is also another credential; each needs its own"
            )));
        }
        Ok(self)
    }
}

fn digest(token: &str) -> Digest {
    Digest::of("bearer token", &[token.as_bytes()])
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
