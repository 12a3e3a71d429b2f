//! From the text of a URL to facts. No message quotes the URL, as it may hold a credential.

use url::Url;
use writgate_core::{Access, Code, Effect, Fact, Facts, HostFact, Label, Refusal, Source};

const MAX_URL: usize = 32 << 10;
/// The longest name that DNS can carry (RFC 1035).
const MAX_NAME: usize = 253;

/// The URL `text`, its host, and the facts of a call that goes there.
pub(crate) fn parse(
    text: &str,
    effect: Effect,
    access: Access,
) -> Result<(Url, HostFact, Facts), Refusal> {
    let unplaced = |reason: String| Refusal::invalid(reason).with_facts(Facts::new(effect));
    let url = Url::parse(text).map_err(|error| {
        unplaced(format!("`url` is not a URL such as \"https://example.org/page\": {error}"))
    })?;
    let not_web = "`url` must begin with http:// or https://";
    // `file:///etc/passwd` is no slip: it is a try at going round the path rules.
    let hostless = || Refusal::new(Code::HostNotAllowed, not_web).with_facts(Facts::new(effect));
    let mut host = HostFact::from_url(&url, access).ok_or_else(|| {
        if url.cannot_be_a_base() { unplaced(not_web.into()) } else { hostless() }
    })?;
    if host.name.len() > MAX_NAME {
        return Err(unplaced(format!("a host name may take at most {MAX_NAME} bytes")));
    }
    host.removes = effect == Effect::Delete;
    let facts = Facts::new(effect)
        .touching(Fact::Host(host.clone()))
        .labelled(Label::new(Source::Web, &host.name));

    // `0x7f.1..` parses as a name, which no rule on the address would match, yet resolves as one.
    let hollow = |name: &str| name.strip_suffix('.').unwrap_or(name).split('.').any(str::is_empty);
    let reason = if !matches!(url.scheme(), "http" | "https") {
        not_web.into()
    } else if url.domain().is_some_and(hollow) {
        "the host name in `url` has a stray dot".into()
    } else if url.as_str().len() > MAX_URL {
        format!("`url` may take at most {MAX_URL} bytes; send long data as a body")
    } else {
        return Ok((url, host, facts));
    };
    Err(Refusal::invalid(reason).with_facts(facts))
}
