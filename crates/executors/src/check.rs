//! Runs a policy's external checks: one process for each question, in the sandbox.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use writgate_core::internal::{Checker, ExternalCheck};
use writgate_core::{Code, Concern, Denial, Places, Verdict, async_trait};
use writgate_sandbox::{Command, Limits, Profile, Stdio};

use crate::blocking::off_thread;

/// The most bytes of a question, and of an answer.
const MAX_QUESTION: usize = 4 << 20;
const MAX_ANSWER: usize = 64 << 10;

/// Gives a check its question on standard input, and reads its answer from standard output. The
/// check has no network, writes nothing that lasts, and sees only the system and its own files.
pub struct SandboxedChecker(Places);

#[derive(Deserialize)]
struct Answer {
    verdict: String,
    reason: Option<String>,
}

impl SandboxedChecker {
    /// Relative paths in a check resolve against the root of `places`.
    pub fn new(places: Places) -> Self {
        Self(places)
    }

    /// What `check` is made of, beyond the system. No agent may be able to change any of it.
    pub fn files(&self, check: &ExternalCheck) -> Vec<PathBuf> {
        let resolve = |name: &String| self.0.resolve(name).ok().map(PathBuf::from);
        // One that is missing counts too, or an agent could supply it.
        let is_file = |word: &&String| match resolve(word) {
            Some(path) if path.exists() => path.is_file(),
            _ => {
                word.contains('/') && !word.contains(char::is_whitespace) && !word.starts_with('-')
            }
        };
        let own = |path: &PathBuf| {
            self.0.is_in_root(&path.to_string_lossy())
                || !Profile::system_paths().any(|system| path.starts_with(system))
        };
        let named = check.command.iter().filter(is_file).chain(&check.reads);
        named.filter_map(resolve).filter(own).collect()
    }

    fn profile(&self, check: &ExternalCheck) -> Profile {
        let mut limits = Limits::default();
        (limits.processes, limits.open_files) = (256, 256);
        (limits.memory_bytes, limits.scratch_bytes) = (1 << 30, 64 << 20);
        let root = Path::new(self.0.root());
        let files = self.files(check);
        let mut profile = Profile::new(root).read_system().limits(limits);
        if !files.iter().any(|file| file.starts_with(root)) {
            profile = profile.empty(root);
        }
        let profile = profile.env("HOME", "/tmp").env("LANG", "C.UTF-8");
        files.iter().fold(profile, Profile::read)
    }
}

#[async_trait]
impl Checker for SandboxedChecker {
    async fn ask(&self, check: &ExternalCheck, question: &Value) -> Verdict {
        let (profile, own, question) =
            (self.profile(check), check.clone(), format!("{question}\n"));
        let answer = off_thread(move || Ok(run(&own, &profile, question))).await;
        let id = &check.id;
        let failed = |why: &str| {
            let reason =
                format!("the external check {id} gave no answer, so the call is denied: {why}");
            Verdict::Deny(Denial::new(Code::EvaluationFailed, reason).by_rule(id))
        };
        let Answer { verdict, reason } = match answer.unwrap_or_else(|fault| Err(fault.to_string()))
        {
            Ok(answer) => answer,
            Err(why) => return failed(&why),
        };
        let why = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        match verdict.as_str() {
            "allow" => Verdict::allow(),
            "ask" | "require-approval" => {
                let reason = format!("the external check {id} asks for a person's approval{why}");
                Verdict::ask(Concern::new(Code::ExternalCheck, reason).by_rule(id))
            }
            "deny" => {
                let reason = format!("the external check {id} denies the call{why}");
                Verdict::Deny(Denial::new(Code::ExternalCheck, reason).by_rule(id))
            }
            _ => failed("its `verdict` is not allow, ask or deny"),
        }
    }
}

/// What the program printed is never quoted, as it has seen the call's true values.
fn run(check: &ExternalCheck, profile: &Profile, question: String) -> Result<Answer, String> {
    if question.len() > MAX_QUESTION {
        return Err(format!(
            "the call is larger than the {MAX_QUESTION} bytes that a check is sent; split it"
        ));
    }
    let (program, args) = check.command.split_first().ok_or("it has no command")?;
    let command = Command::new(program).args(args).stdin(Stdio::Piped).stderr(Stdio::Null);
    let mut child = command.spawn(profile).map_err(|why| format!("it did not start ({why})"))?;
    let input = child.stdin.take();
    // A check may answer before it has read everything, or never read at all.
    let feed = move || drop(input.map(|mut pipe| pipe.write_all(question.as_bytes())));
    std::thread::Builder::new().spawn(feed).map_err(|why| why.to_string())?;
    let output = child.output(check.timeout, MAX_ANSWER).map_err(|why| why.to_string())?;
    if output.timed_out {
        return Err(format!("it took longer than {:?}; raise its `timeoutSeconds`", check.timeout));
    }
    if !output.exit.success() {
        return Err(format!("it ended with status {}", output.exit.shell_code()));
    }
    if output.truncated {
        return Err(format!("it printed more than {MAX_ANSWER} bytes"));
    }
    let answer = writgate_core::json::parse(&output.stdout).ok().filter(Value::is_object);
    answer
        .and_then(|answer| serde_json::from_value(answer).ok())
        .ok_or_else(|| r#"it must print one JSON object, such as {"verdict": "allow"}"#.into())
}
