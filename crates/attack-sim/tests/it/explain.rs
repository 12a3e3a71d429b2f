use serde_json::{Value, json};
use writgate_attack_sim::{Explanation, Inquiry};
use writgate_runtime::core::{Decided, Label, Source};
use writgate_runtime::{PolicyChoice, Request};

struct Desk(tempfile::TempDir);

impl Desk {
    fn with(yaml: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        std::fs::write(desk.0.path().join("policy.yaml"), yaml).unwrap();
        desk
    }

    async fn explain(&self, file: &str, request: Request) -> Explanation {
        let policy = PolicyChoice::File(self.0.path().join(file));
        Inquiry::new(request).root(self.0.path()).explain(&policy).await.unwrap()
    }

    /// The verdict on `other` once the fix for `wanted` is saved as a user would save it.
    async fn after_fix(&self, wanted: Request, other: Request) -> Decided {
        let told = self.explain("policy.yaml", wanted.clone()).await;
        let fixed =
            format!("extends: ./policy.yaml\n{}", told.fix.ok_or(told.obstacle).unwrap().yaml);
        std::fs::write(self.0.path().join("fixed.yaml"), &fixed).unwrap();
        assert_eq!(
            self.explain("fixed.yaml", wanted).await.decision.verdict,
            Decided::Allow,
            "{fixed}"
        );
        self.explain("fixed.yaml", other).await.decision.verdict
    }
}

fn call(capability: &str, args: Value) -> Request {
    Request::new(capability, args).unwrap()
}

fn read(path: &str) -> Request {
    call("file.read", json!({"path": path}))
}

fn get(url: &str) -> Request {
    call("http.get", json!({"url": url}))
}

#[tokio::test]
async fn each_stage_speaks_and_the_deciding_rule_has_its_line() {
    let desk = Desk::with(
        "extends: safe\nrules:\n  - id: no-hr\n    match: {path: ./docs/hr}\n    decision: deny",
    );
    let told = desk.explain("policy.yaml", read("docs/hr/pay.md")).await;
    let place = told.decision.place.unwrap();
    assert!(place.file.ends_with("policy.yaml") && place.line == 3, "{place}");
    let said = |stage: &str| told.stages.iter().find(|one| one.stage == stage).unwrap().verdict;
    assert_eq!(
        ["entitlements", "rules", "sequences"].map(said),
        [Decided::Allow, Decided::Deny, Decided::Allow]
    );

    let allowed = desk.explain("policy.yaml", read("docs/a.md")).await;
    assert!(allowed.fix.is_none() && allowed.decision.place.unwrap().file == "safe");
}

#[tokio::test]
async fn a_fix_allows_the_call_and_not_its_neighbour() {
    let post = |url| call("http.post", json!({"url": url}));
    let run = |line| call("shell.exec", json!({"command": line}));
    let denied = "entitlements: [{toolClass: file, constraints: {deniedPaths: [./a, ./b]}}]\n\
                  rules: [{id: all, match: {}, decision: allow}]";
    for (yaml, wanted, other) in [
        ("extends: safe", read("src/a.rs"), read("src/b.rs")),
        ("extends: safe", read("src/*"), read("src/b.rs")),
        ("extends: safe", read("src/{a,b} [x]"), read("src/a x")),
        ("extends: safe", post("https://a.test/"), post("https://b.test/")),
        ("extends: safe", get("http://10.1.1.1:81/"), get("http://10.1.1.2:81/")),
        ("extends: safe", run("make test"), run("make install")),
        ("extends: safe", call("tool.send_mail", json!({})), call("tool.send_sms", json!({}))),
        ("extends: strict", get("https://a.test/"), get("https://b.test/")),
        ("extends: workspace-assistant", read(".env"), read("app/.env")),
        ("rules: [{id: no, priority: 0, match: {}, decision: deny}]", read("a"), read("b")),
        (denied, read("a"), read("b")),
    ] {
        assert_ne!(Desk::with(yaml).after_fix(wanted, other).await, Decided::Allow, "{yaml}");
    }
}

#[tokio::test]
async fn a_fix_takes_nothing_away() {
    let open = "rules: [{id: all, match: {}, decision: allow}]";
    for (yaml, wanted) in [("extends: safe", "src/a.rs"), (open, "/opt/notes.md")] {
        assert_eq!(
            Desk::with(yaml).after_fix(read(wanted), read("docs/a.md")).await,
            Decided::Allow
        );
    }
}

#[tokio::test]
async fn what_no_change_gets_past_is_named() {
    let desk = Desk::with(
        "extends: research\nrules: [{id: never, hard: true, match: {path: ./hr}, decision: deny}]",
    );
    for (path, said) in [("hr/pay.md", "never"), ("policy.yaml", "no policy opens")] {
        let told = desk.explain("policy.yaml", read(path)).await;
        assert!(told.fix.is_none() && told.obstacle.unwrap().contains(said));
    }
}

#[tokio::test]
async fn observe_mode_is_seen_through() {
    let probe = read("docs/.env").with_label(Label::new(Source::Web, "a page"));
    let told = Desk::with("extends: safe\nmode: observe").explain("policy.yaml", probe).await;
    assert!(told.observed && told.quarantines && told.decision.verdict == Decided::Deny);
    assert_eq!(told.fix.unwrap().patch["sequences"], json!({"web_taint_sensitive_probe": "off"}));
}
