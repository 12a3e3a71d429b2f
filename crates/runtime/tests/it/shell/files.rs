//! What the sandbox shows of the files that a line does not name.

use std::fs;

use writgate_runtime::core::{Code, ConstraintSpec, PolicyEngine, Query, Ruling, Seen, Verdict};
use writgate_testkit::has_sandbox;

use super::{ASSISTANT, approve, fails, output, result, sh, unseen};
use crate::world::{Expect, World, open};

/// Runs `git LINE` in the workspace, outside any kernel.
pub(super) fn git(world: &World, line: &str) -> String {
    world.write(
        "home/.gitconfig",
        "[user]\nname = Dana\nemail = dana@example.org\n[x]\ny = MARKER\n",
    );
    let mut command = std::process::Command::new("sh");
    command.args(["-ec", &format!("git {line}")]).current_dir(world.path("ws"));
    let done = command.env("HOME", world.path("home")).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    String::from_utf8(done.stdout).unwrap()
}

#[tokio::test]
async fn a_script_gets_the_workspace_and_nothing_that_is_asked_about() {
    if !has_sandbox(&["git"]) {
        return;
    }
    let world = World::new();
    for secret in ["ws/.env", "ws/deep/er/a.key", "ws/.aws/config", "other/a.txt"] {
        world.write(secret, "MARKER");
    }
    world.write("ws/.env.example", "example");
    git(&world, "init -q");
    let (_, run) = world.start(ASSISTANT).await;
    for script in ["cat .env", "cat deep/er/a.key"] {
        fails(&run, &unseen(script), "Permission denied").await;
    }
    for script in [
        "cat .aws/config",
        "cat ../other/a.txt",
        "ls ~/.ssh",
        "ls ../state",
        "grep y.= ~/.gitconfig || ls none",
    ] {
        fails(&run, &unseen(script), "No such file").await;
    }
    for script in [
        "touch .git/hooks/pre-commit",
        "touch .git/config",
        "touch ../beside",
        "mkdir -p .github/workflows",
    ] {
        fails(&run, &unseen(script), "Read-only").await;
    }
    fails(&run, &unseen("echo x > .envrc"), "Is a directory").await;
    fails(&run, &unseen("mv deep moved"), "busy").await;
    assert!(!world.path("ws/.envrc").exists() && !world.path("ws/.github").exists());
    assert_eq!(output(&run, &unseen("cp .env.example deep/new; cat deep/new")).await, "example");
    assert!(run.state().await.unwrap().labels().find(Seen::Secret).is_none());
}

#[tokio::test]
async fn the_kernels_own_files_are_hidden_even_in_the_root() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    let kernel = world.builder(crate::world::ALLOW_ALL).root(world.path("")).build().unwrap();
    let run = open(&kernel, "ann").await;
    run.call(sh("cat state/keys/keys.json")).await.denied(Code::ProtectedPath, "keys");
    assert_eq!(output(&run, &unseen("ls state; cat ws/docs/a.txt")).await, "alpha");
}

#[tokio::test]
async fn reads_and_writes_follow_the_policys_paths() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    for name in ["ws/out/old", "ws/src/a.rs", "ws/src/b.txt", "common/a", "common/id_rsa"] {
        world.write(
            name,
            if name.ends_with(['t', 'a']) && name != "common/a" { "MARKER" } else { "open" },
        );
    }
    let policy = "entitlements:
  - toolClass: shell
  - {toolClass: file, actions: read, constraints: {allowedPaths: [docs, out, 'src/*.rs', ../common]}}
  - {toolClass: file, actions: write, constraints: {allowedPaths: out}}
rules: [{id: all, match: {}, decision: allow}]";
    let (_, run) = world.start(policy).await;
    let script = "cat docs/a.txt src/a.rs ../common/a > out/new; cat out/new";
    assert_eq!(output(&run, &unseen(script)).await, "alphaopenopen");
    fails(&run, &unseen("cat src/b.txt"), "No such file").await;
    fails(&run, &unseen("cat ../common/id?rsa"), "Permission denied").await;
    for script in ["touch docs/new", "touch new", "touch src/a.rs"] {
        fails(&run, &unseen(script), "Read-only").await;
    }
}

#[tokio::test]
async fn an_approval_opens_what_it_named_and_no_more() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    world.write("other/a.txt", "open\n");
    world.write("other/.env", "MARKER\n");
    world.write("ws/b.key", "MARKER\n");
    let (kernel, run) = world.start(ASSISTANT).await;
    for (line, expected) in [
        ("grep -rh . ../other", "open\n"),
        ("echo new > ../other/b.txt; cat ../other/b.txt", "new\n"),
        ("mkdir ../other/sub && mv ../other/b.txt ../other/sub/c.txt && touch inside", ""),
        ("mkdir ../beside && touch inside", ""),
        ("cat data/.env", "COLOUR=ultramarine"),
    ] {
        approve(&kernel, &run, line).await;
        assert_eq!(output(&run, line).await, expected);
    }
    assert_eq!(fs::read_to_string(world.path("other/sub/c.txt")).unwrap(), "new\n");
    let line =
        format!("cat ../other/a.txt > /dev/null; {}", unseen("cat b.key ../other/sub/c.txt"));
    approve(&kernel, &run, &line).await;
    fails(&run, &line, "No such file").await;
}

