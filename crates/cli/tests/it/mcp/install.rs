//! Wrapping a client's servers, and the way back.

use std::fs;

use serde_json::{Value, json};

use super::ends::*;
use crate::machine::Machine;

const CURSOR: &str = "home/.cursor/mcp.json";
const SERVERS: &str = r#"{ "theme": "dark", "mcpServers": {
	"my notes": {"command": "/bin/sh", "args": ["../notes.sh"], "env": {"A": "1"}},
	"keyed": {"type": "http", "url": "https://k.test/mcp", "headers": {"X-Key": "FAKE1234"}},
	"oauth": {"url": "https://o.test/mcp"} } }"#;

fn read(machine: &Machine, name: &str) -> String {
    fs::read_to_string(machine.path(name)).unwrap()
}

#[test]
fn installing_twice_is_once_and_uninstalling_restores_every_byte() {
    let machine = Machine::new();
    machine.write(CURSOR, SERVERS);
    machine.json("mcp install --dry-run");
    assert_eq!(read(&machine, CURSOR), SERVERS);
    assert!(
        machine.json("mcp install cursor")[0]["servers"][2]["skipped"]
            .as_str()
            .unwrap()
            .contains("--remote")
    );
    let once = read(&machine, CURSOR);
    machine.json("mcp install");
    assert_eq!(read(&machine, CURSOR), once);
    assert_eq!(read(&machine, &format!("{CURSOR}.writgate-backup")), SERVERS);

    let servers = serde_json::from_str::<Value>(&once).unwrap()["mcpServers"].clone();
    assert!(!servers["keyed"]["args"].to_string().contains("FAKE1234"));
    assert_eq!(servers["my notes"]["command"], env!("CARGO_BIN_EXE_writgate"));
    let words = servers["my notes"]["args"]
        .as_array()
        .unwrap()
        .iter()
        .skip(1)
        .map(|word| word.as_str().unwrap());
    let server = mock(&machine, "notes");
    let mut pair =
        Pair { proxy: Proxy::start(&machine, &words.collect::<Vec<_>>().join(" ")), server };
    pair.passes(call("get_note", json!({})), text("ok"));
    assert!(records(&machine).contains("mcp.my-notes.get_note"));

    machine.json("mcp uninstall");
    assert_eq!(read(&machine, CURSOR), SERVERS);
}

#[test]
fn uninstalling_keeps_what_was_changed_since_even_with_no_backup() {
    let machine = Machine::new();
    machine.write(CURSOR, SERVERS);
    machine.json("mcp install ../home/.cursor/mcp.json --policy safe");
    machine.write(CURSOR, &read(&machine, CURSOR).replace("dark", "light"));
    fs::remove_file(machine.path(&format!("{CURSOR}.writgate-backup"))).unwrap();
    machine.json("mcp uninstall cursor");
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(parsed(&read(&machine, CURSOR)), parsed(&SERVERS.replace("dark", "light")));
}

#[test]
fn toml_keeps_its_comments_and_a_file_that_cannot_be_kept_is_left() {
    let machine = Machine::new();
    let toml = "# mine\nmodel = \"x\"\n\n[mcp_servers.git]\ncommand = \"uvx\"\nargs = [\"mcp-server-git\"]\ntool_timeout_sec = 5\n";
    machine.write("home/.codex/config.toml", toml);
    machine.json("mcp install codex");
    let wrapped = read(&machine, "home/.codex/config.toml");
    assert!(
        wrapped.starts_with("# mine")
            && wrapped.contains(r#""--", "uvx", "mcp-server-git"]"#)
            && wrapped.contains("_sec = 5"),
        "{wrapped}"
    );
    machine.json("mcp uninstall codex");
    assert_eq!(read(&machine, "home/.codex/config.toml"), toml);

    machine.write(CURSOR, "{ // mine\n}");
    let ran = machine.run("mcp install");
    assert!(
        ran.status == 2 && ran.err.contains("mcp.json") && ran.err.contains("comments"),
        "{}",
        ran.err
    );
    assert_eq!(read(&machine, "home/.codex/config.toml"), toml);
}

#[test]
fn each_clients_own_keys_come_back_with_no_backup() {
    let machine = Machine::new();
    let windsurf = json!({"mcpServers": {
        "a": {"serverUrl": "https://a.test/mcp", "headers": {"X-Key": "1"}},
        "b": {"type": "streamable-http", "httpUrl": "https://b.test/mcp", "headers": {"X-Key": "2"}},
    }});
    let codex = "[mcp_servers.a]\nurl = \"https://a.test/mcp\"\nhttp_headers = { X-Key = \"1\" }\n";
    let files = ["home/.codeium/windsurf/mcp_config.json", "moved/config.toml"];
    machine.write(files[0], &windsurf.to_string());
    machine.write(files[1], codex);
    let run = |line| {
        let mut command = machine.command(line);
        command.env_remove("WRITGATE_HOME").env("XDG_STATE_HOME", machine.path("xdg"));
        assert!(
            command.env("CODEX_HOME", machine.path("moved")).output().unwrap().status.success()
        );
    };
    run("mcp install");
    for file in files {
        // Clients give a server few of their variables, so it would not find this ledger.
        assert!(read(&machine, file).contains("xdg/writgate"));
        fs::remove_file(machine.path(&format!("{file}.writgate-backup"))).unwrap();
    }
    run("mcp uninstall");
    assert_eq!(serde_json::from_str::<Value>(&read(&machine, files[0])).unwrap(), windsurf);
    assert_eq!(read(&machine, files[1]), codex);
}

#[test]
fn a_linked_file_stays_a_link_and_a_planted_backup_leads_nowhere() {
    let machine = Machine::new();
    let servers =
        r#"{"mcpServers": {"a": {"command": "x", "args": ["mcp", "--name=a", "--", "y"]}}}"#;
    machine.write("dotfiles/mcp.json", servers);
    machine.write("home/.profile", "mine");
    let link = |to, at| std::os::unix::fs::symlink(machine.path(to), machine.path(at)).unwrap();
    link("dotfiles/mcp.json", "ws/.mcp.json");
    link("home/.profile", "ws/.mcp.json.writgate-backup");
    machine.json("mcp install claude-code");
    assert_eq!(read(&machine, "home/.profile"), "mine");
    let wrapped: Value = serde_json::from_str(&read(&machine, "dotfiles/mcp.json")).unwrap();
    // Another program's `mcp --name=` is that server's own command.
    let args = wrapped["mcpServers"]["a"]["args"].to_string();
    assert!(args.ends_with(r#""--","x","mcp","--name=a","--","y"]"#), "{args}");
    machine.json("mcp uninstall claude-code");
    assert_eq!(read(&machine, "dotfiles/mcp.json"), servers);
}
