use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use super::{OPEN, hook, lets_through, recorded, rounds, write, write_request, written};
use crate::machine::{Machine, text};

#[test]
fn thirty_two_hooks_at_once_share_one_new_ledger_and_one_run() {
    let (machine, waves) = (Machine::new(), rounds(1, 30));
    for wave in 0..waves {
        let start = |n| hook(&machine, machine.command("hook claude-code"), &format!("{wave}-{n}"));
        let hooks: Vec<_> = (0..32).map(start).collect();
        assert_eq!(hooks.into_iter().map(lets_through).filter(|through| *through).count(), 32);
    }
    assert_eq!(recorded(&machine, "").0.len(), 32 * waves);
    assert_eq!(machine.json("runs list").as_array().unwrap().len(), 1);
}

#[test]
fn a_client_that_vanishes_at_any_byte_leaves_no_call_open() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(OPEN);
    let (url, run) = (text(&sidecar.started["url"]), sidecar.open("ann"));
    for n in 0..rounds(60, 3000) {
        let (address, request) = write_request(&url, &run, &n.to_string());
        let sent = if n % 2 == 0 { request.len() } else { n * 37 % request.len() };
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(&request.as_bytes()[..sent]).unwrap();
        std::thread::sleep(Duration::from_micros(n as u64 * 53 % 2000));
    }
    assert_eq!(write(&url, &run, "honest").unwrap()["verdict"], "allow");
    let start = Instant::now();
    while recorded(&machine, "") != (written(&machine), 0) {
        assert!(start.elapsed() < Duration::from_secs(60), "records and files do not agree");
    }
}