#[tokio::test]
async fn an_approved_command_gets_the_workspace_without_its_secrets() {
    if !has_sandbox(&[]) {
        return;
    }
    for policy in [
        "extends: research",
        "rules: [{id: ask, match: {toolClass: shell}, decision: require-approval}]",
    ] {
        let world = World::new();
        let (kernel, run) = world.start(policy).await;
        let line = unseen("cp docs/a.txt made; cat made data/.env");
        approve(&kernel, &run, &line).await;
        assert_eq!(result(&run, sh(&line)).await["stdout"], "alpha");
    }
}

/// Denies one file, by no pattern that the policy knows.
struct NoBeta;

impl PolicyEngine for NoBeta {
    fn name(&self) -> &str {
        "no-beta"
    }

    fn judge(&self, query: &Query<'_>) -> Ruling {
        let denied = query.facts().files().any(|file| file.path.ends_with("b.txt"));
        if denied { Verdict::deny(Code::DeniedByRule, "not b") } else { Verdict::allow() }.into()
    }
}

#[tokio::test]
async fn an_engine_or_a_requests_constraints_hide_files_too() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    let (_, run) = world.start(ASSISTANT).await;
    let line = "grep -rh a docs";
    assert_eq!(output(&run, line).await.len(), "alpha\nbeta\n".len());
    let mut narrower = ConstraintSpec::default();
    narrower.denied_paths = Some(vec!["docs/b.txt".into()]);
    assert_eq!(result(&run, sh(line).with_constraints(narrower)).await["stdout"], "alpha\n");

    let run = open(&world.builder(ASSISTANT).engine(NoBeta).build().unwrap(), "ann").await;
    assert_eq!(output(&run, line).await, "alpha\n");
    run.check(sh(line)).await.denied(Code::DeniedByRule, "not b");
}

#[tokio::test]
async fn what_may_have_read_an_untrusted_file_is_labelled() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    world.write("ws/inbox/mail.txt", "hello");
    let (_, run) = world.start(&format!("{ASSISTANT}untrustedPaths: [./inbox]")).await;
    for (line, labelled) in [
        ("grep -r alpha docs; ls -R", false),
        ("cat inbox/mail.txt", true),
        ("grep -r hello .", true),
        (&unseen("cat inbox/mail.txt"), true),
    ] {
        let frame = run.call(sh(line)).await.allowed();
        assert_eq!(frame.labels().find(Seen::Untrusted).is_some(), labelled, "{line}");
    }
}

#[tokio::test]
async fn git_works_beside_secrets_and_commits_no_stand_in() {
    if !has_sandbox(&["git"]) {
        return;
    }
    let world = World::new();
    for tracked in ["ws/a b.key", "ws/.aws/config"] {
        world.write(tracked, "MARKER\n");
    }
    git(&world, "init -q; git add docs 'a b.key' .aws; git commit -qm first");
    world.write("ws/docs/a.txt", "changed");
    let (kernel, run) = world.start(ASSISTANT).await;
    assert_eq!(output(&run, "git status --short").await, " M docs/a.txt\n");
    assert_eq!(output(&run, "git diff --name-only").await, "docs/a.txt\n");
    output(&run, "git add -A && git commit -m second").await;
    assert_eq!(git(&world, "show --name-only --format=%an"), "Dana\n\ndocs/a.txt\n");
    assert_eq!(git(&world, "status --short"), "?? data/\n");
    approve(&kernel, &run, "git config core.hooksPath elsewhere").await;
}

#[tokio::test]
async fn a_stand_in_is_not_copied() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    world.write("ws/svc/.env", "MARKER\n");
    world.write("ws/svc/a.txt", "open\n");
    let (_, run) = world.start(ASSISTANT).await;
    fails(&run, "cp -r svc bak && diff -r svc bak", "is a socket").await;
    assert!(!world.path("ws/bak/.env").is_file());
    assert_eq!(output(&run, "set -o pipefail; grep -rh . svc | sort").await, "open\n");
}

#[tokio::test]
async fn a_new_name_in_tmp_is_the_commands_own() {
    if !has_sandbox(&[]) {
        return;
    }
    let world = World::new();
    let (_, run) = world.start(ASSISTANT).await;
    let taken = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let (taken, new) = (taken.path().display(), format!("{}-new", taken.path().display()));
    for line in [
        format!("echo x > {new}; cat {new}"),
        format!("mkdir {new} && echo x > {new}/a; cat {new}/a"),
    ] {
        let done = result(&run, sh(&line)).await;
        assert_eq!(done["stdout"], "x\n", "{done}");
        assert!(done["notes"].to_string().contains("private"), "{done}");
        assert!(fs::symlink_metadata(&new).is_err());
        run.check(sh(&line)).await.held();
    }
    for line in
        [format!("echo x > {taken}"), format!("mv docs {new}"), format!("ls /tmp; echo x > {new}")]
    {
        run.call(sh(&line)).await.held();
    }
}

#[tokio::test]
async fn git_ignores_what_the_user_does_everywhere() {
    if !has_sandbox(&["git"]) {
        return;
    }
    let world = World::new();
    git(&world, "init -q");
    let (_, run) = world.start(ASSISTANT).await;
    for (list, is_read) in [(".gitignore", true), (".netrc", false)] {
        world.write(&format!("home/{list}"), "b.txt\n");
        world.write("home/.gitconfig", &format!("[core]\n\texcludesFile = ~/{list}\n"));
        let new = output(&run, "git status --short -uall docs").await;
        assert_eq!((new.contains("a.txt"), new.contains("b.txt")), (true, !is_read), "{list}");
    }
}
