use std::error::Error as _;
use std::time::Duration;

use reqwest::{Client, StatusCode};
use tokio::time::{Instant, sleep_until};
use url::Url;
use writgate_forensics::PublicKey;
use writgate_runtime::core::Places;
use writgate_runtime::{Home, Kernel, PolicyChoice};

use super::bundle::{Bundle, MAX_BUNDLE, Rules};
use super::orders;
use super::routes::LONG_POLL;
use crate::Error;

/// How long the control plane may take to answer, beyond the wait that was asked for.
const PATIENCE: Duration = Duration::from_secs(5);
/// The least time between two requests, and between two after a failure.
const PACE: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);

/// Keeps one kernel on the policy and the orders of a control plane.
pub struct Follower {
    leader: Leader,
    home: Home,
    places: Places,
    /// The latest bundle. Its orders hold even if its policy does not load here.
    latest: Bundle,
    is_obeyed: bool,
    /// Why that policy does not load.
    misfit: Option<String>,
    rules: Rules,
    is_announced: bool,
    trouble: Option<String>,
    next: Instant,
}

/// How to reach a control plane, and know it.
pub struct Leader {
    url: Url,
    token: String,
    keys: Vec<PublicKey>,
    client: Client,
}

/// A bundle whose signature holds.
struct Verified {
    bundle: Bundle,
    signer: PublicKey,
    bytes: Vec<u8>,
}

impl Follower {
    /// Asks `leader` for its bundle. If that fails, it starts from the one that `home` kept.
    pub async fn start(leader: Leader, home: Home, places: Places) -> Result<Self, Error> {
        let read = |key| home.kept(&cache_name(key)).ok()?;
        let files: Vec<_> = leader.keys.iter().filter_map(read).collect();
        if files.iter().any(|signed| Bundle::is_newer(signed)) {
            let why = "a newer Writgate kept the control plane's bundle here; upgrade this one";
            return Err(Error::Setting(why.into()));
        }
        let kept = files.iter().filter_map(|signed| Bundle::open(signed, &leader.keys).ok());
        let kept = kept.map(|(bundle, _)| bundle).max_by_key(|bundle| bundle.serial);
        let fetched = leader.fetch(None).await;
        let latest = match (kept, &fetched) {
            (Some(kept), _) => kept,
            (None, Ok(Some(fresh))) => {
                fresh.bundle.policy.choice().load(&places)?;
                home.keep(&cache_name(&fresh.signer), &fresh.bytes)?;
                fresh.bundle.clone()
            }
            (None, failed) => {
                let why = failed.as_ref().err().map_or("it sent nothing", String::as_str);
                let at = leader.name();
                let message =
                    format!("there is no policy yet from the control plane at {at}: {why}");
                return Err(Error::Setting(message));
            }
        };
        let (rules, next) = (latest.policy.clone(), Instant::now());
        let (is_obeyed, is_announced, misfit, trouble) = (false, true, None, None);
        let mut follower = Self {
            leader,
            home,
            places,
            latest,
            is_obeyed,
            misfit,
            rules,
            is_announced,
            trouble,
            next,
        };
        let outcome = fetched.and_then(|fresh| follower.take(fresh));
        (follower.trouble, follower.is_announced) = (outcome.err(), true);
        Ok(follower)
    }

    /// The policy to build the kernel with.
    pub fn policy(&self) -> PolicyChoice {
        self.rules.choice()
    }

    /// Why it may be behind the control plane.
    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    /// Halts `kernel`, or begins its next epoch, as the latest bundle says. Call it before serving.
    pub async fn obey(&mut self, kernel: &Kernel) -> Result<(), Error> {
        if !self.is_obeyed {
            orders::obey(kernel, &self.latest).await?;
            self.is_obeyed = true;
        }
        Ok(())
    }

