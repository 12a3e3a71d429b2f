use std::path::PathBuf;

use crate::project::{skip, works};

#[test]
fn git_commits_beside_protected_paths() {
    let project = project!("git");
    project.put(".env", "secret");
    project.put(".gitignore", ".env\n");
    let profile = project.profile().env("HOME", "/tmp").hide(".env");
    works(&profile, "git init -q; git config user.name A; git config user.email a@example.com");
    let profile = profile.reserve(".git/hooks").read_only(".git/config");
    let script = "echo 1 > a; git add -A; git commit -qm one; git checkout -qb next; git mv a b; \
                  git commit -qm two; git gc -q; echo 2 > b; git diff --name-only";
    assert_eq!(works(&profile, script), "b");
}

#[test]
fn python_runs_tests_with_processes_threads_and_terminals() {
    let project = project!("python3");
    project.put(
        "test_it.py",
        "import asyncio, multiprocessing, os, tempfile, unittest
class It(unittest.TestCase):
    def test(self):
        with multiprocessing.Pool(2) as pool: self.assertEqual(pool.map(abs, [-1]), [1])
        self.assertEqual(asyncio.run(asyncio.to_thread(abs, -2)), 2)
        self.assertTrue(os.isatty(os.openpty()[1]))
        tempfile.TemporaryFile().close()",
    );
    assert!(works(&project.profile(), "/usr/bin/python3 -m unittest 2>&1").contains("Ran 1 test"));
}

#[test]
fn npm_runs_tests() {
    let project = project!("npm", "node");
    project.put("package.json", r#"{"scripts": {"test": "node -p 6*7"}}"#);
    let profile = project.profile().env("HOME", "/tmp").env("npm_config_update_notifier", "false");
    assert_eq!(works(&profile, "npm test --silent --offline"), "42");
}

#[test]
fn cargo_runs_tests_through_rustup() {
    let project = project!("cc");
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let homes = variable("CARGO_HOME").zip(variable("RUSTUP_HOME"));
    let Some((cargo, rustup)) = homes.filter(|(cargo, _)| cargo.join("bin/cargo").exists()) else {
        return skip("rustup is not installed");
    };
    project.put("Cargo.toml", "[package]\nname = \"sample\"\nedition = \"2021\"\n");
    project.put(
        "src/lib.rs",
        "#[test] fn listens() { std::net::TcpListener::bind(\"localhost:0\").unwrap(); }",
    );
    let profile = (project.profile().scratch(&cargo).read(cargo.join("bin")).read(&rustup))
        .env("CARGO_HOME", &cargo)
        .env("RUSTUP_HOME", &rustup)
        .env("RUSTUP_TOOLCHAIN", variable("RUSTUP_TOOLCHAIN").unwrap_or_default())
        .env("PATH", format!("{}/bin:/usr/bin:/bin", cargo.display()));
    assert!(works(&profile, "cargo test --offline").contains("test listens ... ok"));
}
