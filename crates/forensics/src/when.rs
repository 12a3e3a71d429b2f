//! Times as people type them.

use jiff::Span;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use writgate_runtime::core::Timestamp;

use crate::Error;

/// The system's time.
pub fn now() -> Timestamp {
    Timestamp::from_millis(jiff::Timestamp::now().as_millisecond())
}

/// Reads a date, a time (in UTC unless it says otherwise), or an [`age`].
pub fn instant(text: &str, now: Timestamp) -> Result<Timestamp, Error> {
    iso(text).map_or_else(|| age(text, now), Ok).map_err(|_| {
        Error::unusable("a time is like 2026-03-01, 2026-03-01T14:30:00Z, or an age like 2h or 30d")
    })
}

/// The instant that lies a span such as `90d`, `12h` or `1 year` before `now`.
pub fn age(text: &str, now: Timestamp) -> Result<Timestamp, Error> {
    let before = || {
        let span = text.trim().to_lowercase().parse::<Span>().ok()?.abs();
        let now =
            jiff::Timestamp::from_millisecond(now.millis()).ok()?.to_zoned_datetime(TimeZone::UTC);
        Some(Timestamp::from_millis(now.checked_sub(span).ok()?.timestamp().as_millisecond()))
    };
    before().ok_or_else(|| Error::unusable("an age is a number and a unit, like 90d, 12h or 6mo"))
}

pub(crate) fn iso(text: &str) -> Option<Timestamp> {
    let civil = || {
        text.trim().parse::<DateTime>()?.to_zoned_datetime(TimeZone::UTC).map(|at| at.timestamp())
    };
    let exact = text.trim().parse::<jiff::Timestamp>().or_else(|_| civil()).ok()?;
    Some(Timestamp::from_millis(exact.as_millisecond()))
}

/// Gives a time its ISO 8601 form in JSON.
pub(crate) fn as_iso<S: serde::Serializer>(at: &Timestamp, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(at)
}
