//! Secrets are added last, to the bytes on the wire, so that no call or record ever holds one.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_RANGE, HeaderMap, HeaderValue};
use reqwest::{Response, StatusCode};
use url::Url;
use writgate_core::{Fault, FaultKind, HostFact};

use super::mask::Mask;
use super::request::Request;
use super::{Binding, Placement, Secret, headers};

/// All but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A shorter end of a secret, after a `:` or `=`, is taken for chance and not for a token.
const MIN_PART: usize = 12;

/// These ask for an echo, for a charset that cannot be masked, or for another site or path than
/// the one that a secret is bound to.
const DIVERTING: &[&str] = &[
    "accept-charset",
    "forwarded",
    "max-forwards",
    "x-forwarded-host",
    "x-forwarded-prefix",
    "x-forwarded-server",
    "x-forwarded-uri",
    "x-host",
    "x-original-uri",
    "x-original-url",
    "x-rewrite-url",
];

/// The operator's secrets, the narrowest binding last.
#[derive(Clone, Default)]
pub(super) struct Credentials(Vec<(Binding, Secret)>);

impl Credentials {
    /// Binds `secret`, and teaches `mask` each form in which it is sent.
    pub(super) fn add(&mut self, binding: Binding, secret: Secret, mask: &mut Mask) {
        mask.add(secret.expose());
        let is_pair = matches!(binding.placement, Placement::Basic { user: None });
        secret
            .operative_part(if is_pair { 0 } else { MIN_PART })
            .inspect(|part| mask.add(part.expose()));
        match &binding.placement {
            Placement::Basic { user } => mask.add(secret.basic(user.as_deref()).expose()),
            Placement::Query(_) => mask.add(&escaped(secret.expose())),
            Placement::Bearer | Placement::Header { .. } => {}
        }
        self.0.push((binding, secret));
        self.0.sort_by_key(|(binding, _)| binding.narrowness());
    }

    /// Drops the headers with which a bound host could be made to echo a secret past the mask.
    ///
    /// A server may ignore a range (RFC 9110, 14.2), so callers are ready for the whole.
    pub(super) fn disarm(&self, request: &mut Request) {
        if !self.concern(&request.host) {
            return;
        }
        let headers = &mut request.headers;
        remove(headers, |name| {
            let slices = name.split('-').any(|word| word == "range") && name != "content-range";
            slices || DIVERTING.contains(&name)
        });
        let accepted = headers.get_all(ACCEPT).iter().flat_map(HeaderValue::to_str);
        let accepted = accepted.collect::<Vec<_>>().join(",");
        let pieces = accepted.split_inclusive([';', ',']).map(|piece| {
            let is_charset = piece.trim_start().to_ascii_lowercase().starts_with("charset");
            if is_charset { piece.trim_start_matches(|c| c != ',') } else { piece }
        });
        let accepted = pieces.collect::<String>().replace(";,", ",");
        match HeaderValue::try_from(accepted.trim_end_matches(';')) {
            Ok(value) if !value.is_empty() => headers.insert(ACCEPT, value),
            _ => headers.remove(ACCEPT),
        };
    }

    /// Puts into `wire` the secrets that cover `request`, and says whether there were any.
    pub(super) fn attach(
        &self,
        request: &Request,
        wire: &mut reqwest::Request,
    ) -> Result<bool, Fault> {
        let mut attached = false;
        for (binding, secret) in self.0.iter().filter(|(binding, _)| binding.covers(request)) {
            attached = true;
            let (name, value) = match &binding.placement {
                Placement::Bearer => (AUTHORIZATION, sensitive("Bearer ", secret)?),
                Placement::Basic { user } => {
                    (AUTHORIZATION, sensitive("Basic ", &secret.basic(user.as_deref()))?)
                }
                Placement::Header { name, prefix } => {
                    (headers::settable(name).map_err(unsendable)?, sensitive(prefix, secret)?)
                }
                Placement::Query(name) => {
                    let url = wire.url_mut();
                    remove_parameters(url, |given, _| given.eq_ignore_ascii_case(name));
                    let others = url.query().map(|query| format!("{query}&")).unwrap_or_default();
                    let (name, value) = (escaped(name), escaped(secret.expose()));
                    url.set_query(Some(&format!("{others}{name}={value}")));
                    continue;
                }
            };
            let own = name.as_str().replace('_', "-");
            remove(wire.headers_mut(), |given| given == own);
            wire.headers_mut().insert(name, value);
        }
        Ok(attached)
    }

    /// Refuses a slice from a bound host, however it was asked for: no mask knows half a secret.
    pub(super) fn check_whole(&self, host: &HostFact, response: &Response) -> Result<(), Fault> {
        // Some APIs answer 206 for a page of whole records.
        let range = response.headers().get(CONTENT_RANGE).and_then(|value| value.to_str().ok());
        let of_records = range.is_some_and(|range| !range.to_ascii_lowercase().contains("bytes"));
        if response.status() == StatusCode::PARTIAL_CONTENT && !of_records && self.concern(host) {
            let message = format!(
                "{} sent part of a body, which is withheld because a credential is bound to that \
                 host; ask for the whole",
                host.name
            );
            return Err(Fault::new(FaultKind::Failed, message));
        }
        Ok(())
    }

    fn concern(&self, host: &HostFact) -> bool {
        self.0.iter().any(|(binding, _)| binding.concerns(host))
    }
}

/// A header's value that `Debug` does not show.
pub(super) fn sensitive(prefix: &str, secret: &Secret) -> Result<HeaderValue, Fault> {
    let value = HeaderValue::try_from([prefix, secret.expose()].concat());
    let mut value = value.map_err(unsendable)?;
    value.set_sensitive(true);
    Ok(value)
}

/// Takes parameters out by their decoded name and value, and leaves the others' spelling alone.
pub(super) fn remove_parameters(url: &mut Url, unwanted: impl Fn(&str, &str) -> bool) {
    let Some(query) = url.query() else { return };
    let kept = query.split('&').filter(|pair| {
        !url::form_urlencoded::parse(pair.as_bytes()).any(|(name, value)| unwanted(&name, &value))
    });
    let kept = kept.collect::<Vec<_>>().join("&");
    if kept != query {
        url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    }
}

/// CGI and its heirs read an underscore as a dash, so `unwanted` sees only dashes.
fn remove(headers: &mut HeaderMap, unwanted: impl Fn(&str) -> bool) {
    let names = headers.keys().filter(|name| unwanted(&name.as_str().replace('_', "-")));
    for name in names.cloned().collect::<Vec<_>>() {
        headers.remove(name);
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn unsendable(why: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Failed, format!("cannot send the operator's credential: {why}"))
}
