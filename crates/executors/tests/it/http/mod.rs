//! What goes on the wire, and what comes back.

mod credentials;
mod echoes;
mod proxy;

use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::json;
use tokio::io::AsyncWriteExt;
use writgate_core::{Access, Code, Effect, FaultKind, Label, Source};

use crate::addresses::{get, on_loopback, resolving_to};
use crate::rig::{allowed, denied, failed, result};
use crate::server::{Server, moved, ok, response};

fn gzip(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn each_method_has_its_facts() {
    let server = Server::new(|_| response(204, "", "")).await;
    let rig = on_loopback(resolving_to(&[])).await;
    for (method, body, effect, access) in [
        ("get", "", Effect::Fetch, Access::Read),
        ("get", "data", Effect::Fetch, Access::Write),
        ("head", "", Effect::Fetch, Access::Read),
        ("options", "", Effect::Fetch, Access::Read),
        ("post", "", Effect::Send, Access::Write),
        ("put", "data", Effect::Send, Access::Write),
        ("patch", "data", Effect::Send, Access::Write),
        ("delete", "", Effect::Delete, Access::Write),
    ] {
        let (name, args) =
            (format!("http.{method}"), json!({"url": server.url("/"), "body": body}));
        let facts = rig.facts(&name, args.clone()).await.unwrap();
        assert_eq!((facts.effect, facts.hosts().next().unwrap().access), (effect, access));
        assert_eq!(facts.content_args, ["body", "headers"]);

        let frame = allowed(rig.call(&name, args).await);
        assert!(frame.succeeded());
        assert!(frame.labels().iter().eq([&Label::new(Source::Web, "127.0.0.1")]));
        assert!(server.last().starts_with(&method.to_uppercase()) && server.last().ends_with(body));
    }
}

#[tokio::test]
async fn json_goes_out_and_comes_back_and_cookies_are_not_kept() {
    let headers =
        "Content-Type: application/problem+json\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n";
    let server = Server::new(|_| response(404, headers, r#"{"id":12345678901234567890123}"#)).await;
    let rig = on_loopback(resolving_to(&[])).await;
    let url = format!("http://ann:p%40ss@{}/", server.host());
    let args = json!({"url": url, "headers": {"X-Page": 2, "X-None": null}, "body": {"n": [1]}});

    let frame = allowed(rig.call("http.post", args).await);
    let answer = frame.result().unwrap();
    assert!(!frame.succeeded() && answer["status"] == 404);
    assert_eq!(answer["body"].to_string(), r#"{"id":12345678901234567890123}"#);
    assert_eq!(answer["headers"]["set-cookie"], "a=1, b=2");
    for sent in ["x-page: 2", "type: application/json", "Basic YW5uOnBAc3M=", r#"{"n":[1]}"#] {
        assert!(server.last().contains(sent), "{sent} in {}", server.last());
    }
    result(rig.call("http.post", json!({"url": server.url("/")})).await);
    assert!(!server.last().contains("cookie") && server.last().contains("content-length: 0"));
}

#[tokio::test]
async fn bodies_are_decoded() {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
    let mut bare = DeflateEncoder::new(Vec::new(), Compression::fast());
    zlib.write_all(b"pear").and(bare.write_all(b"pear")).unwrap();
    let rig = on_loopback(resolving_to(&[])).await;
    for (header, sent, text) in [
        ("Content-Type: text/plain; charset=\"ISO-8859-1\"", b"caf\xe9".to_vec(), "café"),
        ("Content-Type: text/html", b"<meta charset=sjis>\x93\xfa".into(), "<meta charset=sjis>日"),
        ("Content-Type: text/plain", b"\xff\xfeh\0i\0".into(), "hi"),
        ("Content-Type: text/plain", b"12".into(), "12"),
        ("Content-Type: application/json", b"{broken".into(), "{broken"),
        ("Content-Encoding: gzip", gzip(b"pear"), "pear"),
        ("Content-Encoding: deflate", zlib.finish().unwrap(), "pear"),
        ("Content-Encoding: deflate", bare.finish().unwrap(), "pear"),
        ("Content-Encoding: UTF-8", b"pear".into(), "pear"),
    ] {
        let server = Server::new(move |_| response(200, &format!("{header}\r\n"), &sent)).await;
        assert_eq!(result(get(&rig, server.url("/")).await)["body"], text, "{header}");
    }
    for (coding, words) in [("gzip", "damaged"), ("br", "not asked"), ("gzip,gzip,gzip", "twice")] {
        let header = format!("Content-Encoding: {coding}\r\n");
        let server = Server::new(move |_| response(200, &header, "junk")).await;
        failed(get(&rig, server.url("/")).await, FaultKind::Failed, words);
    }
}

#[tokio::test]
async fn a_long_body_is_cut_between_words_and_says_so() {
    let server = Server::new(|target| match target {
        "/bomb" => response(200, "Content-Encoding: gzip\r\n", gzip(&b"abcdef ".repeat(50_000))),
        // The rest never comes, so only a reader that stops at its limit can finish.
        "/endless" => [&b"HTTP/1.1 200 X\r\n\r\n"[..], &b"abcdef ".repeat(5000)].concat(),
        _ => response(200, "", "x".repeat(10_000)),
    })
    .await;
    let rig = on_loopback(resolving_to(&[]).with_max_response(10_000)).await;
    for target in ["/bomb", "/endless"] {
        let answer = result(get(&rig, server.url(target)).await);
        assert_eq!(answer["body"], "abcdef ".repeat(1428));
        assert_eq!(answer["truncated"], true);
    }
    let whole = result(get(&rig, server.url("/fits")).await);
    assert!(whole["body"] == "x".repeat(10_000) && whole.get("truncated").is_none());
}

#[tokio::test]
async fn a_bomb_inside_a_bomb_is_cut_too() {
    let gibibyte = gzip(&gzip(&[b' '; 1 << 20]).repeat(1024)[..]);
    let header = "Content-Encoding: gzip, gzip\r\n";
    let server = Server::new(move |_| response(200, header, &gibibyte)).await;
    let rig = on_loopback(resolving_to(&[]).with_max_response(100_000)).await;
    let answer = result(get(&rig, server.url("/")).await);
    assert!(answer["truncated"] == true && answer["body"] == " ".repeat(100_000));
}

#[tokio::test]
async fn a_body_that_drips_for_ever_runs_out_of_time() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let dripping = tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.readable().await.unwrap();
        let mut next = &b"HTTP/1.1 200 X\r\n\r\n"[..];
        while stream.write_all(next).await.is_ok() {
            next = b"a";
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    });
    let rig = on_loopback(resolving_to(&[]).with_timeout(Duration::from_millis(300))).await;
    failed(get(&rig, url).await, FaultKind::Timeout, "in full within 300ms");
    dripping.await.unwrap();
}

#[tokio::test]
async fn faults_name_the_cause_and_no_credential() {
    let server = Server::new(|target| match target.split('?').next().unwrap() {
        "/hang-up-midway" => b"HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\nabc".into(),
        "/astray" => moved(302, "http://[?token=FAKE"),
        _ => Vec::new(),
    })
    .await;
    let unheard = tokio::net::TcpSocket::new_v4().unwrap();
    unheard.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = |port, path| format!("http://ann:FAKE@127.0.0.1:{port}{path}?token=FAKE");
    let rig = on_loopback(resolving_to(&[])).await;
    for (url, words) in [
        (url(unheard.local_addr().unwrap().port(), "/"), "refused"),
        (url(server.port, "/hang-up"), "connection closed"),
        (url(server.port, "/hang-up-midway"), "end of file"),
        (url(server.port, "/astray"), "cannot follow the redirect"),
    ] {
        let message = failed(get(&rig, url).await, FaultKind::Failed, words);
        assert!(message.contains("127.0.0.1") && !message.contains("FAKE"), "{message}");
    }
    assert_eq!(server.requests().len(), 3, "nothing is sent twice");

    let hasty = on_loopback(resolving_to(&[]).with_timeout(Duration::from_millis(20))).await;
    failed(get(&hasty, url(server.port, "/silent")).await, FaultKind::Timeout, "within 20ms");
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_facts() {
    let server = Server::new(ok).await;
    let rig = on_loopback(resolving_to(&[])).await;
    let framing = "Host content-length Transfer_Encoding Connection Upgrade Proxy-Authorization";
    let framing = framing.split(' ').map(|name| (json!({name: "FAKE"}), "redirect or smuggle"));
    for (headers, words) in framing.chain([
        (json!({"X-HTTP-Method-Override": "DELETE"}), "change the method"),
        (json!({"X-A": "FAKE\r\nHost: b"}), "line break"),
        (json!({"Authorization: FAKE": ""}), "letters, digits"),
        (json!({"X-A": {"b": "FAKE"}}), "must be a string"),
        (json!({"X-A": "x".repeat(70_000)}), "65536 bytes"),
        (json!({"X-A": vec!["x"; 101]}), "100 headers"),
        (json!("FAKE"), "is an object"),
    ]) {
        let args = json!({"url": server.url("/"), "headers": headers});
        let refusal = rig.facts("http.get", args.clone()).await.unwrap_err();
        assert_eq!(refusal.facts().unwrap().hosts().count(), 1);
        let reason = denied(rig.call("http.get", args).await, Code::InvalidArguments, words);
        assert!(!reason.contains("FAKE"), "{reason}");
    }
    for (url, words) in [
        (format!("ftp://{}/", server.host()), "http:// or https://"),
        ("just words".into(), "is not a URL"),
        (server.url(&"/a".repeat(17_000)), "32768 bytes"),
    ] {
        denied(get(&rig, url).await, Code::InvalidArguments, words);
    }
    denied(
        get(&rig, "file:///notes.txt".to_owned()).await,
        Code::HostNotAllowed,
        "http:// or https://",
    );
    assert_eq!(server.connections(), 0);
    assert_eq!(result(get(&rig, server.url(&"/a".repeat(16_000))).await)["body"], "ok");
}

#[tokio::test]
async fn redirects_keep_the_method_rules_and_leave_credentials_behind() {
    let b = Server::new(ok).await;
    let elsewhere = b.url("/");
    let a = Server::new(move |target| match target.trim_start_matches('/') {
        "end" => ok(target),
        "away" => moved(307, &elsewhere),
        status => moved(status.parse().unwrap(), "/end"),
    })
    .await;
    let rig = on_loopback(resolving_to(&[])).await;
    let headers = json!({"X-Api-Key": "FAKE", "Accept": "text/csv", "Content-Type": "text/csv"});
    let args = |url| json!({"url": url, "headers": headers, "body": "a,b"});
    for (method, status, next) in [
        ("http.post", "/301", "GET"),
        ("http.post", "/302", "GET"),
        ("http.put", "/302", "PUT"),
        ("http.put", "/303", "GET"),
        ("http.post", "/307", "POST"),
        ("http.delete", "/308", "DELETE"),
    ] {
        result(rig.call(method, args(a.url(status))).await);
        let sent = a.last();
        assert!(sent.starts_with(&format!("{next} /end")) && sent.contains("FAKE"), "{sent}");
        assert_eq!([sent.ends_with("a,b"), sent.contains("content-type")], [next != "GET"; 2]);
    }
    result(rig.call("http.post", args(format!("http://ann:pw@{}/away", a.host()))).await);
    let sent = b.last();
    assert!(sent.contains("accept: text/csv") && sent.ends_with("a,b"), "{sent}");
    assert!(!sent.contains("FAKE") && !sent.contains("authorization"), "{sent}");
}
