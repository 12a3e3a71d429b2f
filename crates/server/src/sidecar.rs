use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::{TcpListener, ToSocketAddrs};
use tokio::sync::watch;
use writgate_runtime::Kernel;

use crate::{Credentials, Error, routes};

/// How long requests in flight get to finish once the sidecar is told to stop.
const GRACE: Duration = Duration::from_secs(10);

/// A kernel behind a listening socket.
pub struct Sidecar {
    listener: TcpListener,
    app: Arc<App>,
    stop: watch::Sender<bool>,
}

pub(crate) struct App {
    pub(crate) kernel: Kernel,
    pub(crate) credentials: Credentials,
    pub(crate) address: SocketAddr,
    pub(crate) stopping: watch::Receiver<bool>,
}

impl Sidecar {
    /// Closes what a crash left unfinished, and starts listening.
    pub async fn bind(
        kernel: Kernel,
        credentials: Credentials,
        address: impl ToSocketAddrs,
    ) -> Result<Self, Error> {
        let wanted: Vec<_> =
            tokio::net::lookup_host(address).await.map_err(Error::Listen)?.collect();
        let reachable = wanted.iter().find(|address| !address.ip().is_loopback());
        if let Some(address) = reachable.filter(|_| credentials.admits_anyone()) {
            return Err(Error::OpenBeyondLoopback(*address));
        }
        kernel.recover().await?;
        let listener = TcpListener::bind(wanted.as_slice()).await.map_err(Error::Listen)?;
        let address = listener.local_addr().map_err(Error::Listen)?;
        let (stop, stopping) = watch::channel(false);
        Ok(Self { listener, app: Arc::new(App { kernel, credentials, address, stopping }), stop })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.app.address
    }

    /// Serves until `stop` completes, lets requests in flight finish, and flushes the kernel.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let mut stopping = self.app.stopping.clone();
        // Replies are small, and Nagle's algorithm would hold each back.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let serve = axum::serve(listener, routes::all(self.app.clone()))
            .with_graceful_shutdown(async move { drop(stopping.changed().await) });
        let give_up = async {
            stop.await;
            self.stop.send_replace(true);
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = serve => served.map_err(Error::Listen)?,
            () = give_up => {}
        }
        Ok(self.app.kernel.flush().await?)
    }
}
