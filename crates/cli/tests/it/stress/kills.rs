use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;

use serde_json::json;

use super::{OPEN, recorded, rounds, write, written};
use crate::machine::{HOST, Machine, OPERATOR, Run, text};

const CALLERS: usize = 4;
/// A fresh ledger now and then keeps the time of verifying it after every kill in bounds.
const KILLS_A_LEDGER: usize = 25;

#[test]
fn kill_9_under_load_loses_nothing_and_leaves_no_effect_unrecorded() {
    let kills = Vec::from_iter(0..rounds(6, 500));
    for kills in kills.chunks(KILLS_A_LEDGER) {
        let (machine, mut acknowledged, mut stopped) =
            (Machine::new(), BTreeSet::new(), Vec::<Run>::new());
        for kill in kills {
            let sidecar = machine.sidecar(OPEN);
            for run in &stopped {
                assert_eq!(sidecar.get(&run.path(""), HOST).1["status"], "quarantined");
            }
            assert_eq!(recorded(&machine, "").1, 0, "recovery left calls open");
            let (run, doomed) = (sidecar.open("ann"), sidecar.open("bob"));
            let (url, (told, heard)) = (text(&sidecar.started["url"]), mpsc::channel());
            thread::scope(|scope| {
                for (caller, told) in vec![told; CALLERS].into_iter().enumerate() {
                    let (url, run) = (&url, &run);
                    scope.spawn(move || {
                        for name in (0..).map(|n| format!("{kill}-{caller}-{n}")) {
                            let Some(reply) = write(url, run, &name) else { break };
                            assert_eq!(reply["verdict"], "allow", "{reply}");
                            told.send(name).unwrap();
                        }
                    });
                }
                acknowledged.extend(heard.iter().take(1 + kill * 7 % 23));
                assert_eq!(sidecar.post(&doomed.path("/quarantine"), OPERATOR, json!({})).0, 200);
                acknowledged.extend(heard.iter().take(kill % 5));
                drop(sidecar);
            });
            acknowledged.extend(heard);
            stopped.push(doomed);
            let (on_record, on_disk) = (recorded(&machine, "").0, written(&machine));
            assert!(
                on_disk.is_subset(&on_record),
                "unrecorded: {:?}",
                on_disk.difference(&on_record)
            );
            assert!(
                acknowledged.is_subset(&on_disk),
                "lost: {:?}",
                acknowledged.difference(&on_disk)
            );
        }
    }
}
