use std::error::Error as _;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Response, Url};
use writgate_audit::CheckpointSink;

use crate::Error;

/// A short-lived process waits this long at its exit for a sink that does not answer.
const PATIENCE: Duration = Duration::from_secs(3);
/// The most that is read back.
const MAX_LOG: u64 = 16 << 30;

/// A checkpoint log behind a URL: a POST appends lines of JSON, and a GET returns them all.
///
/// A user and password in the URL are sent as basic authentication. Redirects are not followed.
pub struct RemoteLog {
    url: Url,
    /// The origin, and a digest that tells one path from another without showing it.
    name: String,
}

impl RemoteLog {
    /// The log at `url`.
    pub fn new(url: &str) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::unusable("checkpoints go to a file, or to a URL that begins http:// or https://")
        })?;
        let path = writgate_runtime::core::Digest::of("sink", &[url.path().as_bytes()]).to_string();
        let tag: String = path.chars().take(6).collect();
        Ok(Self { name: format!("{} (path #{tag})", url.origin().ascii_serialization()), url })
    }

    /// The log that `place` names, if that is a URL and not a file.
    #[doc(hidden)]
    pub fn at(place: &Path) -> Result<Option<Self>, Error> {
        let text = place.to_string_lossy();
        text.contains("://").then(|| Self::new(&text)).transpose()
    }

    /// Copies the whole log to `out`.
    pub async fn fetch(&self, out: &mut (dyn Write + Send)) -> Result<(), Error> {
        let fetch = async {
            let request = self.client(Duration::from_secs(30))?.get(self.url.clone());
            let (mut response, mut length) = (answer(request).await?, 0);
            while let Some(chunk) = response.chunk().await.map_err(without_url)? {
                length += chunk.len() as u64;
                if length > MAX_LOG {
                    return Err(io::Error::other("it is longer than the limit of 16 GiB"));
                }
                out.write_all(&chunk)?;
            }
            Ok(())
        };
        fetch.await.map_err(|why| {
            let name = &self.name;
            Error::unusable(format!(
                "cannot read the checkpoints back from {name}: {why}; give a copy of what it \
                 keeps with --checkpoint FILE"
            ))
        })
    }

    fn client(&self, patience: Duration) -> io::Result<Client> {
        let tls = writgate_connect::tls_for(self.url.scheme()).map_err(io::Error::other)?;
        let mut client = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .http1_only()
            .connect_timeout(patience)
            .read_timeout(patience);
        if matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        client.build().map_err(without_url)
    }
}

impl CheckpointSink for RemoteLog {
    fn name(&self) -> &str {
        &self.name
    }

    fn send(&self, lines: &[u8]) -> io::Result<()> {
        let post = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let request = self.client(PATIENCE)?.post(self.url.clone()).timeout(PATIENCE);
            let request = request.header(CONTENT_TYPE, "application/x-ndjson").body(lines.to_vec());
            let sent = runtime.block_on(async { answer(request).await.map(drop) });
            // A lookup of the name may still hang.
            runtime.shutdown_background();
            sent
        };
        // On a thread of its own, as the caller's may belong to a runtime.
        std::thread::scope(|scope| {
            let sent = std::thread::Builder::new().spawn_scoped(scope, post)?.join();
            sent.unwrap_or_else(|_| Err(io::Error::other("the sender failed")))
        })
    }
}

async fn answer(request: RequestBuilder) -> io::Result<Response> {
    let response = request.send().await.map_err(without_url)?;
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(io::Error::other(format!("it answered {status}"))),
    }
}

/// The deepest cause. The URL may hold a secret, so it is left out.
fn without_url(error: reqwest::Error) -> io::Error {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    io::Error::other(cause.map_or_else(|| error.to_string(), ToString::to_string))
}
