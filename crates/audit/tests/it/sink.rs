use std::fs;

use writgate_audit::{JsonLinesSink, MemoryLedger};
use writgate_core::{Ledger, Sink};

use crate::home::{A, Home, commit};

#[tokio::test]
async fn a_torn_line_is_mended_and_other_text_is_kept() {
    let stored = MemoryLedger::new().commit(commit(A, 0, "{}")).await.unwrap();
    let line = stored[0].to_json_line();
    let whole = format!("{line}\n");
    for (before, kept) in [
        (format!("{whole}{}", line.get(..30).unwrap()), whole.as_str()),
        (format!("{whole}{{\"r\0\0"), &whole),
        (line.clone(), &whole),
        ("my notes".into(), "my notes\n"),
    ] {
        let home = Home::new();
        fs::write(home.path("out"), before).unwrap();
        JsonLinesSink::append_to(&home.path("out")).unwrap().accept(&stored).await.unwrap();
        assert_eq!(fs::read_to_string(home.path("out")).unwrap(), format!("{kept}{whole}"));
    }
}

#[cfg(unix)]
#[test]
fn the_file_is_the_owners_alone() {
    use std::os::unix::fs::MetadataExt;
    let home = Home::new();
    JsonLinesSink::append_to(&home.path("new/out")).unwrap();
    for name in ["new", "new/out"] {
        assert_eq!(home.path(name).metadata().unwrap().mode() & 0o077, 0);
    }
}
