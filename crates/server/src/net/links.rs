//! Keeps slow and idle clients from starving others.
//!
//! A connection either works or waits for its client. Only one that waits is ever closed, so no
//! call loses its reply: when it has waited too long, or when a newcomer needs its place.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::lock;

// All of these are milliseconds.
/// For the handshake and the head of the first request.
const FIRST_HEAD: u64 = 30_000;
/// Between requests. It outlasts the longest wait for an approval, and most proxies' own limit.
const IDLE: u64 = 360_000;
/// Time enough to send a request or take a reply, in which nobody loses their place.
const SAFE: u64 = 500;
/// What is left of anyone's time at shutdown.
const LAST_CHANCE: u64 = 2_000;

const WORKING: u64 = u64::MAX;
const EVICTED: u64 = u64::MAX - 1;

/// One connection.
pub(crate) struct Link {
    /// `None` on a Unix socket.
    pub(crate) peer: Option<IpAddr>,
    /// It is plain HTTP on loopback, which a web page can reach by DNS rebinding.
    pub(crate) rebindable: bool,
    epoch: Instant,
    /// When it began to wait, or one of the two marks.
    since: AtomicU64,
    heard: AtomicBool,
    known: AtomicBool,
    call_off: Notify,
}

impl Link {
    /// The request is authenticated and whole. False if the connection is closing, and then the
    /// request must not be carried out.
    #[must_use]
    pub(crate) fn working(&self) -> bool {
        self.known.store(true, Relaxed);
        self.set(WORKING)
    }

    /// From now on, closing the connection loses nothing.
    pub(crate) fn waiting(&self) {
        self.set(millis(self.epoch));
    }

    pub(super) fn heard(&self) {
        self.heard.store(true, Relaxed);
        self.waiting();
    }

    pub(super) async fn called_off(&self) {
        self.call_off.notified().await;
    }

    pub(super) fn is_evicted(&self) -> bool {
        self.since.load(SeqCst) == EVICTED
    }

    fn set(&self, state: u64) -> bool {
        self.since.fetch_update(SeqCst, SeqCst, |old| (old != EVICTED).then_some(state)).is_ok()
    }

    /// When it began to wait, if that was at least `patience` before `now`.
    fn waited(&self, now: u64, patience: u64) -> Option<u64> {
        let since = self.since.load(SeqCst);
        (now.checked_sub(since)? >= patience).then_some(since)
    }

    /// Closes it, unless it has moved on from `since`.
    fn evict(&self, since: u64) -> bool {
        let evicted = self.since.compare_exchange(since, EVICTED, SeqCst, SeqCst).is_ok();
        if evicted {
            self.call_off.notify_one();
        }
        evicted
    }
}

pub(super) struct Links {
    open: Mutex<BTreeMap<u64, Arc<Link>>>,
    next: AtomicU64,
    capacity: usize,
    epoch: Instant,
}

/// A place among the connections, given up on drop.
pub(super) struct Seat {
    links: Arc<Links>,
    number: u64,
    link: Arc<Link>,
}

impl Seat {
    pub(super) fn link(&self) -> &Arc<Link> {
        &self.link
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        lock(&self.links.open).remove(&self.number);
    }
}

impl Links {
    pub(super) fn new(capacity: usize) -> Self {
        Self { open: Mutex::default(), next: AtomicU64::new(0), capacity, epoch: Instant::now() }
    }

    pub(super) fn is_full(&self) -> bool {
        lock(&self.open).len() >= self.capacity
    }

    pub(super) fn seat(self: &Arc<Self>, peer: Option<IpAddr>, rebindable: bool) -> Seat {
        let link = Arc::new(Link {
            peer,
            rebindable,
            epoch: self.epoch,
            since: millis(self.epoch).into(),
            heard: false.into(),
            known: false.into(),
            call_off: Notify::new(),
        });
        let number = self.next.fetch_add(1, Relaxed);
        lock(&self.open).insert(number, link.clone());
        Seat { links: self.clone(), number, link }
    }

    /// Closes the connection that has waited longest, and first those that never showed a
    /// credential. False if none can be spared.
    pub(super) fn evict(&self) -> bool {
        let (now, mut open) = (millis(self.epoch), lock(&self.open));
        let spare = open.iter().filter_map(|(number, link)| {
            Some((link.known.load(Relaxed), link.waited(now, SAFE)?, *number))
        });
        spare.min().is_some_and(|(_, since, number)| {
            open.get(&number).is_some_and(|link| link.evict(since))
                && open.remove(&number).is_some()
        })
    }

    pub(super) fn close_overdue(&self) {
        self.close(|link| if link.heard.load(Relaxed) { IDLE } else { FIRST_HEAD });
    }

    /// Asks every connection to close after its present request. False once all have.
    pub(super) fn drain(&self) -> bool {
        self.close(|_| LAST_CHANCE);
        let open = lock(&self.open);
        open.values().for_each(|link| link.call_off.notify_one());
        !open.is_empty()
    }

    fn close(&self, patience: impl Fn(&Link) -> u64) {
        let now = millis(self.epoch);
        lock(&self.open).retain(|_, link| {
            !link.waited(now, patience(link)).is_some_and(|since| link.evict(since))
        });
    }
}

fn millis(epoch: Instant) -> u64 {
    epoch.elapsed().as_millis().try_into().unwrap_or_default()
}

/// How many of `wanted` connections leave half of the descriptors to the ledger and the drivers.
#[cfg(unix)]
pub(super) fn affordable(wanted: usize) -> usize {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    let needed = (wanted as u64).saturating_mul(2).min(limit.maximum.unwrap_or(u64::MAX));
    if limit.current.is_some_and(|current| current < needed) {
        limit.current = Some(needed);
        // Whether it worked is read back below.
        setrlimit(Resource::Nofile, limit).ok();
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    wanted.min(usize::try_from(files / 2).unwrap_or(usize::MAX))
}

#[cfg(not(unix))]
pub(super) fn affordable(wanted: usize) -> usize {
    wanted
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Links whose clock already shows `IDLE`, and a seat that has waited since `since`.
    fn seats<const N: usize>(since: [u64; N]) -> (Arc<Links>, [Seat; N]) {
        let epoch = Instant::now() - Duration::from_millis(IDLE);
        let links = Arc::new(Links { epoch, ..Links::new(N) });
        let seats = since.map(|since| {
            let seat = links.seat(None, false);
            seat.link.set(since);
            seat
        });
        (links, seats)
    }

    #[test]
    fn strangers_go_first_and_a_working_connection_never() {
        let (links, [busy, idle, stranger]) = seats([0, 1, 2]);
        assert!(busy.link.working());
        idle.link.known.store(true, Relaxed);
        assert!(links.evict() && stranger.link.is_evicted() && !idle.link.is_evicted());
        assert!(links.evict() && !idle.link.working());
        assert!(!links.evict() && !busy.link.is_evicted());
    }

    #[test]
    fn a_silent_connection_has_less_time_than_one_between_requests() {
        let (links, [silent, kept, forgotten]) = seats([IDLE - FIRST_HEAD, IDLE - FIRST_HEAD, 0]);
        kept.link.heard.store(true, Relaxed);
        forgotten.link.heard.store(true, Relaxed);
        links.close_overdue();
        assert_eq!([silent, kept, forgotten].map(|s| s.link.is_evicted()), [true, false, true]);
    }
}
