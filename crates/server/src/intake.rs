//! What every request goes through before its handler.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::body::Body;
use axum::extract::RawPathParams;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use writgate_runtime::core::{Code, Invalid, PrincipalId, RunId};
use writgate_runtime::{Principal, Run};

use crate::app::App;
use crate::body::{MAX_BODY, Read, SMALL_BODY};
use crate::credentials::{Caller, confers};
use crate::failure::{Failure, Shape};
use crate::fields::{self, Fields, missing};
use crate::net::Link;
use crate::origin;
use crate::route::Route;
use crate::throttle::Account;

/// A request from a caller who may use its route, with its body read.
pub(crate) struct Intake {
    pub(crate) app: App,
    pub(crate) caller: Caller,
    pub(crate) query: Option<String>,
    pub(crate) headers: HeaderMap,
    pub(crate) link: Arc<Link>,
    /// `None` on a Unix socket.
    pub(crate) client: Option<IpAddr>,
    operator: Option<Arc<str>>,
    params: Option<RawPathParams>,
    body: Read,
    /// Whom it counts against, once that is known.
    account: OnceLock<Account>,
}

impl Drop for Intake {
    fn drop(&mut self) {
        self.account.get().into_iter().for_each(|account| self.app.station.throttle.leave(account));
    }
}

/// Who may use a route.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Acting in the run: its token or a host.
    Agent,
    /// Speaking for the user or the tools.
    Host,
    HostOrOperator,
    Operator,
    /// Looking at the run.
    Anyone,
    /// No credential at all.
    Nothing,
}

impl Intake {
    pub(crate) async fn read(
        app: App,
        route: &Route,
        link: Arc<Link>,
        client: Option<IpAddr>,
        (parts, params, body): (Parts, Option<RawPathParams>, Body),
    ) -> Result<Self, Failure> {
        let (Parts { headers, uri, .. }, station) = (parts, &app.station);
        let is_open = route.needs == Needs::Nothing;
        let known = origin::check(&headers, &link, &station.options.proxies, route.linkable)
            .and_then(|()| {
                let known =
                    app.credentials.identify(&app.kernel, &headers, route.shape != Shape::V1);
                if is_open { Ok(known.unwrap_or((Caller::Stranger, None))) } else { known }
            });
        let (refusal, (caller, operator), limit) = match known {
            Ok(known) => (None, known, if is_open { SMALL_BODY } else { MAX_BODY }),
            Err(refusal) => (Some(refusal), (Caller::Stranger, None), 0),
        };
        let body = station.buffers.read(&caller, &headers, body, limit).await;
        let (query, account) = (uri.query().map(String::from), OnceLock::new());
        let intake =
            Self { app, caller, query, headers, link, client, operator, params, body, account };
        if let Some(refusal) = refusal {
            intake.charge(Account::Stranger(client))?;
            return Err(refusal);
        }
        if is_open {
            return Ok(intake);
        }
        intake.require(route.needs)?;
        if route.method == Method::POST && route.commits {
            intake.settle_in().await?;
        } else if !intake.link.working() {
            return Err(Failure::stopping());
        }
        // The shared token is charged once it has named a principal or a run.
        match &intake.caller {
            Caller::Host(Some(own)) => intake.charge(Account::Principal(own.id().clone()))?,
            Caller::Run(own) => intake.charge(Account::Principal(intake.app.owner(*own).await?))?,
            _ => {}
        }
        Ok(intake)
    }

    /// Readies an authenticated request to commit: its connection stays, and the ledger is there.
    pub(crate) async fn settle_in(&self) -> Result<(), Failure> {
        if !self.link.working() {
            return Err(Failure::stopping());
        }
        self.app.station.readiness.admit().await
    }

    /// Counts the request against the limits of `account`, unless it has been counted.
    fn charge(&self, account: Account) -> Result<(), Failure> {
        if self.account.get().is_none() {
            self.app.station.throttle.enter(&account, Instant::now())?;
            self.account.get_or_init(|| account);
        }
        Ok(())
    }

    /// The name under which the caller's orders and answers are recorded.
    pub(crate) fn who(&self) -> &str {
        let shared = if matches!(self.caller, Caller::Operator) { "operator" } else { "host" };
        self.operator.as_deref().unwrap_or(shared)
    }

    /// The body as it was sent.
    pub(crate) fn bytes(&self) -> Result<&[u8], Failure> {
        let code = Code::MalformedRequest.as_str();
        self.body.as_deref().map_err(|(status, why)| Failure::new(*status, code, why))
    }

