//! Sidecars that follow a control plane.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{POLICY, eventually};
use crate::machine::{HOST, Machine, OPERATOR, Run, Sidecar, text};

pub(super) const FLEET: &str = "fleet-token-for-tests";

pub(super) fn plane(machine: &Machine) -> Sidecar {
    let tokens = format!("--auth-token {FLEET} --operator-token {OPERATOR}");
    serve(machine, &format!("control-plane --port 0 --json --policy ../policy.yaml {tokens}"))
}

fn serve(machine: &Machine, line: &str) -> Sidecar {
    Sidecar::start(machine.command(line).env("WRITGATE_LOG_LEVEL", "off"))
}

fn follow(url: &str, key: &Value) -> String {
    let (tokens, key) = (format!("--auth-token {HOST} --operator-token {OPERATOR}"), text(key));
    format!(
        "sidecar --port 0 --json {tokens} --control-plane {url} --control-plane-key {key} \
         --control-plane-token {FLEET}"
    )
}

fn may_read(sidecar: &Sidecar, run: &Run) -> bool {
    sidecar.call(run, "file.read", json!({"path": "docs/report.md"}))["verdict"] == "allow"
}

fn opens(sidecar: &Sidecar) -> bool {
    sidecar.post("/v1/runs", HOST, json!({"principalId": "ann"})).0 == 201
}

fn stricter() -> String {
    POLICY.replace("./private/**", "./docs/**")
}

#[test]
fn a_change_of_policy_and_a_halt_reach_every_sidecar() {
    let centre = Machine::new();
    centre.write("base.yaml", POLICY);
    centre.write("policy.yaml", "name: top\nextends: ./base.yaml");
    let plane = plane(&centre);
    let line = follow(&text(&plane.started["url"]), &plane.started["publicKey"]);
    let machines = [Machine::new(), Machine::new()];
    let sidecars = machines.each_ref().map(|machine| serve(machine, &line));
    let all = |holds: &dyn Fn(&Sidecar) -> bool| sidecars.iter().all(holds);
    assert!(all(&|one| one.started["policy"] == "top" && may_read(one, &one.open("ann"))));

    centre.write("base.yaml", &stricter());
    eventually("the stricter policy", || all(&|one| !may_read(one, &one.open("ann"))));
    centre.write("base.yaml", POLICY);
    eventually("the first policy", || all(&|one| may_read(one, &one.open("ann"))));

    let runs = sidecars.each_ref().map(|one| one.open("ann"));
    assert_eq!(plane.post("/v1/halt", FLEET, json!({})).0, 403);
    assert_eq!(plane.post("/v1/halt", OPERATOR, json!({"reason": "a drill"})).1["halted"], true);
    eventually("the halt", || all(&|one| !opens(one)));
    let late = Machine::new();
    assert!(!opens(&serve(&late, &line)));

    centre.json("epoch new");
    eventually("the new epoch", || all(&opens));
    assert!(sidecars.iter().zip(&runs).all(|(one, run)| !may_read(one, run)));
    assert!(all(&|one| may_read(one, &one.open("ann"))));

    // The fleet's next word does not lift a halt that was ordered on one machine.
    machines[0].json("halt");
    centre.write("policy.yaml", "name: later\nextends: ./base.yaml");
    eventually("the next policy", || {
        all(&|one| one.get("/v1/policy", OPERATOR).1["name"] == "later")
    });
    assert_eq!(sidecars.each_ref().map(opens), [false, true]);

    // Nor one that was ordered there while the fleet was halted.
    machines[0].json("epoch new");
    plane.post("/v1/halt", OPERATOR, json!({}));
    eventually("the second halt", || all(&|one| !opens(one)));
    machines[0].json("halt");
    centre.json("epoch new");
    eventually("the third epoch", || opens(&sidecars[1]));
    centre.write("policy.yaml", "name: last\nextends: ./base.yaml");
    eventually("the last policy", || sidecars[0].get("/v1/policy", OPERATOR).1["name"] == "last");
    assert!(!opens(&sidecars[0]));
}

/// Stands between a sidecar and its control plane, and answers with whatever it was last given.
struct Relay {
    url: String,
    /// The answer, and how often it was sent. With none, it hangs up.
    state: Arc<Mutex<(Option<String>, usize)>>,
}

impl Relay {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = relay.state.clone();
        let answer = move |mut stream: TcpStream| {
            drop(stream.read(&mut [0; 4096]));
            if let (Some(body), sent) = &mut *state.lock().unwrap() {
                *sent += 1;
                let head = format!(
                    "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}",
                    body.len()
                );
                drop(write!(stream, "{head}\r\n\r\n{body}"));
            }
        };
        std::thread::spawn(move || listener.incoming().flatten().for_each(answer));
        relay
    }

    fn give(&self, bundle: Option<&Value>) {
        *self.state.lock().unwrap() = (bundle.map(Value::to_string), 0);
    }

    /// A sidecar that asks again has dealt with the first answer.
    fn deliver(&self, bundle: &Value) {
        self.give(Some(bundle));
        eventually("it asks twice", || self.state.lock().unwrap().1 >= 2);
    }
}

#[test]
fn a_sidecar_takes_only_signed_later_bundles_and_keeps_the_last_through_an_outage() {
    let (centre, machine, relay) = (Machine::new(), Machine::new(), Relay::start());
    let bundle_of = |machine: &Machine, policy: &str| {
        machine.write("policy.yaml", policy);
        let plane = plane(machine);
        (plane.get("/v1/bundle", FLEET).1, plane.started["publicKey"].clone())
    };
    let (old, key) = bundle_of(&centre, POLICY);
    let (strict, _) = bundle_of(&centre, &stricter());
    let (strangers, _) = bundle_of(&Machine::new(), POLICY);
    let mut edited = strangers.clone();
    edited["signature"] = strict["signature"].clone();
    let line = follow(&relay.url, &key);

    for (given, said) in [(None, "cannot be reached"), (Some(&strangers), "trusted key")] {
        relay.give(given);
        let ran = machine.run(&line);
        assert!(ran.status == 2 && ran.err.contains(said), "{}", ran.err);
    }
    relay.give(Some(&strict));
    let sidecar = serve(&machine, &line);
    for refused in [&old, &strangers, &edited, &json!("nonsense")] {
        relay.deliver(refused);
        assert!(!may_read(&sidecar, &sidecar.open("ann")));
    }
    let is_behind = || sidecar.get("/v1/policy", OPERATOR).1["reloadError"].is_string();
    eventually("it says that it is behind", is_behind);
    relay.deliver(&strict);
    eventually("it says that it has caught up", || !is_behind());
    drop(sidecar);
    for given in [Some(&old), None] {
        relay.give(given);
        let sidecar = serve(&machine, &line);
        assert!(sidecar.started["policy"] == "fleet" && !may_read(&sidecar, &sidecar.open("ann")));
    }

    // A halt that came and went meanwhile still ends the runs that were open.
    let sidecar = serve(&machine, &line);
    let run = sidecar.open("ann");
    centre.json("halt");
    centre.json("epoch new");
    relay.deliver(&bundle_of(&centre, POLICY).0);
    assert!(may_read(&sidecar, &sidecar.open("ann")) && !may_read(&sidecar, &run));
}
