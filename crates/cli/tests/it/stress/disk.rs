use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{OPEN, hook, lets_through, recorded, rounds, works, wrapped, write, written};
use crate::machine::{HOST, Machine, OPERATOR, Sidecar, text};

/// Mounts that only the wrapped process sees.
const PRIVATELY: [&str; 5] = ["unshare", "--map-root-user", "--mount", "sh", "-c"];

#[test]
fn a_full_disk_stops_every_call_and_service_resumes_once_there_is_room() {
    if !works(&[&PRIVATELY[..], &["mount -t tmpfs none /mnt"]].concat()) {
        return;
    }
    for round in 0..rounds(1, 20) {
        let machine = Machine::new();
        machine.write("state/.keep", "");
        machine.write("policy.yaml", OPEN);
        let small = format!(
            r#"mount -t tmpfs -o size={}k,mode=700 none "$WRITGATE_HOME" && exec "$@""#,
            16_384 + 4 * round
        );
        let serve = machine.command(&format!(
            "sidecar --port 0 --json --policy ../policy.yaml --auth-token {HOST} --operator-token {OPERATOR}"
        ));
        let mut child = wrapped(&[&PRIVATELY[..], &[&small, "sh"]].concat(), &serve)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let state = format!("/proc/{}/root{}", child.id(), machine.path("state").display());
        let sidecar = Sidecar { child, started: serde_json::from_str::<Value>(&line).unwrap() };
        let (url, run) = (text(&sidecar.started["url"]), sidecar.open("ann"));
        (0..round).for_each(|n| drop(write(&url, &run, &format!("before-{n}"))));

        std::fs::write(format!("{state}/ballast"), vec![0; 17 << 20]).unwrap_err();
        let replies = (0..2000).map(|n| write(&url, &run, &n.to_string()).unwrap());
        let refusal = replies.into_iter().find(|reply| reply["code"] == "unavailable").unwrap();
        assert!(text(&refusal["error"]).contains("full"), "{refusal}");
        assert_ne!(write(&url, &run, "refused").unwrap()["verdict"], "allow");

        std::fs::remove_file(format!("{state}/ballast")).unwrap();
        assert_eq!(write(&url, &run, "after").unwrap()["verdict"], "allow");
        assert_eq!(sidecar.post(&run.path("/quarantine"), OPERATOR, json!({})).0, 200);
        let copy = std::process::Command::new("cp")
            .arg("-a")
            .arg(format!("{state}/."))
            .arg(machine.path("state"))
            .status();
        assert!(copy.unwrap().success());
        drop(sidecar);
        assert!(written(&machine).is_subset(&recorded(&machine, "").0));
    }
}

#[test]
fn a_read_only_state_folder_blocks_and_says_why() {
    if !works(&[&PRIVATELY[..], &["mount -t tmpfs none /mnt"]].concat()) {
        return;
    }
    let machine = Machine::new();
    let plain = || machine.command("hook claude-code");
    assert!(lets_through(hook(&machine, plain(), "before")));
    let sealed = r#"mount -o bind,ro "$WRITGATE_HOME" "$WRITGATE_HOME" && exec "$@""#;
    let sealed = [&PRIVATELY[..], &[sealed, "sh"]].concat();
    assert!(!lets_through(hook(&machine, wrapped(&sealed, &plain()), "during")));
    let refused = wrapped(&sealed, &machine.command("sidecar --port 0")).output().unwrap();
    let why = String::from_utf8_lossy(&refused.stderr).to_lowercase();
    assert!(refused.status.code() == Some(2) && why.contains("/state"), "{refused:?}");
    assert!(lets_through(hook(&machine, plain(), "after")));
    assert_eq!(Vec::from_iter(recorded(&machine, "").0), ["after", "before"]);
}

/// The first hook makes the keys and the ledger, so a fresh state folder has the most writes.
#[test]
fn a_failing_write_at_any_point_lets_nothing_through_unrecorded_and_spoils_nothing() {
    if !works(&["strace", "-o/dev/null", "true"]) {
        return;
    }
    for (calls, fresh) in [
        ("pwrite64", false),
        ("fsync,fdatasync", false),
        ("pwrite64", true),
        ("fsync,fdatasync", true),
    ] {
        for point in (1..).step_by(rounds(5, 1)) {
            let machine = Machine::new();
            let plain = || machine.command("hook claude-code");
            assert!(fresh || lets_through(hook(&machine, plain(), "before")));
            let log = machine.path("strace.log");
            let (output, inject) = (
                format!("-o{}", log.display()),
                format!("-einject={calls}:error=EIO:when={point}"),
            );
            let failing =
                wrapped(&["strace", "-f", &output, &format!("-etrace={calls}"), &inject], &plain());
            let through = lets_through(hook(&machine, failing, "during"));
            assert!(lets_through(hook(&machine, plain(), "after")), "{calls} {point} {fresh}");
            let (allowed, _) = recorded(&machine, "");
            assert!(
                allowed.contains("after") && (!through || allowed.contains("during")),
                "{calls} {point} {fresh}"
            );
            if !std::fs::read_to_string(log).unwrap().contains("INJECTED") {
                assert!(point > 1 && through, "{calls} was never called");
                break;
            }
        }
    }
}
