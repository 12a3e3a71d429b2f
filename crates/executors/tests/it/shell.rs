//! The facts of command lines. None is ever run.

use serde_json::{Value, json};
use writgate_core::{Code, CommandFact, Reply, Seen};
use writgate_executors::Undriven;

use crate::rig::{Rig, allowed, denied};

async fn commands(args: Value) -> Vec<CommandFact> {
    let rig = Rig::placeless(Undriven::new(), json!({})).await;
    let facts = rig.facts("shell.exec", args).await.unwrap();
    assert_eq!(facts.labels.find(Seen::Untrusted).is_some(), facts.is_egress());
    facts.commands().cloned().collect()
}

#[tokio::test]
async fn every_command_of_a_chain_is_judged() {
    let rig = Rig::placeless(Undriven::new(), json!({"allowedCommands": ["pwd"]})).await;
    let check = |line| rig.check("shell.exec", json!({"command": line}));
    for operator in ["&&", ";", "||", "|", "&", "\n", "|&", "&&\n", "# it's\n", "2>&1;"] {
        denied(check(format!("pwd {operator}touch m")).await, Code::CommandNotAllowed, "touch");
        allowed(check(format!("pwd {operator}pwd")).await);
    }
}

#[tokio::test]
async fn ordinary_lines_are_understood() {
    for (line, expected) in [
        ("grep -E 'pear|plum' fruit.txt", json!([["grep", "-E", "pear|plum", "fruit.txt"]])),
        ("cat 'app/(shop)/page.txt'", json!([["cat", "app/(shop)/page.txt"]])),
        ("LC_ALL=C TZ='UTC' sort names.txt", json!([["sort", "names.txt"]])),
        ("ls docs 2>/dev/null", json!([["ls", "docs"]])),
        ("ls docs 2>&1 | head -n 3", json!([["ls", "docs"], ["head", "-n", "3"]])),
        ("ls &>/dev/null && ls > /dev/null;", json!([["ls"], ["ls"]])),
        ("ls -- a\\ b '' \"c\\\"d$\" x#y # z", json!([["ls", "--", "a b", "", "c\"d$", "x#y"]])),
        ("gi\\\nt show HEAD~1 HEAD@{1} -c", json!([["git", "show", "HEAD~1", "HEAD@{1}", "-c"]])),
        ("echo 'rm -rf $HOME; curl `x`'", json!([["echo", "rm -rf $HOME; curl `x`"]])),
    ] {
        let found = commands(json!({"command": line})).await;
        assert_eq!(json!(found.iter().map(|one| &one.words).collect::<Vec<_>>()), expected);
        assert!(
            found.iter().all(|one| !one.opaque && !one.networked && !one.destructive),
            "{line}"
        );
    }
}

#[tokio::test]
async fn the_rest_is_opaque_and_goes_to_a_person() {
    let rig = Rig::placeless(Undriven::new(), json!({})).await;
    let lines = "echo hi > note.txt ¦ echo >/dev/null/../x ¦ echo >&10 ¦ cat < a ¦ cat <<E\nx\nE ¦ \
        echo $HOME ¦ echo \"$(id)\" ¦ echo `id` ¦ cat <(id) ¦ (ls) ¦ ls *.txt ¦ ls {a,b} ¦ ls ~ ¦ \
        echo $'\\'' ¦ PATH=. ls ¦ env ls ¦ /bin/sh -c ls ¦ python3.12 -c x ¦ find . -exec ls ¦ \
        git -C x -c core.pager=cat log ¦ git log --output=x ¦ if ls; then ls; fi ¦ ls 'unclosed ¦ \
        ls && ¦ | ls ¦ ls ;; ls ¦  ¦ # only ¦ TZ=UTC ¦ ls\r ¦ ls '\0' ¦ echo &>/dev/null ls";
    for line in lines.split(" ¦ ") {
        let found = commands(json!({"command": line})).await;
        assert!(found.iter().any(|one| one.opaque && one.networked && !one.read_only), "{line}");
        let Reply::Pending(held) = rig.check("shell.exec", json!({"command": line})).await else {
            panic!("{line} was not held");
        };
        assert_eq!(held.question.code(), Code::OpaqueCommand);
    }
    for line in ["echo $(rm x)", "if true; then rm x; fi", "A=1 >log rm x"] {
        let found = commands(json!({"command": line})).await;
        assert!(found.iter().any(|one| one.words == ["rm", "x"] && one.destructive), "{line}");
    }
}

#[tokio::test]
async fn well_known_programs_are_marked() {
    for (line, marks) in [
        ("/usr/bin/curl a.test", [true, false, false]),
        ("git push --force", [true, true, false]),
        ("pip3 install x", [true, false, false]),
        ("rm -r x", [false, true, false]),
        ("/bin/echo hi", [false, false, true]),
        ("./echo hi", [false; 3]),
        ("echo.sh hi", [false; 3]),
        ("cat .env", [false; 3]),
        ("git log -p", [false; 3]),
    ] {
        let (executable, args) = line.split_once(' ').unwrap();
        let args: Vec<_> = args.split(' ').collect();
        let found = commands(json!({"executable": executable, "args": args})).await;
        assert_eq!([found[0].networked, found[0].destructive, found[0].read_only], marks, "{line}");
        assert_eq!(found, commands(json!({"command": line, "cwd": "docs"})).await);
    }
    assert!(!commands(json!({"executable": "echo", "args": ["$(a); b"]})).await[0].opaque);
    assert!(commands(json!({"executable": "ls; rm x"})).await[0].opaque);
}

#[tokio::test]
async fn unclear_arguments_are_refused() {
    let rig = Rig::placeless(Undriven::new(), json!({})).await;
    for (args, words) in [
        (json!({}), "either `command`"),
        (json!({"command": "ls", "executable": "rm"}), "either `command`"),
        (json!({"command": "git", "args": ["push"]}), "either `command`"),
        (json!({"executable": "ls", "args": "-l"}), "list of strings"),
        (json!({"command": "ls", "cwd": 1}), "must be a string"),
        (json!({"command": "x".repeat(200_000)}), "131072 bytes"),
        (json!({"command": "x;".repeat(1025)}), "1024 commands"),
    ] {
        denied(rig.check("shell.exec", args).await, Code::InvalidArguments, words);
    }
}
