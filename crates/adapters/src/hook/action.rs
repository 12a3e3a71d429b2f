//! What each of the hosts' tools does. No two hosts give one name different meanings.

use serde_json::Value;
use writgate_runtime::core::Args;

use super::event::text;

/// Tools that keep the agent's own notes, or start or watch work whose calls have their own events.
const BOOKKEEPING: &str = "\
    Agent Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead TodoWrite \
    BashOutput KillBash KillShell AskUserQuestion EnterPlanMode ExitPlanMode Skill SlashCommand \
    ToolSearch SendMessage StructuredOutput ListMcpResourcesTool AskQuestion CreatePlan ReadLints \
    SemanticSearch SwitchMode Await update_plan request_user_input spawn_agent wait_agent \
    send_input resume_agent close_agent tool_search write_todos ask_user enter_plan_mode \
    exit_plan_mode activate_skill codebase_investigator get_internal_docs complete_task \
    update_topic tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks \
    tracker_add_dependency tracker_visualize CronList CronDelete SubagentHandback \
    WaitForMcpServers";

const FILE: &[&str] = &[
    "file_path",
    "path",
    "filePath",
    "absolute_path",
    "notebook_path",
    "target_file",
    "target_notebook",
];

/// A tool's call, as far as it is the same for every host. Paths are as the host wrote them.
#[derive(Debug)]
pub(super) enum Action {
    Command {
        line: String,
        cwd: Option<String>,
        is_bash: bool,
    },
    /// A `file.` capability, on each path that the call names.
    File(&'static str, Vec<String>),
    Patch(String),
    List(Vec<String>),
    /// Shows what matches in the files beneath each folder that its globs, if any, pick.
    Search {
        pattern: String,
        /// One of ripgrep's types of file, which picks where no glob does.
        kind: Option<String>,
        places: Vec<(String, Vec<String>)>,
    },
    Fetch(Vec<String>),
    /// Asks the host's own search engine, which no outsider chooses.
    WebSearch(String),
    Bookkeeping(String),
    Mcp {
        server: Option<String>,
        tool: String,
    },
    /// The policy declares it, or the kernel infers what it does.
    Other(String),
    /// A known tool without the argument that says what it touches.
    Lacking(&'static str, &'static str),
}

impl Action {
    pub(super) fn of(name: &str, input: &Args) -> Self {
        // A host ignores another's names for arguments, so they must not change what is judged.
        let own_folder = match name {
            "Glob" | "LS" | "List" => &["path", "target_directory"][..],
            "Grep" | "grep_files" => &["path"],
            _ => &["dir_path"],
        };
        let folders = || {
            let own = text(input, own_folder).unwrap_or_else(|| ".".into());
            let others = ["path", "dir_path", "file_path"].map(|name| text(input, &[name]));
            let others = Vec::from_iter(others.into_iter().flatten().filter(|one| *one != own));
            others.into_iter().chain([own])
        };
        match name {
            "Monitor" if !input.contains_key("command") => {
                let url = input.get("ws").and_then(|socket| socket.get("url")?.as_str());
                // A WebSocket opens with a GET of the same URL.
                Self::fetch(url.map(|url| url.replacen("ws", "http", 1)).into_iter().collect())
            }
            "Bash" | "Monitor" => Self::command(input, &[], true),
            "Shell" => Self::command(input, &["working_directory", "cwd"], true),
            "run_shell_command" => Self::command(input, &["dir_path"], true),
            "shell" | "local_shell" | "shell_command" | "exec_command" => {
                Self::command(input, &["workdir"], true)
            }
            "PowerShell" => Self::command(input, &[], false),
            "Read" | "NotebookRead" | "LSP" | "ReadFile" | "read_file" | "view_image" => {
                Self::file("file.read", input)
            }
            "Write" | "write_file" => Self::file("file.write", input),
            "Edit" | "MultiEdit" | "NotebookEdit" | "StrReplace" | "EditNotebook" | "replace" => {
                Self::file("file.edit", input)
            }
            "Delete" => Self::file("file.delete", input),
            "apply_patch" | "ApplyPatch" => text(input, &["command", "patch", "input"])
                .map_or(Self::Lacking("file.edit", "command"), Self::Patch),
            "LS" | "List" | "list_directory" | "list_dir" => Self::List(folders().collect()),
            "Glob" | "glob" => {
                let glob = text(input, &["pattern", "glob_pattern"]).unwrap_or_default();
                Self::List(folders().map(|folder| split(&folder, &glob).0).collect())
            }
            "Grep" | "grep_search" | "search_file_content" | "grep_files" => {
                let globs = match name {
                    "Grep" => text(input, &["glob"]),
                    _ => text(input, &["include_pattern"]),
                };
                let globs = separate(&globs.unwrap_or_default());
                let pattern = text(input, &["pattern"]).unwrap_or_default();
                Self::Search {
                    pattern,
                    kind: text(input, &["type"]).filter(|_| name == "Grep" && globs.is_empty()),
                    places: folders().map(|one| (one, globs.clone())).collect(),
                }
            }
            "read_many_files" => {
                let lists = ["include", "paths"].map(|name| input.get(name)?.as_array());
                let globs = lists.into_iter().flatten().flatten().filter_map(Value::as_str);
                match Vec::from_iter(globs.map(|glob| split(".", glob))) {
                    places if places.is_empty() => Self::Lacking("file.search", "include"),
                    places => Self::Search { pattern: String::new(), kind: None, places },
                }
            }
            "WebFetch" => Self::fetch(text(input, &["url"]).into_iter().collect()),
            "web_fetch" => {
                let prompt = text(input, &["prompt"]).unwrap_or_default();
                Self::fetch(text(input, &["url"]).into_iter().chain(urls(&prompt)).collect())
            }
            "WebSearch" | "google_web_search" | "web_search" => Self::WebSearch(name.into()),
            _ if BOOKKEEPING.split(' ').any(|own| own == name) => Self::Bookkeeping(name.into()),
            _ if name.starts_with("MCP:") => Self::mcp(None, name),
            _ => match name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
                Some((server, tool)) => Self::mcp(Some(server.into()), tool),
                None => Self::Other(name.into()),
            },
        }
    }

