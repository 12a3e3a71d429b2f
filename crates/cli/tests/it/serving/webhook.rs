use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use hmac::{Hmac, KeyInit, Mac};

use super::*;

const SECRET: &str = "a-secret-for-the-webhook";

fn sign(secret: &str, id: &str, seconds: &str, body: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let mac = mac.chain_update(format!("{id}.{seconds}.{body}")).finalize().into_bytes();
    format!("v1,{}", base64::prelude::BASE64_STANDARD.encode(mac))
}

/// A chat's end of the webhook, which fails its first `failures` notices. It gives the flags that
/// name it, and each notice that it took and whose signature holds.
fn chat(failures: usize) -> (String, Receiver<Value>) {
    let (listener, (sender, notices)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
            let pair =
                |line: String| line.split_once(": ").map(|(a, b)| (a.to_owned(), b.to_owned()));
            let head: BTreeMap<_, _> = lines.filter_map(pair).collect();
            let (Some(length), mut body) = (head.get("content-length"), String::new()) else {
                continue;
            };
            reader.take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
            let signed = sign(SECRET, &head["webhook-id"], &head["webhook-timestamp"], &body);
            let taken = number >= failures && signed == head["webhook-signature"];
            let status = if taken { 204 } else { 500 };
            drop(write!(&stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n"));
            if taken {
                drop(sender.send(serde_json::from_str(&body).unwrap()));
            }
        }
    });
    (
        format!("--approval-webhook http://{address}/hook --approval-webhook-secret {SECRET}"),
        notices,
    )
}

fn next(notices: &Receiver<Value>) -> Value {
    notices.recv_timeout(Duration::from_secs(60)).unwrap()
}

fn yes(notice: &Value) -> String {
    let data = &notice["data"];
    json!({"approvalId": data["approvalId"], "ticket": data["ticket"], "approve": true, "by": "on-call"})
        .to_string()
}

/// Sends `sent` with a signature that `secret` made of `signed`, `age` seconds ago.
fn answer(sidecar: &Sidecar, secret: &str, age: u64, signed: &str, sent: &str) -> u16 {
    let seconds =
        (SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() - age).to_string();
    let signature = format!("webhook-signature: v1,old {}", sign(secret, "m1", &seconds, signed));
    let headers = ["webhook-id: m1", &format!("webhook-timestamp: {seconds}"), &signature];
    sidecar.send("POST /v1/webhooks/approvals", &headers, sent.as_bytes()).0
}

#[test]
fn only_a_fresh_signed_answer_counts_and_only_once() {
    let (machine, (flags, notices)) = (Machine::new(), chat(1));
    let sidecar = serve(&machine, &flags);
    let run = sidecar.open("ann");
    let approval = hold(&sidecar, &run, "a");
    let notice = next(&notices);
    assert_eq!(notice["data"]["args"]["path"], "a");
    let (yes, echo) = (yes(&notice), notice.to_string());

    for token in [HOST, &run.token] {
        assert_eq!(
            sidecar.send("POST /v1/webhooks/approvals", &[&bearer(token)], yes.as_bytes()).0,
            401
        );
        assert_eq!(answer(&sidecar, token, 0, &yes, &yes), 403);
    }
    assert_eq!(answer(&sidecar, SECRET, 600, &yes, &yes), 403);
    assert_eq!(answer(&sidecar, SECRET, 0, &yes.replace("true", "false"), &yes), 403);
    assert_eq!(answer(&sidecar, SECRET, 0, &echo, &echo), 400);
    assert_eq!(write(&sidecar, &run, "a")["verdict"], "ask");

    assert_eq!(answer(&sidecar, SECRET, 0, &yes, &yes), 200);
    assert_eq!(sidecar.get(&approval, &run.token).1["answeredBy"], "on-call via webhook");
    let again = || text(&write(&sidecar, &run, "a")["verdict"]);
    assert_eq!([again(), again()], ["allow", "ask"]);
    assert_eq!(answer(&sidecar, SECRET, 0, &yes, &yes), 409);
    assert_eq!(again(), "ask");
}

