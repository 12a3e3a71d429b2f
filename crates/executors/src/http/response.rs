//! From a response to a result that the firewall can see into.

use std::io::Read;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};
use serde_json::{Map, Value};
use writgate_core::{Fault, FaultKind, HostFact, Payload, json};

use super::mask::Mask;
use super::{fault, headers};
use crate::blocking::off_thread;

/// Up to this size, handing a body to another thread costs more than decoding it.
const QUICK_BYTES: usize = 64 << 10;
/// Each layer of compression may cost as much as the limit allows, so they are counted too.
const MAX_CODINGS: usize = 2;
/// How far back from a cut a word may begin and still be dropped whole.
const MAX_WORD: usize = 4096;

/// Reads at most `limit` bytes of the body, and hangs up on the rest.
pub(super) async fn read(
    mut response: Response,
    host: &HostFact,
    limit: usize,
    mask: Arc<Mask>,
) -> Result<Payload, Fault> {
    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    let mut bytes = Vec::new();
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(|error| fault(host, error))?
    {
        bytes.extend_from_slice(&chunk);
    }
    drop(response);

    let quick = bytes.len() <= QUICK_BYTES && !headers.contains_key(CONTENT_ENCODING);
    let name = host.name.clone();
    let decode = move || {
        let undecodable = |why| {
            let message = format!("{name} answered {}, but its body {why}", status.as_u16());
            Fault::new(FaultKind::Failed, message)
        };
        let mut body = Body::within(bytes, limit);
        let inflated = body.decompress(&headers, limit).map_err(undecodable)?;
        let stale = |name: &str| inflated && matches!(name, "content-encoding" | "content-length");
        let truncated = body.cut.then_some(("truncated", Value::Bool(true)));
        let shown =
            headers::to_json(&headers, |name| !stale(name)).into_iter().map(|(name, value)| {
                (mask.hide(name), mask.hide(value.as_str().unwrap_or_default().into()).into())
            });
        let fields = [
            ("status", status.as_u16().into()),
            ("headers", shown.collect::<Map<_, _>>().into()),
            ("body", body.into_value(&headers, &mask)),
        ];
        Ok(fields.into_iter().chain(truncated).collect())
    };
    let result = if quick { decode() } else { off_thread(decode).await }?;
    Ok(if status.is_success() { Payload::new(result) } else { Payload::unsuccessful(result) })
}

struct Body {
    bytes: Vec<u8>,
    /// There was more.
    cut: bool,
}

impl Body {
    fn within(mut bytes: Vec<u8>, limit: usize) -> Self {
        let cut = bytes.len() > limit;
        bytes.truncate(limit);
        Self { bytes, cut }
    }

    /// Undoes the content codings, and says whether there were any.
    fn decompress(&mut self, headers: &HeaderMap, limit: usize) -> Result<bool, &'static str> {
        let listed = headers.get_all(CONTENT_ENCODING).iter().flat_map(|value| value.to_str());
        let listed = listed.collect::<Vec<_>>().join(",").to_ascii_lowercase();
        // Servers put all sorts here, such as `UTF-8`, and browsers ignore what is no compression.
        let known = ["gzip", "x-gzip", "deflate", "br", "zstd", "compress"];
        let codings: Vec<_> =
            listed.rsplit(',').map(str::trim).filter(|coding| known.contains(coding)).collect();
        if codings.is_empty() || self.bytes.is_empty() {
            return Ok(false);
        }
        if codings.len() > MAX_CODINGS {
            return Err("is compressed more than twice");
        }
        for coding in codings {
            let packed = self.bytes.as_slice();
            let decoder: Box<dyn Read> = match coding {
                "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(packed)),
                "deflate" if has_zlib_header(packed) => Box::new(ZlibDecoder::new(packed)),
                "deflate" => Box::new(DeflateDecoder::new(packed)),
                _ => return Err("is compressed in a way that was not asked for"),
            };
            let mut plain = Vec::new();
            let read = decoder.take((limit as u64).saturating_add(1)).read_to_end(&mut plain);
            if read.is_err() && !self.cut {
                return Err("is damaged and cannot be decompressed");
            }
            let plain = Self::within(plain, limit);
            *self = Self { cut: self.cut || plain.cut, ..plain };
        }
        Ok(true)
    }

    fn into_value(mut self, headers: &HeaderMap, mask: &Mask) -> Value {
        let declared = headers.get(CONTENT_TYPE).map(|value| value.as_bytes()).unwrap_or_default();
        let declared = String::from_utf8_lossy(declared).to_ascii_lowercase();
        let encoding = charset(&declared).or_else(|| self.charset_within()).unwrap_or(UTF_8);
        let encoding = Encoding::for_bom(&self.bytes).map_or(encoding, |(marked, _)| marked);
        if encoding != UTF_8 {
            // Read in the wrong charset, a secret turns into other letters, and can be turned back.
            mask.blot(&mut self.bytes);
        }
        let mut text = mask.hide(encoding.decode(&self.bytes).0.into_owned());
        if self.cut {
            let reach = text.char_indices().rev().take(mask.reach()).last();
            text.truncate(reach.map_or(text.len(), |(at, _)| at));
            // The first half of a secret would no longer look like one to the firewall.
            let mut tail = text.char_indices().rev().take(MAX_WORD);
            let gap = tail.find(|(_, c)| c.is_whitespace() || "\",<>".contains(*c));
            text.truncate(gap.map_or(text.len(), |(at, c)| at + c.len_utf8()));
            return text.into();
        }
        let media = declared.split(';').next().unwrap_or_default().trim();
        let is_json = media.ends_with("/json")
            || media.ends_with("+json")
            || media.is_empty() && text.trim_start().starts_with(['{', '[']);
        is_json.then(|| json::parse(text.as_bytes()).ok()).flatten().unwrap_or_else(|| text.into())
    }

    /// The charset that an HTML page names near its start, if the page is not UTF-8.
    fn charset_within(&self) -> Option<&'static Encoding> {
        std::str::from_utf8(&self.bytes).err()?.error_len()?;
        let start = self.bytes.get(..1024).unwrap_or(&self.bytes);
        charset(&String::from_utf8_lossy(start).to_ascii_lowercase()).map(Encoding::output_encoding)
    }
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let rest = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    let label = rest.split(['"', '\'', ';', ' ', '/', '>']).next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// `deflate` means zlib (RFC 1950), but some servers send the bare stream.
fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(bytes, [method, flags, ..]
        if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]).is_multiple_of(31))
}