    /// A parameter of the query, decoded.
    pub(crate) fn asked(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_deref()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// A parameter of the query that is an id or one of a few words.
    pub(crate) fn word<T: FromStr<Err = Invalid>>(&self, name: &str) -> Result<Option<T>, Failure> {
        let parsed = self.asked(name).map(|text| text.parse()).transpose();
        parsed.map_err(|why| Failure::malformed(format!("`{name}`: {why}")))
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<usize>, Failure> {
        let parsed = self.asked(name).map(|text| text.parse()).transpose();
        parsed.map_err(|_| Failure::malformed(format!("`{name}` is a whole number, 0 or more")))
    }

    /// A part of the path.
    pub(crate) fn segment(&self, name: &str) -> &str {
        self.params.iter().flatten().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// An id in the path.
    pub(crate) fn param<T: FromStr<Err = Invalid>>(&self, name: &str) -> Result<T, Failure> {
        let parsed = self.segment(name).parse();
        parsed.map_err(|why| Failure::not_found(format!("no such {name}: {why}")))
    }

    /// The run in the path, if the caller may use it in this way.
    pub(crate) async fn run(&self, needs: Needs) -> Result<Run, Failure> {
        self.require(needs)?;
        self.reach(self.param("run")?).await
    }

    pub(crate) fn require(&self, needs: Needs) -> Result<(), Failure> {
        let (allowed, who) = match (needs, &self.caller) {
            (Needs::Nothing, _) => return Ok(()),
            (_, Caller::Stranger) => return Err(Failure::unauthenticated()),
            (Needs::Anyone, _) => return Ok(()),
            (Needs::Agent, caller) => {
                (matches!(caller, Caller::Host(_) | Caller::Run(_)), "a run's token or the host's")
            }
            (Needs::Host, caller) => {
                (matches!(caller, Caller::Host(_) | Caller::Anyone), "the host's token")
            }
            (Needs::Operator, caller) => {
                (matches!(caller, Caller::Operator), "the operator's token")
            }
            (Needs::HostOrOperator, caller) => (
                matches!(caller, Caller::Host(_) | Caller::Anyone | Caller::Operator),
                "the host's token or the operator's",
            ),
        };
        if allowed { Ok(()) } else { Err(Failure::forbidden(format!("this route needs {who}"))) }
    }

    /// The run `id`, unless the caller's credential is for another run or principal.
    pub(crate) async fn reach(&self, id: RunId) -> Result<Run, Failure> {
        if id == RunId::KERNEL {
            return Err(Failure::not_found("`kernel` is no run"));
        }
        let allowed = match &self.caller {
            Caller::Operator => true,
            Caller::Host(None) => {
                // A run that a key opened carries its roles, also once that key is withdrawn.
                let held = self.app.opened_for(id).await?;
                !self.app.credentials.has_key(held.id())
                    && confers(&Principal::from(held.id().clone()), &held)
                    && self.charge(Account::Principal(held.id().clone())).map(|()| true)?
            }
            // A standing run's id follows from its principal, so whether it exists is kept back.
            Caller::Host(Some(own)) => match self.app.owner(id).await {
                Err(failure) if failure.is_the_ledgers() => return Err(failure),
                owner => owner.is_ok_and(|owner| owner == *own.id()),
            },
            Caller::Run(own) => *own == id,
            Caller::Anyone | Caller::Stranger => false,
        };
        if !allowed {
            return Err(Failure::forbidden(
                "that credential is for another run or principal; send this run's",
            ));
        }
        let run = self.app.kernel.run(id);
        if let (Caller::Host(Some(own)), true) = (&self.caller, run.is_standing()) {
            let principal = own.principal()?;
            self.check_standing(id, &principal).await?;
        }
        Ok(run)
    }

    /// Refuses a standing run that was opened with more than `principal` now has. It never ends by
    /// itself, and replacing it here would drop its labels and its quarantine.
    pub(crate) async fn check_standing(
        &self,
        run: RunId,
        principal: &Principal,
    ) -> Result<(), Failure> {
        if confers(principal, &*self.app.opened_for(run).await?) {
            return Ok(());
        }
        Err(Failure::forbidden(format!(
            "this principal's standing run has a role or an attribute that this credential does \
             not give; an operator can replace it with `writgate runs end {run}`"
        )))
    }

    /// Whom a host speaks for, given the `principalId` that its request names.
    pub(crate) async fn principal(&self, named: Option<PrincipalId>) -> Result<Principal, Failure> {
        match (&self.caller, named) {
            (Caller::Host(Some(own)), Some(named)) if named != *own.id() => {
                Err(Failure::forbidden(format!("that key is for the principal {}", own.id())))
            }
            (Caller::Host(Some(own)), _) => own.principal(),
            // Its standing run carries its roles, which only its key confers.
            (_, Some(named)) if self.app.credentials.has_key(&named) => {
                Err(Failure::forbidden("that principal has a key of its own; use it"))
            }
            (_, Some(named)) => {
                self.charge(Account::Principal(named.clone())).map(|()| named.into())
            }
            (_, None) => {
                let why = missing("principalId").to_string();
                Err(fields::recorded(&self.app.kernel, None, StatusCode::BAD_REQUEST, &why).await)
            }
        }
    }

    /// Reads the body with `read`. What cannot be understood is recorded, in `run` if there is one.
    pub(crate) async fn parse<T>(
        &self,
        run: Option<&Run>,
        read: impl FnOnce(Fields) -> Result<T, Invalid>,
    ) -> Result<T, Failure> {
        fields::parse(&self.app.kernel, run.map(Run::id), &self.body, read).await
    }
}
