//! One server in a client's file, with and without the proxy around it.

use std::path::Path;

use serde_json::{Map, Value};
use url::Url;

use crate::Error;
use crate::mcp::server::is_loopback;
use crate::mcp::{Server, naming};

pub(super) type Entry = Map<String, Value>;

const URLS: [&str; 3] = ["httpUrl", "serverUrl", "url"];
const HEADERS: [&str; 2] = ["headers", "http_headers"];
/// A header's value goes in a variable, since anyone can read a command line.
const VARIABLE: &str = "WRITGATE_HEADER_";
/// Each client has its own keys for a URL and its headers, and its own word for the transport.
/// This variable keeps the three, for the way back.
const SPELLING: &str = "WRITGATE_WRAPPED";

/// The proxy's command line, as an installation writes it.
#[must_use]
pub struct Wrapper {
    program: String,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
    sandboxes: bool,
    wraps_remote: bool,
}

impl Wrapper {
    /// `program mcp --name NAME flags... -- COMMAND`.
    pub fn new(program: &str, flags: Vec<String>) -> Self {
        let (variables, sandboxes, wraps_remote) = Default::default();
        Self { program: program.into(), flags, variables, sandboxes, wraps_remote }
    }

    /// Pins a setting that is given in the environment, as `WRITGATE_HOME` is.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Runs each server that is a command in the sandbox.
    pub fn with_sandbox(self) -> Self {
        Self { sandboxes: true, ..self }
    }

    /// Also wraps remote servers that have no credential in the file.
    pub fn with_remote(self) -> Self {
        Self { wraps_remote: true, ..self }
    }

    /// `entry` behind the proxy, or why it is better left.
    pub(super) fn wrapped(&self, name: &str, entry: &Entry) -> Result<Entry, &'static str> {
        let mut entry = entry.clone();
        let mut args = vec!["mcp".into(), format!("--name={}", naming::plain(name))];
        args.extend(self.flags.iter().cloned());
        let mut variables = self.variables.clone();
        if let Some(words) = words(&entry) {
            if words.first().is_some_and(|program| is_writgate(program)) {
                return Err("it runs Writgate already");
            }
            args.extend(self.sandboxes.then(|| "--sandbox".into()));
            args.extend(["--".into()].into_iter().chain(words));
        } else {
            let url = url(&entry)?.to_owned();
            let headers = HEADERS.iter().flat_map(|key| texts(&entry, key)).collect::<Vec<_>>();
            let is_local = Url::parse(&url).is_ok_and(|url| is_loopback(&url));
            if headers.is_empty() && !is_local && !self.wraps_remote {
                return Err(
                    "it may sign in through the client, which a proxy cannot; if not, add --remote",
                );
            }
            args.extend(["--url".into(), url]);
            for (at, (header, value)) in headers.into_iter().enumerate() {
                args.extend(["--header-env".into(), format!("{header}={VARIABLE}{at}")]);
                variables.push((format!("{VARIABLE}{at}"), value));
            }
            let used =
                |keys: &[&'static str]| keys.iter().copied().find(|key| entry.contains_key(*key));
            let kind = entry.get("type").and_then(Value::as_str);
            let spelling = [used(&URLS), used(&HEADERS), kind].map(Option::unwrap_or_default);
            variables.push((SPELLING.into(), spelling.join(",")));
            entry.retain(|key, _| !URLS.contains(&&**key) && !HEADERS.contains(&&**key));
            entry.get_mut("type").into_iter().for_each(|kind| *kind = "stdio".into());
        }
        entry.insert("command".into(), self.program.clone().into());
        entry.insert("args".into(), args.into());
        for (name, value) in variables {
            let env = entry.entry("env").or_insert_with(|| Map::new().into());
            env.as_object_mut().ok_or("its `env` is no map")?.insert(name, value.into());
        }
        Ok(entry)
    }
}