    /// Follows the control plane, obeying as it goes, until [`policy`](Self::policy) is new, which it
    /// then gives, or [`trouble`](Self::trouble) is. It is cancel-safe.
    pub async fn changed(&mut self, kernel: &Kernel) -> Option<PolicyChoice> {
        let before = self.trouble.clone();
        loop {
            if let Err(error) = self.obey(kernel).await {
                tracing::error!(%error, "the control plane's orders could not be recorded");
            }
            if !std::mem::replace(&mut self.is_announced, true) {
                return Some(self.policy());
            }
            if self.trouble != before {
                return None;
            }
            sleep_until(self.next).await;
            // With orders still to record it does not wait for news.
            let fetched = self.leader.fetch(self.is_obeyed.then_some(self.latest.serial)).await;
            let trouble = fetched.and_then(|fresh| self.take(fresh)).err();
            let is_well = trouble.is_none() && self.is_obeyed;
            self.next = Instant::now() + if is_well { PACE } else { RETRY };
            match &trouble {
                _ if trouble == self.trouble => {}
                Some(why) => tracing::warn!(why, "the control plane's last policy stays in force"),
                None => tracing::info!("the control plane answers again"),
            }
            self.trouble = trouble;
        }
    }

    fn take(&mut self, fresh: Option<Verified>) -> Result<(), String> {
        let as_before = self.misfit.clone().map_or(Ok(()), Err);
        let Some(Verified { bundle, signer, bytes }) = fresh else { return as_before };
        if bundle.serial < self.latest.serial {
            return Err("its bundle is older than the one in force, and was refused".into());
        }
        if bundle.serial == self.latest.serial {
            return as_before;
        }
        (self.latest, self.is_obeyed, self.misfit) = (bundle, false, None);
        if self.latest.policy != self.rules {
            let loaded = self.latest.policy.choice().load(&self.places);
            self.misfit = loaded.err().map(|why| format!("its policy does not load here: {why}"));
            self.misfit.clone().map_or(Ok(()), Err)?;
            (self.rules, self.is_announced) = (self.latest.policy.clone(), false);
        }
        self.home.keep(&cache_name(&signer), &bytes).map_err(|why| why.to_string())
    }
}

fn cache_name(signer: &PublicKey) -> String {
    format!("bundle-{signer}.json")
}

impl Leader {
    /// The control plane at `url`, which takes `token` and signs with one of `keys`.
    pub fn new(url: &str, token: &str, keys: Vec<PublicKey>) -> Result<Self, Error> {
        let parsed = Url::parse(&format!("{}/v1/bundle", url.trim().trim_end_matches('/'))).ok();
        let url =
            parsed.filter(|url| ["http", "https"].contains(&url.scheme()) && url.query().is_none());
        let url = url.ok_or_else(|| {
            Error::Setting(
                "the control plane's URL must look like https://control.example:9090".into(),
            )
        })?;
        let client = crate::outbound::client(&url)?.no_proxy().connect_timeout(PATIENCE).build();
        let client = client.map_err(|why| Error::Setting(describe(why)))?;
        Ok(Self { url, token: token.trim().into(), keys, client })
    }

    /// Its scheme, host and port.
    pub fn name(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// The bundle, or `None` if it is still the one with the serial `after`.
    async fn fetch(&self, after: Option<u64>) -> Result<Option<Verified>, String> {
        let mut url = self.url.clone();
        url.set_query(after.map(|serial| format!("after={serial}")).as_deref());
        let wait = PATIENCE + after.map_or(Duration::ZERO, |_| LONG_POLL);
        let request = self.client.get(url).bearer_auth(&self.token).timeout(wait);
        let mut response = request.send().await.map_err(describe)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NO_CONTENT => return Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                return Err("it refused the token; check --control-plane-token".into());
            }
            other => return Err(format!("it answered {other}")),
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(describe)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BUNDLE {
                return Err(format!("it sent more than {} MiB", MAX_BUNDLE >> 20));
            }
        }
        let (bundle, signer) = Bundle::open(&bytes, &self.keys)?;
        Ok(Some(Verified { bundle, signer, bytes }))
    }
}

/// The innermost cause, which is the one that says what happened.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    cause.map_or_else(|| error.to_string(), |cause| format!("it cannot be reached ({cause})"))
}
