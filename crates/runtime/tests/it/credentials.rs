//! The policy's `credentials` and `http`, through a whole kernel.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect};
use writgate_runtime::Error;
use writgate_runtime::core::{Code, FaultKind};

use crate::world::{Expect, World, assert_replays, get, read};

/// Nothing about it would make the firewall take it for a secret.
const SECRET: &str = "plumandquince";

/// A server that sends each request's target and `X-Fruit` back, and notes them.
async fn echo() -> (SocketAddr, Arc<Mutex<Vec<String>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, heard) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let noted = heard.clone();
    let answer = async move |request: Request| {
        let (uri, fruit) = (request.uri().clone(), request.headers().get("x-fruit").cloned());
        let text = format!("{uri} {}", fruit.as_ref().map_or("none", |one| one.to_str().unwrap()));
        noted.lock().unwrap().push(text.clone());
        match uri.path() {
            "/old" => {
                Redirect::temporary(&format!("/new?{}", uri.query().unwrap())).into_response()
            }
            "/silent" => std::future::pending().await,
            _ => text.into_response(),
        }
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (address, heard)
}

fn policy(keys: &str) -> String {
    format!(
        "name: web\nextends: safe\nentitlements:\n  - toolClass: http\n    constraints: \
         {{allowedHosts: ['127.0.0.1:*'], allowedNetworks: ['127.0.0.1/32']}}\n{keys}\n"
    )
}

#[tokio::test]
async fn the_server_gets_the_secret_and_neither_the_agent_nor_the_ledger_does() {
    let (world, (address, heard)) = (World::new(), echo().await);
    world.write("ws/docs/fruit.txt", &format!("{SECRET}\r\n"));
    let keys = format!(
        "credentials:\n  a: {{host: '{address}', secret: {{file: docs/fruit.txt}}, query: q}}\n  \
         b: {{host: '{address}', secret: {{env: CARGO_PKG_NAME}}, header: X-Fruit, methods: GET, \
         pathPrefix: /new}}"
    );
    let (kernel, run) = world.start(&policy(&keys)).await;

    let frame = run.call(get(&format!("http://{address}/old"))).await.allowed();
    assert_eq!(frame.result().unwrap()["body"], "/new?q=[REDACTED] [REDACTED]");
    let sent = [format!("/old?q={SECRET} none"), format!("/new?q={SECRET} writgate-runtime")];
    assert_eq!(*heard.lock().unwrap(), sent);

    assert!(run.call(read("docs/a.txt")).await.allowed().succeeded());
    run.call(read("docs/fruit.txt")).await.denied(Code::ProtectedPath, "fruit.txt");
    kernel.flush().await.unwrap();
    assert!(world.ledger_shows("/new") && !world.ledger_shows(SECRET));
    assert_replays(&kernel, &run).await;
}

#[tokio::test]
async fn limits_and_the_proxy_come_from_the_policy() {
    let (world, (address, heard)) = (World::new(), echo().await);
    let (_kernel, run) = world.start(&policy("http: {maxResponseBytes: 5}")).await;
    let frame = run.call(get(&format!("http://{address}/a"))).await.allowed();
    assert_eq!(frame.result().unwrap()["body"], "/a ");
    assert_eq!(frame.result().unwrap()["truncated"], true);

    let (_kernel, run) = world.start(&policy("http: {timeoutSeconds: 1}")).await;
    let frame = run.call(get(&format!("http://{address}/silent"))).await.allowed();
    let fault = frame.result().unwrap_err();
    assert!(fault.kind() == FaultKind::Timeout && fault.to_string().contains("1s"), "{fault}");

    let keys = format!("http: {{proxy: {{url: 'http://{address}'}}}}");
    let (_kernel, run) = world.start(&policy(&keys)).await;
    let url = format!("http://{}/far", echo().await.0);
    assert!(run.call(get(&url)).await.allowed().succeeded());
    assert_eq!(heard.lock().unwrap().last().unwrap(), &format!("{url} none"));
}

#[test]
fn what_is_missing_stops_the_start_and_says_where_it_was_sought() {
    let world = World::new();
    world.write("ws/empty", "\n");
    world.write("ws/lines", &format!("{SECRET}\n{SECRET}"));
    let credential = |secret| format!("credentials: {{shop: {{host: a.test, secret: {secret}}}}}");
    let proxy = "http: {proxy: {url: 'http://p.test', user: ann, password: {env: NOT_SET}}}";
    for (keys, words) in [
        (credential("{env: NOT_SET}"), "NOT_SET for the credential `shop`: it is not set"),
        (credential("{file: ~/gone}"), "home/gone for the credential `shop`: No such file"),
        (credential("{file: empty}"), "it is empty"),
        (credential("{file: lines}"), "one line"),
        (proxy.into(), "NOT_SET for the proxy's password"),
        ("http: {rootCertificates: lines}".into(), "lines in http.rootCertificates"),
    ] {
        let Err(Error::Driver(error)) = world.builder(&policy(&keys)).build() else {
            panic!("{keys}")
        };
        assert!(
            error.to_string().contains(words) && !error.to_string().contains(SECRET),
            "{error}"
        );
    }
}

#[test]
fn mistakes_are_found_before_any_secret_is_read() {
    let world = World::new();
    let with = |keys| format!("credentials: {{a: {{secret: {{env: NOT_SET}}, {keys}}}}}");
    for (keys, words) in [
        (
            format!("credentials: {{a: {{host: a.test, secret: {SECRET}}}}}"),
            "never holds the secret",
        ),
        ("credentials: {a: {host: a.test, secret: {env: $A}}}".into(), "bare name"),
        (with("host: '*'"), "name the host"),
        (with("host: 'https://a.test'"), "no scheme"),
        (with("host: a.test, methods: [TRACE]"), "one or more of GET"),
        (with("host: a.test, pathPrefix: v1"), "begins with `/`"),
        (with("host: a.test, header: Host"), "redirect or smuggle"),
        (with("host: a.test, header: A, query: b"), "one place"),
        (with("host: a.test, basic: {user: 'a:b'}"), "has no `:`"),
        (with("host: a.test, method: GET"), "method"),
        (format!("http: {{proxy: {{url: 'http://ann:{SECRET}@p.test'}}}}"), "holds no login"),
        ("http: {proxy: {url: 'p.test:3128'}}".into(), "is like"),
        ("http: {proxy: {url: 'http://p.test', user: ann}}".into(), "both"),
        ("http: {timeoutSeconds: 0}".into(), "from 1 to 86400"),
    ] {
        let Err(Error::Policy(mistakes)) = world.builder(&policy(&keys)).build() else {
            panic!("{keys}")
        };
        let message = mistakes.iter().next().unwrap().message();
        assert!(message.contains(words) && !message.contains(SECRET), "{keys}: {message}");
    }
}