/// The server inside `entry`, if an installation wrapped it.
pub(super) fn unwrapped(entry: &Entry) -> Option<Entry> {
    let words = words(entry)?;
    let [program, verb, name, rest @ ..] = words.as_slice() else { return None };
    let (variables, mut entry) = (texts(entry, "env"), entry.clone());
    // A renamed copy is known by what an installation pins.
    let is_ours = is_writgate(program) || variables.iter().any(|(name, _)| name == "WRITGATE_HOME");
    if !is_ours || verb != "mcp" || !name.starts_with("--name=") {
        return None;
    }
    let mut parts = rest.splitn(2, |word| word == "--");
    let (flags, command) = (parts.next()?, parts.next());
    let values = |flag: &'static str| {
        flags
            .iter()
            .zip(flags.iter().skip(1))
            .filter(move |(word, _)| *word == flag)
            .map(|(_, value)| value)
    };
    if let Some((program, args)) = command.and_then(<[String]>::split_first) {
        entry.insert("command".into(), program.clone().into());
        entry.insert("args".into(), args.into());
    } else {
        entry.retain(|key, _| !matches!(key.as_str(), "command" | "args"));
        let kept = variables.iter().find(|(name, _)| name == SPELLING);
        let mut kept = kept.into_iter().flat_map(|(_, words)| words.split(','));
        let [url, headers_key, transport] = ["url", "headers", "http"]
            .map(|usual| kept.next().filter(|word| !word.is_empty()).unwrap_or(usual));
        entry.get_mut("type").into_iter().for_each(|kind| *kind = transport.into());
        entry.insert(url.into(), values("--url").next()?.clone().into());
        let header = |given: &String| {
            let (header, variable) = given.split_once('=')?;
            Some((
                header.into(),
                variables.iter().find(|(name, _)| name == variable)?.1.clone().into(),
            ))
        };
        let headers: Entry = values("--header-env").filter_map(header).collect();
        entry.extend((!headers.is_empty()).then(|| (headers_key.into(), headers.into())));
    }
    if let Some(Value::Object(env)) = entry.get_mut("env") {
        env.retain(|name, _| !name.starts_with("WRITGATE_"));
        if env.is_empty() {
            entry.shift_remove("env");
        }
    }
    Some(entry)
}

/// The server that `entry` describes, unless it is switched off.
pub(super) fn server(name: &str, entry: &Entry) -> Result<Option<Server>, Error> {
    let says = |key, value| entry.get(key) == Some(&Value::Bool(value));
    if says("disabled", true) || says("enabled", false) {
        return Ok(None);
    }
    let mut server = match words(entry) {
        Some(words) if words.first().is_some_and(|program| is_writgate(program)) => {
            return Err(Error::Usage(
                "it runs Writgate, and a proxy is not put behind a proxy".into(),
            ));
        }
        Some(words) => {
            Server::command(words.iter().map(|word| expanded(word)).collect::<Result<_, _>>()?)?
        }
        None => Server::url(&expanded(url(entry).map_err(|why| Error::Usage(why.into()))?)?)?,
    };
    for (variable, value) in texts(entry, "env") {
        server = server.with_variable(&variable, &expanded(&value)?);
    }
    for (header, value) in HEADERS.iter().flat_map(|key| texts(entry, key)) {
        server = server.with_header(&header, &expanded(&value)?)?;
    }
    let server =
        entry.get("cwd").and_then(Value::as_str).into_iter().fold(server, Server::in_folder);
    server.named(&naming::plain(name)).map(Some)
}

fn words(entry: &Entry) -> Option<Vec<String>> {
    let command = entry.get("command")?.as_str()?;
    let args = entry.get("args").and_then(Value::as_array).into_iter().flatten();
    // Cursor takes a whole line as the command.
    let is_line = command.contains(' ') && !command.contains('\\') && !Path::new(command).exists();
    let first =
        is_line.then(|| shlex::split(command)).flatten().unwrap_or_else(|| vec![command.into()]);
    Some(first.into_iter().chain(args.map(text)).collect())
}

fn url(entry: &Entry) -> Result<&str, &'static str> {
    let url = URLS.iter().find_map(|key| entry.get(*key)?.as_str());
    let url = url.ok_or("it has neither a `command` nor a `url`")?;
    let signs_in = ["oauth", "auth", "headersHelper", "bearer_token_env_var", "env_http_headers"];
    if entry.get("type").is_some_and(|kind| kind == "sse")
        || url.trim_end_matches('/').ends_with("/sse")
    {
        Err("it uses the old HTTP+SSE transport, and not streamable HTTP")
    } else if signs_in.iter().any(|key| entry.contains_key(*key)) {
        Err("it signs in through the client, which a proxy cannot")
    } else {
        Ok(url)
    }
}

fn texts(entry: &Entry, key: &str) -> Vec<(String, String)> {
    let fields = entry.get(key).and_then(Value::as_object).into_iter().flatten();
    fields.map(|(name, value)| (name.clone(), text(value))).collect()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn is_writgate(program: &str) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == "writgate")
}

/// `text` with `${NAME}`, `${env:NAME}` and `${NAME:-default}` filled in, as clients do.
fn expanded(text: &str) -> Result<String, Error> {
    let (mut whole, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
        let name = name.trim_start_matches("env:");
        let value = std::env::var(name).ok().or(default.map(String::from));
        whole += before;
        whole += &value.ok_or_else(|| Error::Usage(format!("the variable {name} is not set")))?;
        rest = after;
    }
    Ok(whole + rest)
}
