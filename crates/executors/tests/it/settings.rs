//! Settings that come from no policy file are checked like those that do.

use serde_json::{from_value, json};
use writgate_executors::database::DatabaseDriver;
use writgate_executors::file::places;
use writgate_executors::shell::ShellDriver;

#[test]
fn a_table_rule_that_can_match_nothing_is_refused() {
    let with = |table: &str| {
        DatabaseDriver::new(from_value(json!({"shop": {"deniedTables": [table]}})).unwrap())
    };
    assert!(with("pay_*").err().unwrap().to_string().contains("`pay_*` names no table"));
    assert!(with("hr.pay").is_ok());
}

#[test]
fn a_commands_limits_stay_in_their_range() {
    let root = tempfile::tempdir().unwrap();
    let with = |seconds: u64| {
        let settings = from_value(json!({"timeoutSeconds": seconds})).unwrap();
        ShellDriver::new(places(root.path(), None).unwrap(), settings)
    };
    assert!(with(0).err().unwrap().to_string().contains("`timeoutSeconds` is 1 to"));
    assert!(with(1).is_ok());
}
