//! Limits on requests, for each principal. They guard this process and decide nothing: a policy's
//! own rate limits are run state, and hold across replicas.

use std::collections::HashMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use writgate_runtime::core::{Code, Invalid, PrincipalId};

use crate::failure::Failure;
use crate::lock;

/// So many requests in a period, all of which may come at once: `50/s`, `600/m` or `9000/h`.
/// A bare number is for a second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    count: NonZeroU32,
    period: Duration,
}

impl FromStr for Rate {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unfit = || Invalid::new("a rate is 1 or more in a period, as in 50/s, 600/m or 9000/h");
        let (count, unit) = text.split_once('/').unwrap_or((text, "s"));
        let seconds = match unit.trim().to_ascii_lowercase().as_str() {
            "s" | "sec" | "second" => 1,
            "m" | "min" | "minute" => 60,
            "h" | "hour" => 3600,
            _ => return Err(unfit()),
        };
        let count = count.trim().parse().map_err(|_| unfit())?;
        Ok(Self { count, period: Duration::from_secs(seconds) })
    }
}

/// Whom a request counts against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Account {
    Principal(PrincipalId),
    /// A client with no valid credential. A Unix socket's has no address.
    Stranger(Option<IpAddr>),
}

pub(crate) struct Throttle {
    rate: Option<Rate>,
    concurrent: usize,
    accounts: Mutex<Accounts>,
}

#[derive(Default)]
struct Accounts {
    usage: HashMap<Account, Usage>,
    /// At this size, those with nothing to remember are dropped.
    sweep_at: usize,
}

struct Usage {
    in_flight: usize,
    /// When the requests so far will have been paid for, at the rate.
    paid_at: Instant,
}

impl Throttle {
    pub(crate) fn new(rate: Option<Rate>, concurrent: usize) -> Self {
        Self { rate, concurrent, accounts: Mutex::default() }
    }

    /// Counts a request. If it may go on, [`leave`](Self::leave) must follow.
    pub(crate) fn enter(&self, account: &Account, now: Instant) -> Result<(), Failure> {
        let Accounts { usage, sweep_at } = &mut *lock(&self.accounts);
        if usage.len() >= *sweep_at {
            usage.retain(|_, one| one.in_flight > 0 || one.paid_at > now);
            *sweep_at = (2 * usage.len()).max(1024);
        }
        let usage = usage.entry(account.clone()).or_insert(Usage { in_flight: 0, paid_at: now });
        let refuse = |code, message| Failure::new(StatusCode::TOO_MANY_REQUESTS, code, message);
        if usage.in_flight >= self.concurrent {
            let message = format!(
                "this principal has {} requests in flight, which is the limit (--max-concurrent); \
                 nothing ran",
                self.concurrent
            );
            return Err(refuse("too_many_requests", message).retry_after(1));
        }
        if let Some(Rate { count, period }) = self.rate {
            let paid_at = usage.paid_at.max(now) + period / count.get();
            let early = (paid_at - now).saturating_sub(period);
            if !early.is_zero() {
                let message = format!(
                    "more than {count} requests in {period:?} is over the limit (--rate-limit); \
                     nothing ran"
                );
                return Err(
                    refuse(Code::RateLimited.as_str(), message).retry_after(early.as_secs() + 1)
                );
            }
            usage.paid_at = paid_at;
        }
        usage.in_flight += 1;
        Ok(())
    }

    pub(crate) fn leave(&self, account: &Account) {
        if let Some(usage) = lock(&self.accounts).usage.get_mut(account) {
            usage.in_flight = usage.in_flight.saturating_sub(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn account(number: usize) -> Account {
        Account::Principal(format!("p{number}").parse().unwrap())
    }

    #[test]
    fn a_rate_allows_its_burst_and_then_its_pace() {
        let (throttle, start) = (Throttle::new(Some("3/m".parse().unwrap()), 100), Instant::now());
        let at =
            |seconds| throttle.enter(&account(0), start + Duration::from_secs(seconds)).is_ok();
        assert_eq!([0, 0, 0, 0, 19, 20, 20].map(at), [true, true, true, false, false, true, false]);
    }

    #[test]
    fn only_accounts_with_something_to_remember_are_kept() {
        let (throttle, now) = (Throttle::new(None, 1), Instant::now());
        assert!(throttle.enter(&account(0), now).is_ok());
        for number in 1..5000 {
            assert!(throttle.enter(&account(number), now).is_ok());
            throttle.leave(&account(number));
        }
        assert!(lock(&throttle.accounts).usage.len() <= 1024);
        assert!(throttle.enter(&account(0), now).is_err());
    }
}
