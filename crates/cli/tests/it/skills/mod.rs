//! `skill install` and `skill list`.
#![cfg(unix)]

mod archives;
mod origins;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use tar::EntryType::{Block, Char, Directory, Fifo, Link, Regular, Symlink, XGlobalHeader};

use self::archives::{MANIFEST, gzip, skill, tar, zip};
use crate::machine::Machine;

/// Runs `skill install` with `rest`, and expects it to fail with `status` and say `words`.
#[track_caller]
fn fails(machine: &Machine, rest: &str, status: i32, words: &str) -> String {
    let ran = machine.run(&format!("skill install {rest}"));
    assert!(ran.status == status && ran.err.contains(words), "{words}: {} {}", ran.status, ran.err);
    ran.out + &ran.err
}

fn names(machine: &Machine, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(machine.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn every_format_installs_the_same_and_nothing_runs() {
    let machine = Machine::new();
    let script = "#!/bin/sh\n: > ran\n";
    let wrapped = tar(&[
        ("pax_global_header", XGlobalHeader, b"12 comment=\n"),
        ("./", Directory, b""),
        ("./._tidy-1.0", Regular, b""),
        ("./tidy-1.0/.git/hooks/post-checkout", Regular, b""),
        ("./tidy-1.0/scripts/install.sh", Regular, script.as_bytes()),
        ("./tidy-1.0/SKILL.md", Regular, MANIFEST.as_bytes()),
    ]);
    for archive in [
        gzip(&wrapped),
        [gzip(&wrapped), vec![0; 600]].concat(),
        wrapped,
        zip(&[("SKILL.md", MANIFEST), ("scripts/install.sh", script)]),
        zip(&[("a\\SKILL.md", MANIFEST), ("a\\scripts\\install.sh", script), ("__MACOSX/a", "")]),
    ] {
        fs::write(machine.path("archive"), archive).unwrap();
        let installed = machine.json("skill install ../archive --force");
        assert_eq!((&installed["name"], &installed["files"]), (&json!("tidy"), &json!(2)));
        assert_eq!(names(&machine, "ws"), ["docs", "skills"]);
        assert_eq!(names(&machine, "ws/skills"), ["tidy"]);
        assert_eq!(names(&machine, "ws/skills/tidy"), ["SKILL.md", "scripts"]);
        let path = |name| machine.path("ws/skills/tidy").join(name);
        let mode = |name| path(name).metadata().unwrap().permissions().mode() & 0o7722;
        assert_eq!((mode("SKILL.md"), mode("scripts/install.sh")), (0o600, 0o700));
        assert_eq!(fs::read_to_string(path("scripts/install.sh")).unwrap(), script);
    }
}

#[test]
fn a_folder_is_installed_listed_and_replaced_only_by_force() {
    let machine = Machine::new();
    assert_eq!(machine.json("skill list"), json!([]));
    let manifest =
        "\u{feff}---\r\nname: tidy\r\ndescription: >\r\n  Tidies\r\n  notes.\r\nx: [1]\r\n---";
    machine.write("ws/SKILL.md", manifest);
    assert_eq!(machine.json("skill install .")["replaced"], false);

    fs::rename(machine.path("ws/docs"), machine.path("ws/références")).unwrap();
    fails(&machine, ".", 1, "--force replaces it");
    assert_eq!(names(&machine, "ws/skills/tidy"), ["SKILL.md", "docs"]);
    assert_eq!(machine.json("skill install . --force")["replaced"], true);
    assert_eq!(names(&machine, "ws/skills/tidy"), ["SKILL.md", "références"]);

    machine.write("ws/skills/broken/SKILL.md", "No front matter.");
    let listed = machine.json("skill list");
    assert!(listed[0]["error"].as_str().unwrap().contains("must begin"));
    assert_eq!(listed[1]["description"], "Tidies notes.");
    assert!(machine.run("skill list").out.contains("tidy    Tidies notes."));

    machine.json("skill install skills/tidy --dir ../other --name Neat");
    assert_eq!(names(&machine, "other"), ["Neat"]);
    symlink(machine.path("home/.ssh"), machine.path("other/Neat/keys")).unwrap();
    fails(&machine, "../other/Neat --force", 1, "keys is a link");
}

#[test]
fn a_bad_archive_is_refused_and_leaves_the_old_copy_whole() {
    let machine = Machine::new();
    machine.write("ws/skills/tidy/SKILL.md", "old");
    let outside = machine.path("outside").to_str().unwrap().to_owned();
    let manifest = |text: &str| tar(&[("SKILL.md", Regular, text.as_bytes())]);
    let front = |yaml: &str| manifest(&format!("---\n{yaml}\n---\n"));
    let whole = gzip(&skill(&[]));
    let twice = zip(&[("SKILL.md", MANIFEST), ("SKILL.mX", "")]);
    let renamed = twice.iter().scan(0, |last, byte| {
        Some(if (std::mem::replace(last, *byte), *byte) == (b'm', b'X') { b'd' } else { *byte })
    });
    for (archive, words) in [
        (skill(&[("../outside", Regular, b"")]), "could lead out"),
        (skill(&[("a/..\\..\\outside", Regular, b"")]), "could lead out"),
        (skill(&[(&outside, Regular, b"")]), "absolute"),
        (skill(&[("C:\\outside", Regular, b"")]), "absolute"),
        (skill(&[("a", Symlink, b"")]), "a is a link"),
        (skill(&[("a", Link, b"")]), "a is a link"),
        (skill(&[("a", Char, b"")]), "a device"),
        (skill(&[("a", Block, b"")]), "a device"),
        (skill(&[("a", Fifo, b"")]), "a FIFO"),
        (skill(&[("./SKILL.md", Regular, b"")]), "twice"),
        (skill(&[("SKILL.md/a", Regular, b"")]), "twice"),
        (skill(&[("a\u{1b}[2J", Regular, b"")]), "a\\u{1b}[2J has a control character"),
        (skill(&[(&"a/".repeat(40), Directory, b"")]), "32 folders deep"),
        (skill(&[("a", Regular, &[1; 2000])]).into_iter().take(2000).collect(), "cannot be read"),
        (whole.split_at(whole.len() - 6).0.into(), "cannot be read"),
        (zip(&[("SKILL.md", MANIFEST), ("../outside", "")]), "could lead out"),
        (zip(&[("SKILL.md", MANIFEST), ("link", "..")]), "link is a link"),
        (renamed.collect(), "twice"),
        (zip(&[("a/SKILL.md", MANIFEST), ("b/SKILL.md", MANIFEST)]), "only a/SKILL.md"),
        (zip(&[]), "no SKILL.md"),
        (b"<html>".into(), "not a .tar.gz"),
        (manifest("name: tidy"), "must begin"),
        (front("name: tidy"), "`description`"),
        (front("name: [tidy]\ndescription: a"), "cannot be read"),
        (front("name: tidy\nname: other\ndescription: a"), "duplicate"),
        (front("name: ../outside\ndescription: a"), "no slash"),
        (front("name: .hidden\ndescription: a"), "leading dot"),
        (front("name: a..b\ndescription: a: b"), "`..`"),
        (front("name: '?'\ndescription: a"), "a letter or digit"),
        (front(&format!("name: tidy\ndescription: {}", "a".repeat(1025))), "1024"),
    ] {
        fs::write(machine.path("archive"), archive).unwrap();
        fails(&machine, "../archive --force", 1, words);
    }
    assert_eq!(fs::read_to_string(machine.path("ws/skills/tidy/SKILL.md")).unwrap(), "old");
    assert_eq!(names(&machine, "ws/skills"), ["tidy"]);
    assert_eq!(names(&machine, ""), ["archive", "home", "ws"]);
}

#[test]
fn sizes_and_counts_have_limits() {
    let machine = Machine::new();
    let file = |name: &str, mebibytes: u64| {
        let file = fs::File::create(machine.path(name)).unwrap();
        file.set_len(mebibytes << 20).unwrap();
    };
    machine.write("draft/SKILL.md", MANIFEST);
    file("draft/0", 16);
    assert_eq!(machine.json("skill install ../draft")["files"], 2);
    (1..8).for_each(|name| file(&format!("draft/{name}"), 16));
    fails(&machine, "../draft", 1, "128 MiB in all");
    file("archive", 65);
    fails(&machine, "../archive", 1, "larger than 64 MiB");

    let mut header = tar::Header::new_gnu();
    header.set_path("bomb").unwrap();
    header.set_size(1 << 30);
    header.set_cksum();
    let bomb = [gzip(header.as_bytes()), gzip(&vec![0; 1 << 20]).repeat(1024)].concat();
    fs::write(machine.path("archive"), bomb).unwrap();
    fails(&machine, "../archive", 1, "bomb is larger than 16 MiB");
    fs::write(machine.path("archive"), skill(&vec![("a", Directory, &[][..]); 10_000])).unwrap();
    fails(&machine, "../archive", 1, "more than 10000");
}

#[test]
fn the_operators_own_slips_are_no_finding() {
    let machine = Machine::new();
    machine.write("draft/SKILL.md", MANIFEST);
    fails(&machine, "../missing", 2, "cannot read ../missing");
    fails(&machine, "../draft --dir docs/report.md", 2, "cannot write in");
    fails(&machine, &format!("../draft --sha256 {}", "0".repeat(64)), 2, "this is a folder");
    for name in ["..", ".hidden", "a/b"] {
        fails(&machine, &format!("../draft --name {name}"), 2, "one folder's name");
    }
    assert_eq!(names(&machine, "ws"), ["docs"]);
}

#[test]
fn a_loosely_written_skill_gets_a_safe_name() {
    let machine = Machine::new();
    for (name, folder) in [("s_5", "s_5"), ("My Skill", "my-skill"), ("PDF: v1.2", "pdf-v1.2")] {
        let manifest = format!("---\nname: {name}\ndescription: does: Ann's\n  thing\n---\n");
        machine.write("draft/SKILL.md", &manifest);
        machine.write("draft/notes.md", "");
        let installed = machine.json("skill install ../draft/SKILL.md");
        assert_eq!(installed["description"], "does: Ann's thing");
        assert_eq!(names(&machine, &format!("ws/skills/{folder}")), ["SKILL.md", "notes.md"]);
    }
    machine.write("ws/SKILL.md", MANIFEST);
    assert_eq!(machine.json("skill install SKILL.md")["name"], "tidy");
}

#[test]
fn force_removes_neither_the_source_nor_what_is_no_skill() {
    let machine = Machine::new();
    machine.write("ws/skills/tidy/SKILL.md", MANIFEST);
    machine.write("ws/skills/tidy/.git/HEAD", "history");
    fails(&machine, "skills/tidy --force", 2, "choose another folder");
    fails(&machine, "skills/tidy --force --dir . --name docs", 1, "is no skill");
    assert_eq!(names(&machine, "ws/skills/tidy"), [".git", "SKILL.md"]);
    assert!(machine.path("ws/docs/report.md").exists());

    fs::create_dir(machine.path("ws/empty")).unwrap();
    let installed = machine.json("skill install skills/tidy --force --dir . --name empty");
    assert_eq!(installed["replaced"], true);
}
