//! Checksums, signatures and downloads.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256};

use super::archives::{gzip, skill};
use super::fails;
use crate::machine::Machine;

#[test]
fn proofs_are_read_in_the_forms_that_people_have() {
    let (machine, archive) = (Machine::new(), gzip(&skill(&[])));
    let signer = SigningKey::from_bytes(&[7; 32]);
    let (key, signature) = (signer.verifying_key().to_bytes(), signer.sign(&archive).to_bytes());
    let sum = hex::encode(Sha256::digest(&archive));
    for (name, bytes) in [("a.tgz", &archive[..]), ("raw.pub", &key), ("raw.sig", &signature)] {
        fs::write(machine.path("ws").join(name), bytes).unwrap();
    }
    let wrapped = |prefix| STANDARD.encode([STANDARD.decode(prefix).unwrap(), key.into()].concat());
    let pem = wrapped("MCowBQYDK2VwAyEA");
    let ssh = wrapped("AAAAC3NzaC1lZDI1NTE5AAAAIA==");
    machine
        .write("ws/pem", &format!("-----BEGIN PUBLIC KEY-----\n{pem}\n-----END PUBLIC KEY-----\n"));
    machine.write("ws/ssh", &format!("ssh-ed25519 {ssh} ann@desk\n"));
    machine.write("ws/sum", &format!("{sum}  a.tgz\n"));
    let lines = STANDARD.encode(signature);
    machine.write("ws/lines", &<[&str; 2]>::from(lines.split_at(76)).join("\n"));

    for (sha256, key, signature) in [
        (sum.to_uppercase(), hex::encode(key), hex::encode(signature)),
        (format!("sha256:{sum}"), STANDARD.encode(key), URL_SAFE_NO_PAD.encode(signature)),
        ("sum".into(), "raw.pub".into(), "raw.sig".into()),
        ("sum".into(), "pem".into(), "lines".into()),
        ("sum".into(), "ssh".into(), "lines".into()),
    ] {
        let flags = format!("--sha256 {sha256} --public-key {key} --signature {signature}");
        let installed = machine.json(&format!("skill install a.tgz --force {flags}"));
        assert!(installed["signed"] == true && installed["sha256"] == sum);
    }
}

#[test]
fn the_checksum_and_then_the_signature_come_before_extraction() {
    let machine = Machine::new();
    machine.write("ws/a.tgz", "no archive");
    let signer = SigningKey::from_bytes(&[7; 32]);
    let key = format!("--public-key {}", hex::encode(signer.verifying_key()));
    let signed = |text: &[u8]| format!("--signature {}", hex::encode(signer.sign(text).to_bytes()));
    let (right, wrong) = (signed(b"no archive"), signed(b"another"));
    // A key of small order, with which this signature would pass for any message.
    let (weak, zeros) = (format!("01{}", "00".repeat(31)), "00".repeat(32));
    for (flags, status, words) in [
        (format!("--sha256 {zeros} {key} {wrong}"), 1, "checksum does not match"),
        (format!("{key} {wrong}"), 1, "not this key's"),
        (format!("--public-key {weak} --signature {weak}{zeros}"), 1, "not this key's"),
        (format!("{key} {right}"), 1, "not a .tar.gz"),
        (format!("{key} --signature a.tgz"), 1, "64 bytes"),
        (format!("{key} --signature missing.sig"), 2, "--signature is neither"),
        (format!("--public-key a.tgz {right}"), 2, "32 bytes"),
        ("--sha256 a.tgz".into(), 2, "64 hex digits"),
        (key, 1, "no signature"),
        (right, 2, "without a public key"),
    ] {
        fails(&machine, &format!("a.tgz {flags}"), status, words);
    }
    assert!(!machine.path("ws/skills").exists());
}

/// Serves a skill at `/skill` to `ann:FAKE`, and misbehaves at other paths.
fn server() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let (status, body) = match head.split([' ', '?']).nth(1).unwrap() {
                "/skill" if head.contains("Basic YW5uOkZBS0U=") => ("200 X", gzip(&skill(&[]))),
                "/latest" => ("302 X\r\nLocation: /skill", Vec::new()),
                "/round" => ("302 X\r\nLocation: /round?token=FAKE", Vec::new()),
                "/huge" => ("200 X\r\nContent-Length: 99999999999", Vec::new()),
                "/endless" => ("200 X", vec![0; 65 << 20]),
                "/short" => ("200 X\r\nContent-Length: 99", b"abc".into()),
                _ => ("404 X", Vec::new()),
            };
            let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n");
            drop(stream.write_all(&[head.as_bytes(), &body].concat()));
        }
    });
    address
}

#[test]
fn a_download_is_bounded_and_shows_no_credential() {
    let (machine, address) = (Machine::new(), server());
    let url = |path| format!("http://ann:FAKE@{address}{path}?token=FAKE");
    for (url, status, words) in [
        (url("/gone"), 2, "answered 404"),
        (url("/round"), 2, "10 redirects"),
        (url("/short"), 2, "cannot download from 127.0.0.1"),
        (url("/huge"), 1, "64 MiB"),
        (url("/endless"), 1, "64 MiB"),
        (url("/").replace("http", "ftp"), 2, "http(s) URL"),
    ] {
        let shown = fails(&machine, &format!("{url} --json"), status, words);
        assert!(!shown.contains("FAKE"), "{shown}");
    }
    let installed = machine.json(&format!("skill install {}", url("/latest")));
    assert!(installed["name"] == "tidy" && !installed.to_string().contains("FAKE"));
}
