//! URLs, with or without a scheme.

use url::Url;

use super::{is_letter, lower};
use crate::lexicon::DOMAINS;

/// A web address, less what people leave out: the scheme, `www.`, a final slash, a fragment.
pub(crate) struct Link {
    site: String,
    rest: String,
}

impl Link {
    /// Reads `text` as the HTTP driver would.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        // Parsers disagree on these, so the host that is checked might not be the one reached.
        if text.contains(|c: char| c == '\\' || c.is_control()) {
            return None;
        }
        let url = Url::parse(&absolute(text)).ok()?;
        if !matches!(url.scheme(), "http" | "https") {
            return None;
        }
        if !url.username().is_empty() || url.password().is_some() {
            return None;
        }
        let host = url.host_str()?.trim_end_matches('.');
        let host = host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host);
        let site = url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"));
        let path = url.path().trim_end_matches('/');
        let rest = url.query().map_or_else(|| path.into(), |query| format!("{path}?{query}"));
        Some(Self { site, rest })
    }

    pub(super) fn key(self) -> String {
        self.site + &self.rest
    }
}

/// `text` with `https://` in front, unless it has a scheme.
pub(crate) fn absolute(text: &str) -> String {
    let text = text.trim();
    let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
        is_scheme(scheme) && !rest.starts_with(|c: char| c.is_ascii_digit())
    });
    if has_scheme { text.into() } else { format!("https://{}", text.trim_start_matches("//")) }
}

fn is_scheme(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-'))
}

/// Whether a reader would take the whole of `text` for a link.
pub(super) fn is_link(text: &str) -> bool {
    if text.contains(char::is_whitespace) {
        return false;
    }
    if text.split_once("://").is_some_and(|(scheme, rest)| is_scheme(scheme) && !rest.is_empty()) {
        return true;
    }
    let (authority, path) = text.split_once(['/', '?', '#']).unwrap_or((text, ""));
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| is_letter(c) || c == '-');
    let Some((_, last)) = host.rsplit_once('.') else {
        return host == "localhost" && port.parse::<u16>().is_ok();
    };
    if !host.split('.').all(is_label) || !port.is_empty() && port.parse::<u16>().is_err() {
        return false;
    }
    if host.parse::<std::net::Ipv4Addr>().is_ok() {
        return true;
    }
    let last = lower(last);
    let unlisted = || {
        let lettered = last.len() > 1 && last.chars().all(char::is_alphabetic);
        !path.is_empty() && lettered && !DOMAINS.has("file ending", &last)
    };
    lower(host).starts_with("www.") || DOMAINS.has("top level", &last) || unlisted()
}
