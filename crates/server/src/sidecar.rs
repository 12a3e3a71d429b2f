use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use writgate_forensics::SigningKey;
use writgate_runtime::{Home, Kernel};

use crate::app::Station;
use crate::net::Listener;
use crate::reload::Reloader;
use crate::{Approvers, Credentials, Error, Listen, Proxy, Rate, Webhook};
use crate::{readiness, routes, webhook};

const RECOVER_EVERY: Duration = Duration::from_secs(60);

/// A kernel behind a listening socket.
pub struct Sidecar {
    listener: Listener,
    station: Arc<Station>,
}

impl Sidecar {
    /// Closes what a crash left unfinished, and starts listening on a TCP port.
    pub async fn bind(
        kernel: Kernel,
        credentials: Credentials,
        (host, port): (&str, u16),
    ) -> Result<Self, Error> {
        let listen = Listen::default().tcp(host, port);
        Self::bind_with(kernel, credentials, &listen, Options::default()).await
    }

    /// As [`bind`](Self::bind), with every choice.
    pub async fn bind_with(
        kernel: Kernel,
        credentials: Credentials,
        listen: &Listen,
        options: Options,
    ) -> Result<Self, Error> {
        let mut listen = listen.clone();
        listen.loopback_only = credentials.admits_anyone();
        if listen.loopback_only && !options.proxies.is_empty() {
            let why = "behind a proxy, every route needs authentication; leave it on";
            return Err(Error::Setting(why.into()));
        }
        options.webhook.iter().try_for_each(|webhook| webhook.check_against(&credentials))?;
        kernel.recover().await?;
        let listener = Listener::bind(&listen).await?;
        let station = Station::new(kernel, credentials, options, listener.capacity());
        Ok(Self { listener, station: Arc::new(station) })
    }

    /// The TCP address where it listens, if it has one.
    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.address()
    }

    /// The means to change its policy and credentials while it serves. Only the first call
    /// gets it, and without one `POST /v1/policy/reload` is refused.
    #[doc(hidden)]
    pub fn reloader(&self) -> Option<Reloader> {
        Reloader::take(&self.station)
    }

    /// Serves until `stop` completes, lets requests in flight finish, and flushes the kernel.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let Self { listener, station } = self;
        let stop = async {
            stop.await;
            tracing::info!("stopping");
            station.stopping.send_replace(true);
            station.answered.notify_waiters();
        };
        let chores = async {
            tokio::join!(readiness::watch(&station), webhook::notify(&station), recover(&station))
        };
        tokio::select! {
            () = listener.serve(routes::all(&station), stop) => {}
            _ = chores => {}
        }
        Ok(station.kernel().flush().await?)
    }
}

/// Closes the calls of replicas that die while this one lives, and those that an outage left open.
async fn recover(station: &Station) {
    loop {
        tokio::time::timeout(RECOVER_EVERY, station.readiness.back.notified()).await.ok();
        for call in station.kernel().recover().await.unwrap_or_default() {
            tracing::warn!(%call, "it did not finish on the record; its outcome is now `unknown`");
        }
    }
}

/// How a sidecar treats its callers.
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    pub(crate) rate: Option<Rate>,
    pub(crate) max_concurrent: Option<usize>,
    pub(crate) proxies: Vec<Proxy>,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) approvers: Approvers,
    pub(crate) home: Option<Home>,
    pub(crate) receipt_key: Option<Arc<SigningKey>>,
}

impl Options {
    /// Limits the requests of each principal, and of each address that has no valid credential.
    pub fn rate_limit(self, rate: Rate) -> Self {
        Self { rate: Some(rate), ..self }
    }

    /// Limits each principal's requests in flight. The default is a quarter of the connections.
    pub fn max_concurrent(self, count: usize) -> Self {
        Self { max_concurrent: Some(count.max(1)), ..self }
    }

    /// Believes what `proxy` says of a client's address and of the host that it asked for.
    pub fn trusting(mut self, proxy: Proxy) -> Self {
        self.proxies.push(proxy);
        self
    }

    /// Sends a notice of each held call, and takes signed answers.
    pub fn webhook(self, webhook: Webhook) -> Self {
        Self { webhook: Some(webhook), ..self }
    }

    /// Says whether a caller who waits for an approval has anyone to wait for.
    pub fn approvers(self, approvers: Approvers) -> Self {
        Self { approvers, ..self }
    }

    /// Signs a receipt with `key` for each call or check that asks for one.
    pub fn signing_receipts(self, key: SigningKey) -> Self {
        Self { receipt_key: Some(Arc::new(key)), ..self }
    }

    /// Lets operators verify the ledger of `home`, which should be the kernel's.
    pub fn verifying(self, home: Home) -> Self {
        Self { home: Some(home), ..self }
    }
}
