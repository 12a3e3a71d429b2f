//! Where a server listens, and until when.

use std::path::PathBuf;
use std::time::Duration;

use writgate_server::{Listen, Tls};

use crate::Error;

#[derive(clap::Args)]
pub(super) struct ListenArgs {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// The port; 0 takes any that is free [default: 8787]
    #[arg(long)]
    port: Option<u16>,
    /// Listen on this Unix socket, and on a port only if --host or --port is also given
    #[arg(long, alias = "unix-socket", alias = "unix", value_name = "PATH")]
    pub(super) socket: Option<PathBuf>,
    /// The socket's permissions, in octal
    #[arg(long, default_value = "600", value_name = "MODE", value_parser = mode)]
    socket_mode: u32,
    #[command(flatten)]
    pub(super) tls: TlsArgs,
    /// Past this many connections, the one that has been idle longest is closed
    #[arg(long, default_value = "4096", value_name = "N")]
    max_connections: std::num::NonZeroUsize,
    /// How long requests in flight get to finish at shutdown
    #[arg(long, default_value_t = 10, value_name = "SECONDS")]
    shutdown_grace: u32,
    /// Stop when standard input closes, as it does when the program that started this one dies
    #[arg(long)]
    exit_with_stdin: bool,
}

impl ListenArgs {
    pub(super) fn listen(&self, tls: Option<Tls>) -> Listen {
        let mut listen = Listen::default()
            .max_connections(self.max_connections.get())
            .grace(Duration::from_secs(self.shutdown_grace.into()));
        if let Some(path) = &self.socket {
            listen = listen.socket(path, self.socket_mode);
        }
        if self.socket.is_none() || self.host.is_some() || self.port.is_some() {
            listen =
                listen.tcp(self.host.as_deref().unwrap_or("127.0.0.1"), self.port.unwrap_or(8787));
        }
        tls.into_iter().fold(listen, Listen::tls)
    }

    /// Completes when it is time to stop. Call it before anyone can know the port, so that no
    /// signal finds the default action.
    pub(super) fn stop(&self) -> Result<impl Future<Output = ()> + use<>, Error> {
        let (signal, with_stdin) = (stop_signal()?, self.exit_with_stdin);
        Ok(async move {
            tokio::select! {
                () = signal => {}
                () = stdin_closed(), if with_stdin => {}
            }
        })
    }
}

fn mode(text: &str) -> Result<u32, &'static str> {
    let mode = u32::from_str_radix(text.trim_start_matches("0o"), 8).ok();
    mode.filter(|mode| *mode <= 0o777).ok_or("a mode is three octal digits, as in 660")
}

#[derive(clap::Args)]
pub(crate) struct TlsArgs {
    /// Speak HTTPS with this certificate and its chain, in PEM form
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Admit only clients with a certificate from one of these authorities
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
}

impl TlsArgs {
    pub(crate) fn load(&self) -> Result<Option<Tls>, Error> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        Ok(Some(Tls::from_files(chain, key, self.tls_client_ca.as_deref())?))
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.tls_cert, &self.tls_key, &self.tls_client_ca].into_iter().flatten()
    }
}

async fn stdin_closed() {
    let (closed, on_close) = tokio::sync::oneshot::channel::<()>();
    // A thread of its own: the runtime would wait at exit for a blocking task that still reads.
    std::thread::spawn(move || {
        drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
        drop(closed);
    });
    drop(on_close.await);
}

#[cfg(unix)]
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
