//! Which URLs have stood whole in a prompt or a result. This is kept in every mode.

use std::collections::BTreeSet;

use serde_json::Value;
use writgate_core::{LedgerError, Memo};

use crate::memory::{FLOODED, Memory, flag};
use crate::text::{Normal, each_text, written_urls};

/// How many URLs of one result or turn are remembered. Further ones count as new.
pub(crate) const MAX_URLS: usize = 4096;

/// Memos for the URLs in `result` that the run has neither seen nor had passed in.
pub(crate) async fn remember(
    memory: &mut Memory<'_>,
    result: &Value,
) -> Result<Vec<Memo>, LedgerError> {
    let mut urls = Vec::new();
    each_text(result, &mut |text| urls.extend(written_urls(text).take(MAX_URLS - urls.len())));
    if urls.is_empty() {
        return Ok(Vec::new());
    }
    let keys = |url: &Normal| [memory.value_key(url), memory.echo_key(&url.key)];
    let keys: BTreeSet<[String; 2]> = urls.iter().map(keys).collect();
    memory.load(keys.iter().flatten().cloned().chain([FLOODED.into()]).collect()).await?;
    let new = keys
        .into_iter()
        .filter(|keys| !memory.has(FLOODED) && !keys.iter().any(|key| memory.has(key)));
    Ok(new.map(|[seen, _]| flag(seen)).collect())
}

/// Whether any of `urls` is new. A fetch whose URL cannot be found is taken for new.
pub(crate) async fn any_new(memory: &mut Memory<'_>, urls: &[Normal]) -> Result<bool, LedgerError> {
    let keys: Vec<String> = urls.iter().take(MAX_URLS).map(|url| memory.value_key(url)).collect();
    memory.load(keys.clone()).await?;
    Ok(urls.is_empty() || urls.len() > MAX_URLS || keys.iter().any(|key| !memory.has(key)))
}
