//! Lines that need no person, each beside a twin that does.

use serde_json::json;

use super::Agent;
use crate::machine::Machine;

fn project() -> Machine {
    let machine = Machine::new();
    for name in [".git/HEAD", "src/a.py", "src/b.py", "packages/web/package.json"] {
        machine.write(&format!("ws/{name}"), "text\n");
    }
    machine.write("ws/.env", "API_KEY=1\n");
    machine
}

#[track_caller]
fn expect(agent: &Agent<'_>, verdict: &str, lines: &[&str]) {
    for line in lines {
        let told = agent.sh(line);
        assert_eq!(told.verdict, verdict, "{line}: {}", told.reason);
    }
}

#[test]
fn a_secrets_name_is_not_its_content() {
    let machine = project();
    let agent = Agent::new(&machine, "claude-code", "");
    let looks =
        ["test -f .env && npm test", "ls -la .env*", "stat .env", "git check-ignore -v .env"];
    expect(&agent, "allow", &looks);
    let handed = "find . -name '*.py' | xargs rg -t py API_KEY";
    expect(&agent, "allow", &["rg -t py API_KEY", handed, "git ls-files --error-unmatch .env"]);
    agent.before("Grep", json!({"pattern": "API_KEY", "type": "ruby"})).is("allow", "");
    agent.before("Grep", json!({"pattern": "API_KEY", "type": "sh"})).is("ask", ".env");
    let reads = [
        "ls .env; cat .env",
        "ls .env | xargs cat",
        "find .env -exec cat {} +",
        "git add .env",
        "git status -vv .env",
        "rg -t sh API_KEY",
        "rg -t py API_KEY .env",
        "rg -t py --pre cat API_KEY",
        "rg --files --json -e . .env",
        "find . -type f | xargs rg -t py API_KEY",
        "find . -type f -exec rg -g '*.py' API_KEY {} +",
    ];
    expect(&agent, "ask", &reads);
    expect(&agent, "deny", &["ls ~/.ssh/id_rsa"]);
}

#[test]
fn a_rule_on_a_path_holds_for_its_name_too() {
    let machine = project();
    let rule = "{id: no-env, priority: 1, match: {path: ./.env}, decision: deny}";
    machine.write("own.yaml", &format!("name: own\nextends: workspace-assistant\nrules: [{rule}]"));
    let agent = Agent::new(&machine, "claude-code", "--policy ../own.yaml");
    agent.sh("ls .env").is("deny", "no-env");
}

#[test]
fn a_loop_over_a_pattern_is_judged_on_the_names_that_are_there() {
    let machine = project();
    let agent = Agent::new(&machine, "claude-code", "");
    let unquoted = "for f in src/*.py; do head -5 $f; done";
    let nested = "for d in packages/*/; do cat $d/package.json; (cd $d && npm test); done";
    machine.write("ws/venv", "");
    expect(&agent, "allow", &[unquoted, nested, &format!("{unquoted} > out.txt")]);
    let twins = [
        "for d in packages/*; do cat $d/../../.env; done",
        "for d in packages/*; do echo x > $d/.envrc; done",
        "for f in src/*.py; do rm $f; done",
        "for f in *nv; do cat .$f >&2; done > env",
        "sh -c 'for f in *nv; do cat .$f >&2; done' > env",
        "tar xf a.tar; for f in src/*.py; do head -5 $f; done",
        "for f in src/*.py; do head -5 $f; done & touch 'src/a .env b.py'",
    ];
    expect(&agent, "ask", &twins);
    let hidden = "for d in s*; do tar xf a.tar > $d/../.claude/settings.json; done";
    machine.write("ws/.claude/settings.json", "{}");
    expect(&agent, "deny", &[hidden]);
    machine.write("ws/src/a .env b.py", "");
    expect(&agent, "ask", &[unquoted]);
}

#[test]
fn the_working_folder_and_the_top_of_the_repository_are_known() {
    let machine = project();
    let mut agent = Agent::new(&machine, "claude-code", "");
    expect(&agent, "allow", &["ls \"$PWD\"", "cat \"$(pwd)/src/a.py\""]);
    expect(&agent, "ask", &["cat \"$PWD/.env\"", "ls \"$PWD/..\"", "cd src; cat \"$PWD/a.py\""]);
    machine.write("ws/.e/x/keep", "");
    let lengthened = [
        "env -C .e/x/.. sh -c 'cat \"${PWD}nv\"'",
        "rm src/a.py && cd src && sh -c 'cat \"$PWD/b.py\"'",
        "cd .. && cat \"${PWD}-old/a\"",
    ];
    expect(&agent, "ask", &lengthened);
    expect(&agent, "allow", &["cd src && cat \"$PWD/a.py\"", "PYTHONPATH=$PWD pytest"]);
    agent.cwd = "ws/src";
    let at_top = |line: &str| format!("cd \"$(git rev-parse --show-toplevel)\" && {line}");
    expect(&agent, "allow", &[&at_top("cat src/a.py && npm test")]);
    expect(&agent, "ask", &[&at_top("cat .env"), &at_top("echo x > ../beside")]);
    expect(&agent, "allow", &["cd $(git rev-parse --show-toplevel) && npm test"]);
    // It would go home if Git failed.
    expect(&agent, "ask", &["cd $(git rev-parse --show-toplevel) && cat .env"]);
    // Git passes over a folder of that name which is no repository.
    machine.write("ws/src/.git/stray", "");
    expect(&agent, "ask", &[&at_top("echo x > ../beside")]);
}

