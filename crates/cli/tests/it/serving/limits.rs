use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

#[test]
fn one_principals_rate_is_not_anothers() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "--rate-limit 4/h");
    let (first, second, other) = (sidecar.open("ann"), sidecar.open("ann"), sidecar.open("bo"));
    assert!([&first, &second].iter().all(|run| read(&sidecar, run)["verdict"] == "allow"));

    let over = sidecar.exchange(&format!("GET {}", first.path("")), &[&bearer(&first.token)], b"");
    assert!(over.status == 429 && over.head.contains("retry-after: "), "{}", over.head);
    let execute =
        json!({"principalId": "ann", "toolClass": "file", "action": "read", "params": {}});
    let (status, body) = sidecar.post("/execute", HOST, execute);
    assert_eq!((status, &body["allowed"]), (429, &json!(false)));

    assert_eq!(read(&sidecar, &other)["verdict"], "allow");
    assert_eq!(sidecar.get(&first.path(""), OPERATOR).1["counters"]["requests"], 1);
}

#[test]
fn a_principal_at_its_limit_of_requests_in_flight_holds_up_nobody_else() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "--max-concurrent 1");
    let (run, other) = (sidecar.open("ann"), sidecar.open("bo"));
    let approval = hold(&sidecar, &run, "a");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let wait = || sidecar.get(&format!("{approval}?wait=120"), &run.token).0;
            eventually("the wait is let in", || wait() == 200);
        });
        eventually("the limit is met", || sidecar.get(&run.path(""), &run.token).0 == 429);
        assert_eq!(read(&sidecar, &other)["verdict"], "allow");
        assert_eq!(sidecar.post(&approval, OPERATOR, json!({"approve": true})).0, 200);
    });
    assert_eq!(write(&sidecar, &run, "a")["verdict"], "allow");
}

#[test]
fn slow_and_idle_clients_give_way() {
    let machine = Machine::new();
    let sidecar = serve(&machine, "--max-connections 16");
    let run = sidecar.open("ann");
    let half_body = format!(
        "POST {} HTTP/1.1\r\n{}\r\nContent-Length: 99\r\n\r\n{{",
        run.path("/calls"),
        bearer(&run.token)
    );
    let dawdle = |sent: &str| {
        let mut stream = TcpStream::connect(sidecar.address()).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    };
    let kinds = ["", "GET /hea", "GET /health HTTP/1.1\r\n\r\n", &half_body];
    let mut slow: Vec<_> = kinds.into_iter().cycle().take(48).map(dawdle).collect();

    // Left to their own deadlines, these 48 would keep the next client out for over a minute.
    let start = Instant::now();
    assert_eq!(read(&sidecar, &run)["verdict"], "allow");
    assert!(start.elapsed() < Duration::from_secs(25));
    assert_eq!(slow[0].read(&mut [0]).unwrap_or(0), 0);
}

#[test]
fn a_forwarded_address_counts_only_from_a_named_proxy() {
    let guesses = |flags: &str| {
        let machine = Machine::new();
        let sidecar = serve(&machine, &format!("--rate-limit 1/h {flags}"));
        let from = |chain: &str, start, token| {
            sidecar
                .exchange(start, &[&format!("X-Forwarded-For: {chain}"), &bearer(token)], b"")
                .status
        };
        let statuses = ["192.0.2.1", "192.0.2.2", "198.51.100.9, 192.0.2.1"]
            .map(|chain| from(chain, "GET /v1/approvals", "a guess"));
        assert_eq!(from("192.0.2.1", "GET /metrics", OPERATOR), 200);
        (statuses, from("127.0.0.1, 192.0.2.1", "GET /metrics", "a guess"))
    };
    assert_eq!(guesses("--trusted-proxy 127.0.0.0/8"), ([403, 403, 429], 401));
    assert_eq!(guesses("--trusted-proxy 192.0.2.200"), ([403, 429, 429], 200));
}
