//! A workspace, a home and a state folder in a temporary folder, and ways to look at replies.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request as HttpRequest;
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};
use writgate_runtime::core::{Clock, Code, Denial, Pending, Status, Timestamp};
use writgate_runtime::{Builder, Home, Kernel, PolicyChoice, Principal, Reply, Request, Run};

pub(crate) const ALLOW_ALL: &str =
    "name: open\nrules: [{id: all, priority: 500, match: {}, decision: allow}]\n";

pub(crate) struct World {
    folder: tempfile::TempDir,
    pub(crate) clock: Arc<SetClock>,
}

impl World {
    pub(crate) fn new() -> Self {
        let clock = Arc::new(SetClock(AtomicI64::new(1_800_000_000_000)));
        let world = Self { folder: tempfile::tempdir().unwrap(), clock };
        world.write("ws/docs/a.txt", "alpha");
        world.write("ws/docs/b.txt", "beta");
        world.write("ws/data/.env", "COLOUR=ultramarine");
        world.write("home/.ssh/id_rsa", "not a key");
        world
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn builder(&self, policy: &str) -> Builder {
        Kernel::builder()
            .policy(PolicyChoice::Text(policy.into()))
            .root(self.path("ws"))
            .user_home(self.path("home"))
            .home(Home::at(self.path("state")))
            .clock(self.clock.clone())
    }

    /// A kernel on this world's ledger, as another process would start one, and a run in it.
    pub(crate) async fn start(&self, policy: &str) -> (Kernel, Run) {
        let kernel = self.builder(policy).build().unwrap();
        let run = open(&kernel, "ann").await;
        (kernel, run)
    }

    /// Whether any byte of the ledger's files spells `text`.
    pub(crate) fn ledger_shows(&self, text: &str) -> bool {
        let files = ["state/ledger.db", "state/ledger.db-wal"]
            .map(|name| fs::read(self.path(name)).unwrap_or_default());
        files.iter().any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
    }
}

pub(crate) struct SetClock(AtomicI64);

impl SetClock {
    pub(crate) fn advance(&self, seconds: i64) {
        self.0.fetch_add(seconds * 1000, Ordering::SeqCst);
    }
}

impl Clock for SetClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::SeqCst))
    }
}

/// A web server on loopback. `/go?URL` redirects there, and all else answers `hello`.
pub(crate) struct Site {
    pub(crate) address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let site = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = site.requests.clone();
        let answer = async move |request: HttpRequest| {
            requests.lock().unwrap().push(format!("{} {}", request.method(), request.uri().path()));
            match (request.uri().path(), request.uri().query()) {
                ("/go", Some(to)) => Redirect::temporary(to).into_response(),
                ("/loop", _) => Redirect::temporary("/loop").into_response(),
                _ => "hello".into_response(),
            }
        };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        site
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// `safe`, with every method allowed on this site and no other.
    pub(crate) fn policy(&self) -> String {
        format!(
            "name: site\nextends: safe\nentitlements:\n  - toolClass: http\n    constraints: \
             {{allowedHosts: ['{}'], allowedNetworks: ['127.0.0.1/32']}}\n\
             rules: [{{id: web, priority: 100, match: {{toolClass: http}}, decision: allow}}]\n",
            self.address
        )
    }
}

pub(crate) async fn open(kernel: &Kernel, principal: &str) -> Run {
    kernel.open(Principal::new(principal).unwrap()).await.unwrap()
}

pub(crate) fn request(capability: &str, args: Value) -> Request {
    Request::new(capability, args).unwrap()
}

pub(crate) fn read(path: &str) -> Request {
    request("file.read", json!({"path": path}))
}

pub(crate) fn write(path: &str, content: &str) -> Request {
    request("file.write", json!({"path": path, "content": content}))
}

pub(crate) fn get(url: &str) -> Request {
    request("http.get", json!({"url": url}))
}

pub(crate) fn post(url: &str, body: &str) -> Request {
    request("http.post", json!({"url": url, "body": body}))
}

pub(crate) async fn status(run: &Run) -> Status {
    run.state().await.unwrap().status()
}

pub(crate) async fn assert_replays(kernel: &Kernel, run: &Run) {
    let replay = writgate_runtime::Replay::of(kernel.ledger(), run.id()).await.unwrap();
    assert!(replay.divergence.is_none(), "{:?}", replay.divergence);
    assert_eq!(replay.state, run.state().await.unwrap());
}

/// Takes a reply apart, and panics if it is of another kind.
pub(crate) trait Expect<T> {
    fn allowed(self) -> T;
    fn held(self) -> Pending;
    fn denied(self, code: Code, saying: &str) -> Denial;
}

impl<T> Expect<T> for Result<Reply<T>, writgate_runtime::Error> {
    #[track_caller]
    fn allowed(self) -> T {
        match self.unwrap().done::<()>() {
            Ok(value) => value,
            Err(other) => panic!("not allowed: {other:?}"),
        }
    }

    #[track_caller]
    fn held(self) -> Pending {
        match self.unwrap().map(drop) {
            Reply::Pending(pending) => pending,
            other => panic!("not held: {other:?}"),
        }
    }

    #[track_caller]
    fn denied(self, code: Code, saying: &str) -> Denial {
        match self.unwrap().map(drop) {
            Reply::Denied(no) if no.denial.code == code && no.denial.reason.contains(saying) => {
                no.denial
            }
            other => panic!("not denied with {code} and {saying:?}: {other:?}"),
        }
    }
}