    pub(super) fn mcp(server: Option<String>, tool: &str) -> Self {
        let (named, tool) = match tool.strip_prefix("MCP:") {
            Some(rest) => rest.split_once(':').map_or((None, rest), |(s, t)| (Some(s.into()), t)),
            None => (None, tool),
        };
        Self::Mcp { server: server.or(named), tool: tool.into() }
    }

    /// The capability, if it is a host's tool that is known to change nothing.
    pub(super) fn harmless(&self) -> Option<String> {
        match self {
            Self::WebSearch(name) | Self::Bookkeeping(name) => Some(format!("tool.{name}")),
            _ => None,
        }
    }

    fn command(input: &Args, cwd: &[&str], is_bash: bool) -> Self {
        let words = input.get("command").and_then(Value::as_array).and_then(|words| {
            let words: Option<Vec<&str>> = words.iter().map(Value::as_str).collect();
            shlex::try_join(words?).ok()
        });
        match text(input, &["command", "cmd"]).or(words) {
            Some(line) => Self::Command { line, cwd: text(input, cwd), is_bash },
            None => Self::Lacking("shell.exec", "command"),
        }
    }

    fn file(capability: &'static str, input: &Args) -> Self {
        // The host reads only one of these names, and which is not certain.
        match Vec::from_iter(FILE.iter().filter_map(|name| text(input, &[name]))) {
            paths if paths.is_empty() => Self::Lacking(capability, "file_path"),
            paths => Self::File(capability, paths),
        }
    }

    fn fetch(urls: Vec<String>) -> Self {
        if urls.is_empty() { Self::Lacking("http.get", "url") } else { Self::Fetch(urls) }
    }
}

/// The folder or file at which `glob` starts, and its last part if that is a pattern.
fn split(folder: &str, glob: &str) -> (String, Vec<String>) {
    let is_plain = |part: &&str| !part.contains(['*', '?', '[', '{']);
    let plain: Vec<&str> = glob.split('/').take_while(is_plain).collect();
    let mut start = plain.join("/");
    if !glob.starts_with(['/', '~']) {
        start = format!("{folder}/{start}");
    }
    let rest = || glob.split('/').skip(plain.len());
    // A `..` after a wildcard climbs all the same. `[...slug]` is the name of a web page's route.
    rest().filter(|part| part.replace("[...", "[").contains("..")).for_each(|_| start += "/..");
    let last = rest().last().map(String::from);
    (if start.is_empty() { "/".into() } else { start }, last.into_iter().collect())
}

/// The globs in one text. A host parts them at spaces, and at commas where there are no braces.
fn separate(globs: &str) -> Vec<String> {
    let parted = globs.split_whitespace().flat_map(|word| {
        let has_braces = word.contains('{') && word.contains('}');
        word.split(move |c| c == ',' && !has_braces)
    });
    parted.filter(|glob| !glob.is_empty()).map(String::from).collect()
}

/// The URLs in a sentence.
fn urls(prompt: &str) -> impl Iterator<Item = String> {
    let marked = prompt.split_whitespace().filter(|word| word.contains("://"));
    marked.map(|word| {
        let url = word.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        url.trim_end_matches(['.', ',', ';', ':', ')', '>', '"', '\'', '`']).into()
    })
}