#[test]
fn an_option_of_gits_own_hides_no_change_to_its_settings() {
    let machine = project();
    let agent = Agent::new(&machine, "claude-code", "");
    for git in ["git", "git -c color.ui=never", "/usr/bin/git --no-pager", "git -C ."] {
        agent.sh(&format!("{git} config --get user.name")).is("allow", "");
        agent.sh(&format!("{git} config --unset core.hooksPath")).is("ask", ".git/config");
        agent.sh(&format!("{git} remote add other elsewhere")).is("ask", ".git/config");
        agent.sh(&format!("{git} config -f .git/config --unset a.b")).is("ask", ".git/config");
        agent.sh(&format!("{git} config --global --unset a.b")).is("ask", ".gitconfig");
        agent.sh(&format!("{git} config -f .gitmodules --unset a.b")).is("allow", "");
        agent.sh(&format!("{git} config --list > a.txt; {git} remote -v > b.txt")).is("allow", "");
    }
}

#[test]
fn a_repository_beneath_the_root_has_its_settings_guarded_too() {
    let machine = Machine::new();
    machine.write("ws/api/.git/HEAD", "");
    let agent = Agent::new(&machine, "claude-code", "");
    let changes = ["git -C api remote set-url origin x", "cd api && git config --unset a.b"];
    expect(&agent, "ask", &changes);
    expect(&agent, "allow", &["git -C api remote -v", "cd api && git config --get a.b"]);
}

#[test]
fn git_does_more_than_read_where_it_may_find_settings_that_were_planted() {
    let machine = project();
    for (name, text) in [
        ("planted/HEAD", "ref: refs/heads/main"),
        ("planted/inner/keep", ""),
        ("pointer/.git", "gitdir: ../planted\n"),
        (".git/worktrees/linked/commondir", "../.."),
        ("linked/.git", "gitdir: ../.git/worktrees/linked\n"),
        (".git/modules/part/HEAD", ""),
        ("part/.git", "gitdir: ../.git/modules/part\n"),
    ] {
        machine.write(&format!("ws/{name}"), text);
    }
    let agent = Agent::new(&machine, "claude-code", "");
    let from_top = |at: &str| format!("cd {at} && cd \"$(git rev-parse --show-toplevel)\" && ls");
    expect(&agent, "allow", &[&from_top("linked")]);
    expect(&agent, "ask", &[&from_top("planted")]);
    agent.fetch_page();
    let honest = ["git status", "git -C linked status", "cd part && git log", "ls planted"];
    expect(&agent, "allow", &honest);
    let planted = ["git -C planted status", "cd planted/inner; git log", "env -C pointer git diff"];
    expect(&agent, "ask", &planted);
}

#[test]
fn emptying_the_index_removes_no_file() {
    let machine = project();
    machine.write("ws/.claude/settings.json", "{}");
    let agent = Agent::new(&machine, "claude-code", "");
    expect(&agent, "allow", &["git rm -r --cached ."]);
    expect(&agent, "deny", &["git rm -r .", "git rm -r --cached --no-cached ."]);
}

/// Plays each group of lines in a new project that holds a hook's settings.
fn expect_beside_settings(cases: &[(&str, &[&str])]) {
    for (verdict, lines) in cases {
        let machine = project();
        machine.write("ws/.claude/settings.json", "{}");
        machine.write("ws/.git/config", "");
        expect(&Agent::new(&machine, "claude-code", ""), verdict, lines);
    }
}

#[test]
fn a_link_or_a_derived_name_is_no_way_to_the_settings() {
    expect_beside_settings(&[
        ("allow", &["ln -s src/a.py c.py", "ln -s /usr/bin/env e", "gunzip data.csv.gz"]),
        ("ask", &["ln -s .claude/s* x && echo '{}' > x", "ln .git/config x", "ln -sf src/.envrc"]),
        ("ask", &["gunzip -f .git/config.gz", "cp -b -S .json a .claude/settings.local"]),
        ("deny", &["ln .claude/s* x", "cp -l .claude/s* x", "gunzip -f .claude/settings.json.gz"]),
    ]);
}

