//! One server's place in a proxy.

use std::path::PathBuf;
use std::sync::Arc;

use super::catalog::Catalog;
use super::message::Message;
use super::{Notice, Server, Shared, guard};

#[derive(Clone)]
pub(super) struct Post {
    pub(super) shared: Arc<Shared>,
    pub(super) index: usize,
    served: Arc<Served>,
}

/// What all sessions share of one server.
pub(super) struct Served {
    server: Server,
    pub(super) catalog: Catalog,
    start: Option<PathBuf>,
}

impl From<Server> for Served {
    fn from(server: Server) -> Self {
        let start = match server.kind() {
            Some("git") => server.working_folder(),
            _ => server.folders().into_iter().next(),
        };
        Self { server, catalog: Catalog::default(), start }
    }
}

impl Post {
    pub(super) fn all(shared: &Arc<Shared>) -> impl Iterator<Item = Self> {
        let servers = shared.servers.iter().cloned().enumerate();
        servers.map(|(index, served)| Self { shared: shared.clone(), index, served })
    }

    pub(super) fn server(&self) -> &Server {
        &self.served.server
    }

    pub(super) fn catalog(&self) -> &Catalog {
        &self.served.catalog
    }

    /// Where a reference server starts a relative path, unless the client names roots.
    pub(super) fn start(&self) -> Option<&PathBuf> {
        self.served.start.as_ref()
    }

    pub(super) fn name(&self) -> &str {
        self.server().name()
    }

    /// The capability of one of the server's tools or methods.
    pub(super) fn capability(&self, action: &str) -> String {
        format!("mcp.{}.{action}", self.name())
    }

    pub(super) fn warn(&self, text: &str) {
        self.shared.warn(text);
    }

    pub(super) fn log(&self, line: &str) {
        let line = self.shared.kernel.firewall().redact_text(line).into();
        self.shared.notices.tell(Notice::Log { server: self.name().into(), line });
    }

    /// Masks what the answer to a request that is not decided says of a failure.
    pub(super) fn mask_failure(&self, response: &mut Message) {
        let texts = response.0.iter_mut().filter_map(|(key, value)| match key.as_str() {
            "error" => Some(value),
            "result" => value.get_mut("statusMessage"),
            _ => None,
        });
        texts.for_each(|text| self.shared.kernel.firewall().redact(text));
    }

    /// A server's notification as the client may see it.
    pub(super) async fn screen(&self, mut notification: Message) -> Option<Message> {
        let is_task = notification.method()?.starts_with("notifications/tasks");
        if is_task && ["result", "error"].iter().any(|key| notification.param(key).is_some()) {
            return guard::pushed_result(self, notification).await;
        }
        let params = notification.params_mut().into_iter().flatten();
        params
            .filter(|(key, _)| matches!(key.as_str(), "data" | "message" | "statusMessage"))
            .for_each(|(_, text)| self.shared.kernel.firewall().redact(text));
        Some(notification)
    }
}
