//! Runs the commands of `docs/incident.md`, and holds them to the output that it shows.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::machine::Machine;

const NEXT: &str = "--- next command ---";

/// Each command of the `console` blocks, with the lines that it should print.
fn commands(page: &str) -> Vec<(String, Vec<&str>)> {
    let mut commands: Vec<(String, Vec<&str>)> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match (line.strip_prefix("$ "), line.strip_prefix("> "), commands.last_mut()) {
                (Some(command), ..) => commands.push((command.into(), Vec::new())),
                (_, Some(more), Some((command, _))) => *command += &format!("\n{more}"),
                (.., last) => last.unwrap().1.push(line),
            }
        }
    }
    commands
}

fn fits(line: &str, shown: &str) -> bool {
    let mut parts = shown.split('…');
    let rest = line.strip_prefix(parts.next().unwrap());
    let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.is_empty() || shown.contains('…'))
}

#[test]
fn the_incident_page_does_what_it_shows() {
    if Command::new("curl").arg("--version").output().is_err() {
        assert!(env::var_os("WRITGATE_TEST_NO_SKIP").is_none(), "curl is missing");
        return drop(std::io::Write::write_all(&mut std::io::stderr(), b"SKIPPED: no curl\n"));
    }
    let (machine, docs) =
        (Machine::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs"));
    for file in fs::read_dir(docs.join("incident")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), machine.path("ws").join(file.file_name())).unwrap();
    }
    let page = fs::read_to_string(docs.join("incident.md")).unwrap();
    let commands = commands(&page);
    let script: Vec<_> = commands.iter().map(|(command, _)| command.as_str()).collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_writgate")).parent().unwrap().display();
    let ran = Command::new("sh")
        .args(["-ec", &script.join(&format!("\necho '{NEXT}'\n"))])
        .current_dir(machine.path("ws"))
        .env_clear()
        .env("HOME", machine.path("home"))
        .env("PATH", format!("{binaries}:{}", env::var("PATH").unwrap()))
        .output()
        .unwrap();
    let out = String::from_utf8(ran.stdout).unwrap();
    assert!(ran.status.success(), "{out}{}", String::from_utf8_lossy(&ran.stderr));
    assert!(commands.len() > 10 && out.split(NEXT).count() == commands.len());
    for ((command, shown), printed) in commands.iter().zip(out.split(NEXT)) {
        let mut lines = printed.lines();
        for shown in shown {
            assert!(lines.any(|line| fits(line, shown)), "`{command}` lacks {shown:?}:\n{printed}");
        }
    }
}
