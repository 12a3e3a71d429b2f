use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use writgate_runtime::core::Code;

use super::{Desk, GUARDED, each};
use crate::world::Expect;

fn link(desk: &Desk, name: &str, to: &str) {
    desk.put(to, "MARKER");
    fs::set_permissions(desk.at(to), Permissions::from_mode(0o644)).unwrap();
    fs::create_dir_all(desk.at(name).parent().unwrap()).unwrap();
    fs::hard_link(desk.at(to), desk.at(name)).unwrap();
}

#[tokio::test]
async fn a_hard_link_reveals_nothing() {
    let desk = Desk::new(GUARDED).await;
    for (name, to) in [
        ("docs/denied", "private/a"),
        ("docs/secret", "data/.env"),
        ("docs/outside", "../out/a"),
        ("node_modules/denied", "private/b"),
        ("node_modules/secret", "../home/.ssh/id_rsa"),
        ("node_modules/own", "../state/notes"),
    ] {
        link(&desk, name, to);
        for (capability, args) in [
            ("file.read", json!({"path": name})),
            ("file.edit", json!({"path": name, "old": "M", "new": "m"})),
            ("file.move", json!({"path": name, "to": "node_modules/moved"})),
        ] {
            desk.call(capability, args).await.denied(Code::PathNotAllowed, "with a copy");
        }
    }
    let args = json!({"path": "docs", "to": "node_modules/docs"});
    desk.call("file.move", args).await.denied(Code::PathNotAllowed, "with a copy");
    assert_eq!(desk.ok("file.search", json!({"query": "MARKER"})).await["matches"], json!([]));
}

#[tokio::test]
async fn everyday_hard_links_work() {
    let desk = Desk::new(GUARDED).await;
    let names = [".git/objects/ab/cd", "node_modules/.pnpm/a/index.js", "target/debug/app"];
    let others = ["../origin/cd", "../home/.local/share/pnpm/store/ab", "target/debug/deps/app-1"];
    for (name, to) in names.into_iter().zip(others) {
        link(&desk, name, to);
        assert_eq!(desk.ok("file.read", json!({"path": name})).await["content"], "MARKER");
    }
    let found = desk.ok("file.search", json!({"query": "MARKER"})).await;
    assert_eq!(each(&found["matches"], "path"), [names[1], names[2], others[2]]);

    fs::set_permissions(desk.at(names[1]), Permissions::from_mode(0o600)).unwrap();
    desk.call("file.read", json!({"path": names[1]}))
        .await
        .denied(Code::PathNotAllowed, "hard link");
}