#[test]
fn an_answer_for_one_ledger_is_no_answer_for_another() {
    let execute = json!({"principalId": "ann", "toolClass": "file", "action": "write", "params": {"path": "a", "content": ""}});
    let [(_first, _, theirs), (_second, sidecar, ours)] = [(); 2].map(|()| {
        let (machine, (flags, notices)) = (Machine::new(), chat(0));
        let sidecar = serve(&machine, &flags);
        sidecar.post("/execute", HOST, execute.clone());
        (machine, sidecar, next(&notices))
    });
    assert_eq!(theirs["data"]["approvalId"], ours["data"]["approvalId"]);
    let statuses = [yes(&theirs), yes(&ours)].map(|body| answer(&sidecar, SECRET, 0, &body, &body));
    assert_eq!(statuses, [403, 200]);
}

#[test]
fn two_sidecars_on_a_ledger_send_each_notice_once() {
    let (machine, (flags, notices)) = (Machine::new(), chat(0));
    let flags = format!("--auth-token {HOST} --no-watch {flags}");
    let sidecars = [(); 2].map(|()| machine.sidecar_with(CAREFUL, &flags));
    let run = sidecars[0].open("ann");
    // Each sidecar looks at all that wait when it holds a call.
    for (number, sidecar) in sidecars.iter().cycle().take(4).enumerate() {
        let approval = hold(sidecar, &run, &number.to_string());
        assert_eq!(next(&notices)["data"]["args"]["path"], number.to_string());
        assert_eq!(sidecar.get(&approval, &run.token).1["attended"], true);
    }
}

#[test]
fn a_notice_whose_claim_has_lapsed_is_sent_though_nothing_else_is_recorded() {
    let (machine, (flags, notices)) = (Machine::new(), chat(0));
    let sidecar = serve(&machine, "");
    let id = text(&write(&sidecar, &sidecar.open("ann"), "a")["approvalId"]);
    drop(sidecar);
    let lapsed =
        "INSERT INTO entries SELECT 'sidecar/notice/' || ?1, 'x', max(at) + 1 FROM records";
    let ledger = rusqlite::Connection::open(machine.path("state/ledger.db")).unwrap();
    ledger.execute(lapsed, [&id]).unwrap();

    let _sidecar = serve(&machine, &flags);
    assert_eq!(next(&notices)["data"]["approvalId"], id);
}

#[test]
fn a_webhook_that_takes_no_notice_is_nobody_to_wait_for() {
    let (machine, (flags, _)) = (Machine::new(), chat(usize::MAX));
    let sidecar = machine.sidecar_with(CAREFUL, &format!("--auth-token {HOST} {flags}"));
    let run = sidecar.open("ann");
    let approval = hold(&sidecar, &run, "a");
    assert_eq!(sidecar.get(&format!("{approval}?wait=60"), &run.token).1["attended"], false);

    let ran =
        machine.run(&format!("sidecar --port 0 --exit-with-stdin --auth-token {SECRET} {flags}"));
    assert!(ran.status == 2 && ran.err.contains("also another credential"), "{}", ran.err);
}

#[test]
fn a_chat_gets_no_secret_and_cannot_approve_what_a_mask_may_hide() {
    let (machine, (flags, notices)) = (Machine::new(), chat(0));
    let sidecar = serve(&machine, &flags);
    let run = sidecar.open("ann");
    let notice = |content: &str| {
        sidecar.call(&run, "file.write", json!({"path": "a", "content": content}));
        let notice = next(&notices);
        assert!(!notice.to_string().contains("hunter2"), "{notice}");
        notice
    };
    let send = |body: String| answer(&sidecar, SECRET, 0, &body, &body);

    let plain = notice("Authorization: Bearer hunter2hunter2hunter2");
    assert_eq!(plain["data"]["approvable"], true);
    assert_eq!(send(yes(&plain)), 200);

    let spaced = notice("password: \"correct horse hunter2\"");
    assert_eq!(spaced["data"]["approvable"], false);
    assert_eq!(send(yes(&spaced)), 403);
    assert_eq!(send(yes(&spaced).replace("true", "false")), 200);
}
