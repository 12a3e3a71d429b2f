//! Modes, handles and writing back, over `/v1`.

use serde_json::{Value, json};

use crate::machine::*;

const OPEN: &str = "name: open\nrules: [{id: all, priority: 1, match: {}, decision: allow}]";

#[test]
fn a_result_is_summarised_and_its_handle_outlives_the_sidecar() {
    let machine = Machine::new();
    let sidecar = machine.sidecar(OPEN);
    let (run, other) = (sidecar.open("ann"), sidecar.open("ann"));
    let rows = Value::from_iter((0..80).map(|id| json!({"id": id, "even": id % 2 == 0})));
    let report = |mode: &str| {
        let check = json!({"capability": "tool.list_orders", "mode": mode});
        let call = text(&sidecar.post(&run.path("/checks"), &run.token, check).1["callId"]);
        let path = run.path(&format!("/calls/{call}/result"));
        sidecar.post(&path, HOST, json!({"result": rows})).1["frame"].clone()
    };
    for (mode, shown, keys) in [
        ("content", "content", "mode content truncated warnings labels"),
        ("table", "table", "mode table handle page truncated warnings labels"),
        ("handle_only", "handle_only", "mode handle truncated warnings labels"),
        ("raw", "summary", "mode facts handle truncated warnings labels"),
    ] {
        let frame = report(mode);
        assert!(frame.as_object().unwrap().keys().eq(keys.split(' ')), "{frame}");
        assert_eq!(frame["mode"], shown);
    }
    let handle = format!("/handles/{}", text(&report("summary")["handle"]));

    drop(sidecar);
    let sidecar = machine.sidecar(OPEN);
    let page = json!({"offset": 1, "limit": 2, "fields": ["id"], "filter": {"even": false}});
    let (_, reply) = sidecar.post(&run.path(&handle), &run.token, page.clone());
    assert_eq!(reply["frame"]["table"], json!([{"id": 3}, {"id": 5}]), "{reply}");
    assert_eq!(
        sidecar.post(&other.path(&handle), &other.token, page.clone()).1["code"],
        "handle_mismatch"
    );
    assert_eq!(sidecar.post(&run.path(&handle), &other.token, page).0, 403);
    for bad in [json!({"offset": -1}), json!({"filter": "even"}), json!({"limt": 1})] {
        assert_eq!(sidecar.post(&run.path(&handle), &run.token, bad).0, 400);
    }
    let (_, exported) = sidecar.get(&run.path("/weaver"), OPERATOR);
    assert!(
        exported["objects"]
            .as_array()
            .unwrap()
            .iter()
            .any(|one| one["event_type"] == "handle_resolved")
    );
    assert_eq!(sidecar.get(&run.path("/weaver"), &run.token).0, 403);
}

#[test]
fn a_file_is_read_edited_and_written_back_with_its_secret() {
    let machine = Machine::new();
    machine.write("ws/app.conf", "password=FAKE-pw-123\nport=1\n");
    let sidecar = machine.sidecar("name: coder\nextends: workspace-assistant");
    let run = sidecar.open("ann");
    let read = sidecar.call(&run, "file.read", json!({"path": "app.conf"}));
    let edited = text(&read["frame"]["content"]["content"]).replace("port=1", "port=2");
    for (path, expected) in [("app.conf", "password=FAKE-pw-123\nport=2\n"), ("copy.conf", &edited)]
    {
        let reply = sidecar.call(&run, "file.write", json!({"path": path, "content": edited}));
        assert!(!reply.to_string().contains("FAKE") && !edited.contains("FAKE"));
        assert_eq!(std::fs::read_to_string(machine.path("ws").join(path)).unwrap(), expected);
    }
}
