use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::*;

const TLS: &str = "--tls-cert ../cert.pem --tls-key ../key.pem";

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> (rcgen::Certificate, KeyPair) {
        let (params, key) =
            (CertificateParams::new(["sidecar.test".into()]), KeyPair::generate().unwrap());
        (params.unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    fn certify(&self, machine: &Machine) {
        let (certificate, key) = self.issue();
        machine.write("cert.pem", &certificate.pem());
        machine.write("key.pem", &key.serialize_pem());
    }

    /// The status of opening a run as a client that trusts this, with a certificate from `issuer`.
    fn open(&self, sidecar: &Sidecar, issuer: Option<&Self>, token: &str) -> Option<u16> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is light to build"
        )]
        let config =
            ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config =
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = match issuer.map(Self::issue) {
            Some((certificate, key)) => {
                let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
                config.with_client_auth_cert(vec![certificate.der().clone()], key).unwrap()
            }
            None => config.with_no_client_auth(),
        };
        let client = ClientConnection::new(Arc::new(config), "sidecar.test".try_into().unwrap());
        let stream =
            StreamOwned::new(client.unwrap(), TcpStream::connect(sidecar.address()).unwrap());
        let headers = ["Host: sidecar.test", &bearer(token)];
        Some(exchange(stream, "POST /v1/runs", &headers, br#"{"principalId": "ann"}"#).ok()?.status)
    }
}

#[test]
fn tls_serves_its_clients_and_takes_a_new_certificate() {
    let (machine, authority, next) = (Machine::new(), Authority::new(), Authority::new());
    authority.certify(&machine);
    let sidecar = serve(&machine, TLS);
    assert!(text(&sidecar.started["url"]).starts_with("https://"));
    let _stalled = TcpStream::connect(sidecar.address()).unwrap();
    assert!(
        exchange(TcpStream::connect(sidecar.address()).unwrap(), "GET /health", &[], b"").is_err()
    );
    assert_eq!(
        (authority.open(&sidecar, None, HOST), next.open(&sidecar, None, HOST)),
        (Some(201), None)
    );
    next.certify(&machine);
    eventually("it is presented", || next.open(&sidecar, None, HOST) == Some(201));
}

#[test]
fn mutual_tls_needs_the_right_certificate_and_still_a_token() {
    let (machine, server, clients) = (Machine::new(), Authority::new(), Authority::new());
    server.certify(&machine);
    machine.write("ca.pem", &clients.0.pem());
    let sidecar = serve(&machine, &format!("{TLS} --tls-client-ca ../ca.pem"));
    let tries =
        [(None, HOST), (Some(&server), HOST), (Some(&clients), "guess"), (Some(&clients), HOST)];
    let statuses = tries.map(|(issuer, token)| server.open(&sidecar, issuer, token));
    assert_eq!(statuses, [None, None, Some(403), Some(201)]);
}

#[test]
fn unsound_settings_stop_the_start_and_say_why() {
    let machine = Machine::new();
    Authority::new().certify(&machine);
    machine.write("other.pem", &KeyPair::generate().unwrap().serialize_pem());
    for (flags, cause) in [
        ("--tls-cert ../cert.pem", "--tls-key"),
        ("--tls-client-ca ../cert.pem", "--tls-cert"),
        ("--tls-cert ../key.pem --tls-key ../key.pem", "holds no certificate"),
        ("--tls-cert ../cert.pem --tls-key ../cert.pem", "no unencrypted private key"),
        ("--tls-cert ../cert.pem --tls-key ../other.pem", "must be the key of"),
        ("--host 0.0.0.0 --dangerous-no-auth", "needs authentication"),
        ("--trusted-proxy 127.0.0.1 --dangerous-no-auth", "needs authentication"),
        ("--socket docs/report.md", "cannot listen on"),
        ("--rate-limit 0", "1 or more"),
    ] {
        let ran = machine.run(&format!("sidecar --port 0 --exit-with-stdin {flags}"));
        assert!(ran.status == 2 && ran.err.contains(cause), "{flags}: {}", ran.err);
    }
    assert!(machine.path("ws/docs/report.md").is_file());
}

#[test]
fn a_unix_socket_is_the_owners_and_outlives_a_crash() {
    let machine = Machine::new();
    let line = format!("sidecar --json --log-level off --socket ../s --auth-token {HOST}");
    drop(Sidecar::start(&mut machine.command(&line)));
    let mut sidecar = Sidecar::start(&mut machine.command(&line));
    assert_eq!(sidecar.started["url"], Value::Null);
    assert_eq!(machine.path("s").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(machine.run(&format!("{line} --exit-with-stdin")).status, 2);

    let open = |headers: &[&str]| {
        let stream = UnixStream::connect(machine.path("s")).unwrap();
        exchange(stream, "POST /v1/runs", headers, br#"{"principalId": "ann"}"#).unwrap().status
    };
    assert_eq!((open(&["Host: any"]), open(&["Host: any", &bearer(HOST)])), (401, 201));
    signal(&sidecar, "TERM");
    assert!(sidecar.child.wait().unwrap().success() && !machine.path("s").exists());
}

#[test]
fn a_call_in_flight_finishes_before_the_sidecar_stops() {
    let (machine, site) = (Machine::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = site.local_addr().unwrap().to_string();
    let policy = Site { address: address.clone(), requests: Arc::default() }.policy();
    let mut sidecar =
        machine.sidecar_with(&policy, &format!("--auth-token {HOST} --shutdown-grace 120"));
    let (run, _idle) = (sidecar.open("ann"), TcpStream::connect(sidecar.address()).unwrap());
    std::thread::scope(|scope| {
        let call = scope
            .spawn(|| sidecar.call(&run, "http.get", json!({"url": format!("http://{address}/")})));
        let mut fetch = site.accept().unwrap().0;
        assert!(fetch.read(&mut [0; 4096]).unwrap() > 0);
        signal(&sidecar, "TERM");
        eventually("it takes no more", || TcpStream::connect(sidecar.address()).is_err());
        fetch.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nlate").unwrap();
        assert_eq!(call.join().unwrap()["frame"]["content"]["body"], "late");
    });
    eventually("it exits", || sidecar.child.try_wait().unwrap().is_some_and(|exit| exit.success()));
    assert_eq!(machine.json("audit verify")["unanchored"], 0);
}

#[test]
fn a_private_sidecar_goes_with_its_parent() {
    let machine = Machine::new();
    let mut command = machine.command("sidecar --port 0 --json --log-level off --exit-with-stdin");
    let mut sidecar = Sidecar::start(command.stdin(Stdio::piped()));
    assert_eq!(sidecar.send("GET /ready", &[], b"").0, 200);
    drop(sidecar.child.stdin.take());
    eventually("it exits", || sidecar.child.try_wait().unwrap().is_some_and(|exit| exit.success()));
}
