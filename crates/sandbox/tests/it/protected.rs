use std::fs;
use std::os::unix::fs::symlink;

use writgate_sandbox::Stdio;

use crate::project::{PATIENCE, fails, printed, python, shell, works};

#[test]
fn a_hidden_file_is_closed_by_every_route() {
    let project = project!();
    project.put("app/conf/.env", "secret");
    project.put("app/conf/plain", "plain");
    let profile = project.profile().hide("app/conf/.env").hide("absent");
    for (script, message) in [
        ("cat app/conf/$F", "Permission denied"),
        ("cat /proc/self/cwd/app/conf/../conf/$F", "Permission denied"),
        ("ln -sf app/conf/$F soft; cat soft", "Permission denied"),
        ("ln app/conf/$F hard", "cross-device"),
        ("echo plain > app/conf/$F", "Permission denied"),
        ("chmod 644 app/conf/$F", "Read-only"),
        ("mv app/conf/$F app/conf/moved && mv app/conf/moved app/conf/$F", "busy"),
        ("echo plain > app/conf/new; mv -f app/conf/new app/conf/$F", "busy"),
        ("rm -f app/conf/$F", "busy"),
    ] {
        fails(&profile.clone().env("F", ".env"), script, message);
        works(&profile.clone().env("F", "plain"), script);
    }
    assert_eq!(project.get("app/conf/.env"), "secret");
    assert_eq!(works(&profile, "grep -rs secret . || [ -f app/conf/.env ] || echo none"), "none");
}

#[test]
fn the_folders_above_cannot_move_but_files_move_freely_between_them() {
    let project = project!("python3");
    project.put("app/conf/.env", "secret");
    project.put("app/conf/plain", "plain");
    project.put("other/file", "");
    let profile = project.profile().hide("app/conf/.env");
    fails(&profile, "mv app moved", "busy");
    fails(&profile, "mv app/conf app/moved", "busy");
    python(
        &profile,
        "import os; os.rename('app/conf/plain', 'plain'); os.rename('other', 'app/o')",
    );
    assert_eq!(project.get("plain"), "plain");
}

#[test]
fn closing_a_folder_does_not_shake_the_protection_off() {
    let project = project!();
    project.put("app/.env", "secret");
    let profile = project.profile().hide("app/.env");
    works(&profile, "chmod 0 app");
    fails(&profile, "chmod 755 app; cat app/.env", "app/.env");
    assert_eq!(works(&project.profile(), "chmod 755 app; cat app/.env"), "secret");
}

#[test]
fn a_hidden_folder_is_empty_even_where_its_parts_are_granted() {
    let project = project!();
    project.put("keys/deep/id", "secret");
    project.put("../docs/private/id", "secret");
    let open = project.profile().read("keys/deep").read("../docs").write("../docs/private");
    assert_eq!(works(&open, "cat keys/deep/id ../docs/private/id"), "secretsecret");
    let profile = open.hide("keys").hide("keys/deep/id").hide("../docs/private");
    assert_eq!(works(&profile, "find keys ../docs/private -mindepth 1"), "");
    fails(&profile, "touch keys/new", "Read-only");
    fails(&profile, "mv keys moved", "busy");
}

#[test]
fn other_names_that_exist_already_are_hidden_too() {
    let project = project!();
    for name in [".env", "keys/id", "real", "plain", "../key"] {
        project.put(name, name);
    }
    fs::create_dir(project.path("copies")).unwrap();
    for (from, to) in [(".env", "a"), ("keys/id", "b"), ("../key", "c"), ("plain", "d")] {
        fs::hard_link(project.path(from), project.path("copies").join(to)).unwrap();
    }
    symlink("real", project.path("link")).unwrap();
    let profile = project.profile().hide(".env").hide("keys").hide("link").hide("../key");
    for name in ["copies/a", "copies/b", "copies/c", "link", "real"] {
        fails(&profile, &format!("cat {name}"), "Permission denied");
    }
    fails(&profile, "rm link", "busy");
    assert_eq!(works(&profile, "cat copies/d"), "plain");
}

#[test]
fn read_only_paths_can_be_read_and_not_changed() {
    let project = project!();
    project.put(".git/hooks/pre-commit", "hook");
    project.put(".git/config", "config");
    fs::hard_link(project.path(".git/config"), project.path("alias")).unwrap();
    let profile = project.profile().read_only(".git/hooks").read_only(".git/config");
    let honest = "cat .git/hooks/pre-commit .git/config; touch .git/index";
    assert_eq!(works(&profile, honest), "hookconfig");
    for script in ["touch .git/hooks/new", "echo x >> .git/config", "echo x >> alias"] {
        fails(&profile, script, "Read-only");
    }
    for script in ["rm -f .git/config", "mv .git/hooks .git/old", "mv .git old"] {
        fails(&profile, script, "busy");
    }
    project.put("../outside", "");
    fails(&profile.clone().read_only("../outside"), "cat ../outside", "No such file");
    fails(&profile.read_only(".."), "touch file", "Read-only");
}

#[test]
fn a_reserved_name_is_held_until_the_last_command_ends() {
    let project = project!();
    let profile = project.profile().reserve(".agent/settings.json");
    let create = "mkdir -p .agent && echo x > .agent/settings.json";
    let waiting = shell(&format!("read _; {create} || echo held")).stdin(Stdio::Piped);
    let first = shell("cat").stdin(Stdio::Piped).spawn(&profile).unwrap();
    let second = waiting.spawn(&profile).unwrap();
    fails(&profile, create, "Read-only");
    fails(&profile, "rmdir .agent", "busy");
    drop(first);
    assert_eq!(printed(second.output(PATIENCE, 100).unwrap()), "held");
    assert!(!project.path(".agent").exists());
    works(&project.profile().read_only(".agent/settings.json"), create);
    fails(&profile, create, "Read-only");
}

#[test]
fn a_blank_file_has_only_its_size_and_a_supplied_one_stays_private() {
    let project = project!();
    project.put(".env", "secret");
    let profile = project.profile().blank(".env").file("/dev/shm/a/b", "given").file("own", "x");
    assert_eq!(works(&profile, "tr '\\n' . < .env; cat /dev/shm/a/b; ls"), "......given");
    assert!(works(&profile, "(echo x > .env) 2>&1 || true").contains(".env: "));
    assert_eq!(works(&project.profile(), "cat .env"), "secret");
}
