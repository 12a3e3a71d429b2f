//! Connections to one server, opened when they are needed.

use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};
use tokio::task::AbortHandle;
use tokio_postgres::{AsyncMessage, Client, Config, Error};
use writgate_connect::postgres::{Connector, Tls, Url, UrlError};
use writgate_core::Fault;
use writgate_core::internal::lock;

use super::tree::Trees;
use crate::blocking::off_thread;
use crate::database::job::failed;

const CONNECTIONS: usize = 8;
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// An idle connection that is slower than this to answer is taken for lost.
const PROBE_TIME: Duration = Duration::from_secs(2);
/// `DISCARD ALL`, but for the statements that the client has prepared for itself.
const RESET: &str = "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *; \
    SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES";

pub(in crate::database) struct Server {
    config: Config,
    tls: Tls,
    connector: OnceCell<Connector>,
    idle: Mutex<Vec<Link>>,
    turns: Semaphore,
}

/// One connection. Dropping it hangs up, even in the middle of a statement.
pub(super) struct Link {
    pub(super) client: Client,
    pub(super) trees: Arc<Trees>,
    task: AbortHandle,
}

impl Server {
    /// No error quotes the URL, which may hold a password.
    pub(in crate::database) fn at(url: &str) -> Result<Self, UrlError> {
        let (mut config, tls) = Url::split(url).ok_or_else(UrlError::malformed)?.resolve()?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIME);
        }
        let (connector, turns) = (OnceCell::new(), Semaphore::new(CONNECTIONS));
        Ok(Self { config, tls, connector, idle: Mutex::default(), turns })
    }

    /// It is made on first use, since that reads files.
    async fn connector(&self) -> Result<Connector, Fault> {
        let tls = self.tls.clone();
        let make =
            move || tls.connector().map_err(|why| failed(format!("the database's URL {why}")));
        self.connector.get_or_try_init(|| off_thread(make)).await.cloned()
    }

    /// A live connection. Finding that out first means that no statement is ever sent twice.
    pub(super) async fn take(&self, name: &str) -> Result<(Link, SemaphorePermit<'_>), Fault> {
        let turn = self.turns.acquire().await.map_err(|closed| failed(closed.to_string()))?;
        let idle = lock(&self.idle).pop();
        if let Some(link) = idle
            && let Ok(Ok(())) =
                tokio::time::timeout(PROBE_TIME, link.client.check_connection()).await
        {
            return Ok((link, turn));
        }
        let connected = self.config.connect(self.connector().await?).await;
        let (client, mut connection) = connected.map_err(|error| {
            failed(format!("cannot connect to the database {name}: {}", describe(&error)))
        })?;
        // Older servers number the columns in their trees differently.
        let version = connection.parameter("server_version").and_then(|v| v.split('.').next());
        if version.and_then(|major| major.parse::<u32>().ok()).is_some_and(|major| major < 12) {
            return Err(failed(format!("the database {name} needs PostgreSQL 12 or later")));
        }
        let trees = Arc::new(Trees::default());
        let heard = trees.clone();
        let listen = async move {
            while let Some(Ok(message)) =
                std::future::poll_fn(|cx| connection.poll_message(cx)).await
            {
                if let AsyncMessage::Notice(notice) = message {
                    heard.offer(&notice);
                }
            }
        };
        Ok((Link { client, trees, task: tokio::spawn(listen).abort_handle() }, turn))
    }

    pub(super) async fn give_back(&self, link: Link) {
        if link.client.batch_execute(RESET).await.is_ok() {
            lock(&self.idle).push(link);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(super) fn describe(error: &Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
