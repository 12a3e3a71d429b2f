//! The MCP proxy. It relays JSON as it is, and puts each call, resource read, prompt and task
//! result through the kernel.
//!
//! ```text
//! client -> front (stdio or HTTP) -> session -> guard -> link (a process or a URL) -> server
//! ```
//!
//! ```no_run
//! use writgate_adapters::Error;
//! use writgate_adapters::mcp::{Proxy, Server};
//! use writgate_runtime::{Home, Kernel, Preset};
//!
//! async fn guard_git() -> Result<(), Error> {
//!     let kernel = Kernel::builder().preset(Preset::Assistant).home(Home::locate()?);
//!     let git = Server::command(vec!["uvx".into(), "mcp-server-git".into()])?;
//!     let proxy = Proxy::builder(kernel).server(git).build().await?;
//!     proxy.serve_stdio(std::future::pending()).await
//! }
//! ```

mod builtin;
mod catalog;
mod config;
#[cfg(feature = "hook")]
pub(crate) mod framing;
mod front;
mod guard;
mod hidden;
mod hub;
mod lines;
mod link;
mod message;
mod naming;
mod notices;
mod peer;
mod pins;
mod post;
mod server;
mod session;
mod standing;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use writgate_runtime::Kernel;
use writgate_runtime::core::RunId;
use writgate_runtime::core::internal::lock;

#[doc(hidden)]
pub use self::config::{Change, Client, Configuration, Wrapper};
pub use self::front::http::Listener;
use self::guard::Parked;
use self::message::{Message, Unreadable};
pub use self::notices::Notice;
use self::notices::Notices;
#[doc(hidden)]
pub use self::pins::{Pin, Pins};
use self::post::{Post, Served};
pub use self::server::Server;
use self::standing::Standing;
use crate::Error;

/// How long a server may be silent about a request, unless the operator says otherwise.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Stands between a client and its servers.
pub struct Proxy(Arc<Shared>);

/// Chooses what a [`Proxy`] guards.
#[must_use]
pub struct Builder {
    kernel: writgate_runtime::Builder,
    servers: Vec<Server>,
    keeps_root: bool,
    run: Option<String>,
    prompt: Option<String>,
    timeout: Option<Duration>,
    listener: Option<notices::Listener>,
}

/// What all sessions of a proxy share.
struct Shared {
    kernel: Kernel,
    root: PathBuf,
    run: Standing,
    servers: Vec<Arc<Served>>,
    timeout: Option<Duration>,
    notices: Notices,
    parked: Parked,
}

impl Proxy {
    /// Starts from the parts of a kernel. The proxy adds its servers' folders and declarations.
    pub fn builder(kernel: writgate_runtime::Builder) -> Builder {
        let (servers, keeps_root, run, prompt, timeout, listener) = Default::default();
        Builder { kernel, servers, keeps_root, run, prompt, timeout, listener }
    }

    /// The run that its calls now belong to.
    pub fn run(&self) -> RunId {
        self.0.run.current().id()
    }

    /// Whether the kernel only observes, and lets through what its policy would stop.
    pub fn observes(&self) -> bool {
        self.0.kernel.observes()
    }

    /// Serves one client on this process's standard streams, until it leaves or `stop` resolves.
    pub async fn serve_stdio(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let served = front::stdio::serve(&self.0, stop).await;
        self.0.finish().await.and(served)
    }

    /// Opens a streamable HTTP endpoint at `address`. Beyond loopback it needs a bearer `token`.
    pub async fn listen(self, address: &str, token: Option<String>) -> Result<Listener, Error> {
        Listener::bind(self.0, address, token).await
    }
}

impl Builder {
    /// Adds a server. With several, their tools are offered as `<server>__<tool>`. With none, the
    /// proxy offers the kernel's own drivers.
    pub fn server(mut self, server: Server) -> Self {
        self.servers.push(server);
        self
    }

    /// Keeps the kernel's root. Otherwise the first of the servers' folders takes its place.
    pub fn keep_root(self) -> Self {
        Self { keeps_root: true, ..self }
    }

    /// Joins the run `name`, instead of the one that the proxies of this parent process share.
    pub fn run(self, name: impl Into<String>) -> Self {
        Self { run: Some(name.into()), ..self }
    }

    /// Gives the user's words, which MCP does not carry.
    pub fn prompt(self, prompt: impl Into<String>) -> Self {
        Self { prompt: Some(prompt.into()), ..self }
    }

    /// Sets how long a server may go without an answer or progress. The default is a minute.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout.min(Duration::from_secs(365 * 24 * 60 * 60))), ..self }
    }

    /// Hands warnings and the servers' logs to `listener`, on a thread of its own.
    pub fn on_notice(self, listener: impl Fn(Notice) + Send + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Builds the kernel and joins the run. It starts no server yet.
    pub async fn build(self) -> Result<Proxy, Error> {
        let mut names = BTreeSet::new();
        if let Some(twice) = self.servers.iter().find(|server| !names.insert(server.name())) {
            return Err(Error::Usage(format!(
                "two servers are named {}; rename one",
                twice.name()
            )));
        }
        let mut kernel = self.kernel;
        let workspace = kernel.places()?.root().to_owned();
        for (at, folder) in self.servers.iter().flat_map(Server::folders).enumerate() {
            let is_root = at == 0 && !self.keeps_root;
            kernel = if is_root { kernel.root(folder) } else { kernel.other_root(folder) };
        }
        for server in &self.servers {
            kernel =
                server.kind().into_iter().fold(kernel, |k, like| k.mcp_server(server.name(), like));
        }
        let (root, kernel) = (kernel.places()?.root().into(), kernel.build()?);
        self.servers.iter().try_for_each(Server::check_program)?;
        Ok(Proxy(Arc::new(Shared {
            run: Standing::join(&kernel, &workspace, self.run, self.prompt).await?,
            kernel,
            root,
            servers: self.servers.into_iter().map(|one| Arc::new(one.into())).collect(),
            timeout: self.timeout,
            notices: Notices::new(self.listener),
            parked: Parked::default(),
        })))
    }
}

impl Shared {
    fn warn(&self, text: &str) {
        self.notices.tell(Notice::Warning(self.kernel.firewall().redact_text(text).into()));
    }

    /// Tells the operator of something that a server has done, and puts it on the record.
    async fn note(&self, text: &str) -> Result<(), Error> {
        self.warn(text);
        self.kernel.notice(Some(self.run.current().id()), text).await?;
        Ok(())
    }

    /// The same for why a client's message is refused, which it gives back masked.
    async fn malformed(&self, text: &str) -> String {
        self.warn(text);
        if let Err(error) = self.kernel.malformed(Some(self.run.current().id()), text).await {
            self.warn(&error.to_string());
        }
        self.kernel.firewall().redact_text(text).into()
    }

    /// Records what a client sent that is no message, and gives the response.
    async fn refuse(&self, bad: Unreadable) -> Message {
        let why = self.malformed(&format!("refused a client's message: {}", bad.reason)).await;
        Message::error(bad.id.as_ref(), bad.code, &why)
    }

    async fn finish(&self) -> Result<(), Error> {
        self.notices.flush().await;
        Ok(self.kernel.flush().await?)
    }
}

/// An id that cannot be guessed.
fn fresh_id() -> Option<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok()?;
    Some(format!("writgate-{}", hex::encode(bytes)))
}