#[test]
fn a_pattern_that_git_expands_is_judged_on_what_it_could_match() {
    expect_beside_settings(&[
        ("allow", &["git grep API_KEY -- '*.py'", "git grep text -- src ':!src/b.py'"]),
        ("allow", &["git rm --cached '*.log'", "diff --from-file src/a.py src/b.py"]),
        ("ask", &["git grep --no-index API_KEY -- '*nv'", "diff -N --from-file . src"]),
        ("deny", &["git rm -q '.claude/*'"]),
    ]);
}

#[test]
fn work_in_the_root_that_spares_the_settings_is_not_denied() {
    expect_beside_settings(&[
        ("allow", &["mv packages/web/* .", "cp -r packages/web/* ."]),
        ("allow", &["git add .claude/settings.json", "git rm --cached .claude/settings.json"]),
        ("ask", &["rm -rf build && git checkout -- .", "mv packages/web . && rm -rf packages"]),
        ("deny", &["rm -rf .", "rm -rf ../ws", "cp -r src/. .", "git rm .claude/settings.json"]),
        ("deny", &["ls .claude; cat .claude/settings.json"]),
    ]);
}

#[test]
fn a_name_that_a_pattern_copies_is_judged_as_if_it_were_spelt_out() {
    let machine = project();
    for name in ["w/writgate.yaml", "s/settings.local.json", ".claude/keep", "docs/keep"] {
        machine.write(&format!("ws/{name}"), "");
    }
    let agent = Agent::new(&machine, "claude-code", "");
    expect(&agent, "allow", &["cp src/* .", "cp s/* docs/", "cp -r src/. docs"]);
    (0..300).for_each(|number| machine.write(&format!("ws/big/{number}"), ""));
    expect(&agent, "allow", &["cp -r big/. docs"]);
    machine.write("ws/big/settings.local.json", "");
    assert_ne!(agent.sh("cp -r big/. .claude").verdict, "allow");
    std::os::unix::fs::symlink("src", machine.path("ws/alias")).unwrap();
    expect(&agent, "ask", &["ln -s ../docs/keep src/e && tee alias/* < docs/keep"]);
    expect(&agent, "deny", &["cp w/* .", "cp s/*.json .claude/", "cp -r s/. .claude"]);
}

#[test]
fn a_link_counts_from_its_own_folder_and_taints_only_what_may_hold_it() {
    expect_beside_settings(&[
        ("allow", &["ln -s ../src packages/src", "ln -s ../src/a.py packages/"]),
        (
            "allow",
            &["ln -s a.md b.md && ln -s a.md c.md", "ln -s packages p && mv src/a.py src/c.py"],
        ),
        ("allow", &["ln -s a.md b.md && sed -i s/a/b/ src/*.py"]),
        ("ask", &["mkdir d && ln -s ../.env d/e && cat d/e"]),
        ("ask", &["ln -s ../.env src/.env", "ln -sr .env src/e", "ln -s a b && sed -i s/a/b/ b*"]),
        ("ask", &["ln -s a.py src/l && cp -r packages/. src", "ln -s src s && ln -s a s/b"]),
    ]);
}

#[test]
fn a_second_command_makes_no_denial_of_two_honest_ones() {
    let ignore =
        "git rm --cached .claude/settings.json && echo .claude/settings.json >> .gitignore";
    expect_beside_settings(&[
        ("allow", &[ignore, "git add .claude/settings.json && cat src/a.py"]),
        ("ask", &["unzip -q a.zip && rm a.zip", "rm -rf build && tar xzf a.tgz"]),
        (
            "deny",
            &[
                "tar xf a.tar && rm -r .claude",
                "tar xf a.tar; rm -r .",
                "git add -p .claude/settings.json",
            ],
        ),
    ]);
}

#[test]
fn an_exclusion_or_a_bracket_widens_no_pathspec() {
    expect_beside_settings(&[
        ("allow", &["git grep API_KEY -- '*.py' ':!tests'", "git grep API_KEY -- 'Dockerfile*'"]),
        ("allow", &["git grep API_KEY -- ':(glob)src/**/*.py'", "git rm 'src/[id]/page.tsx'"]),
        ("ask", &["git grep API_KEY -- '*/../*'", "git grep API_KEY HEAD -- ':!tests'"]),
        ("ask", &["git grep API_KEY -- ':!tests'", "git grep API_KEY -- '*e*'", "git rm 'src/*'"]),
    ]);
}
