use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::json::is_default;
use crate::{Class, Concern, Effect, Invalid, Label, Labels, Seen};

/// What a call would touch, and its effect, whichever tool makes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Facts {
    /// What the call does.
    pub effect: Effect,
    /// The files, hosts, programs and tables. Each is judged, and the strictest verdict wins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub touches: Vec<Fact>,
    /// What the result is known to carry. The run gains these as the call is admitted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// The arguments go to a tool that is remote or undeclared, so even a read is egress.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remote: bool,
    /// What the driver itself would have a person see first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub concerns: Vec<Concern>,
    /// What the registry says of the capability.
    #[serde(default, skip_serializing_if = "is_default")]
    pub class: Option<Box<Class>>,
    /// The arguments that only say something, and choose nothing: a body, a file's content.
    /// An approval for the rest of the run covers other values of these.
    #[serde(skip)]
    pub content_args: Vec<String>,
    /// The arguments that are secret or are stored in secret, of which no record holds any part. Once the
    /// run has read a secret, records hold none of the call's other arguments either.
    #[serde(skip)]
    pub private_args: Vec<String>,
}

impl Facts {
    /// A call with `effect` that touches nothing yet.
    pub fn new(effect: Effect) -> Self {
        Self {
            effect,
            touches: Vec::new(),
            labels: Labels::default(),
            remote: false,
            concerns: Vec::new(),
            class: None,
            content_args: Vec::new(),
            private_args: Vec::new(),
        }
    }

    /// Adds something that the call touches.
    #[must_use]
    pub fn touching(mut self, fact: Fact) -> Self {
        self.touches.push(fact);
        self
    }

    /// Adds a label that the result will carry.
    #[must_use]
    pub fn labelled(mut self, label: Label) -> Self {
        self.labels.insert(label);
        self
    }

    /// Names the [`content_args`](Self::content_args).
    #[must_use]
    pub fn with_content_args(mut self, names: &[&str]) -> Self {
        self.content_args = names.iter().map(|name| (*name).into()).collect();
        self
    }

    /// Names the [`private_args`](Self::private_args).
    #[must_use]
    pub fn with_private_args(mut self, names: &[&str]) -> Self {
        self.private_args = names.iter().map(|name| (*name).into()).collect();
        self
    }

    /// The files among the facts.
    pub fn files(&self) -> impl Iterator<Item = &FileFact> {
        self.touches.iter().filter_map(|f| if let Fact::File(file) = f { Some(file) } else { None })
    }

    /// The hosts among the facts.
    pub fn hosts(&self) -> impl Iterator<Item = &HostFact> {
        self.touches.iter().filter_map(|f| if let Fact::Host(host) = f { Some(host) } else { None })
    }

    /// The commands among the facts.
    pub fn commands(&self) -> impl Iterator<Item = &CommandFact> {
        self.touches.iter().filter_map(|f| if let Fact::Command(c) = f { Some(c) } else { None })
    }

    /// Whether any part of the call could leave the machine.
    pub fn is_egress(&self) -> bool {
        self.remote
            || self.effect.is_egress()
            || self.hosts().next().is_some()
            || self.commands().any(|command| command.networked)
    }

    /// Whether the call touches a secret file or would return a secret.
    pub fn is_secret(&self) -> bool {
        self.files().any(|file| file.secret) || self.labels.find(Seen::Secret).is_some()
    }

    /// Whether the call only reads, on this machine.
    pub fn is_local_read(&self) -> bool {
        self.effect == Effect::Read
            && !self.is_egress()
            && self.touches.iter().all(|fact| fact.effect() == Effect::Read)
    }
}

/// One thing that a call touches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Fact {
    /// A file or folder.
    File(FileFact),
    /// A host and port.
    Host(HostFact),
    /// One program and its arguments.
    Command(CommandFact),
    /// A database, or one of its tables.
    Table(TableFact),
}

impl Fact {
    /// What touching it amounts to, whatever the call as a whole does.
    pub fn effect(&self) -> Effect {
        match self {
            Self::File(FileFact { access, .. }) | Self::Table(TableFact { access, .. }) => {
                if *access == Access::Read {
                    Effect::Read
                } else {
                    Effect::Modify
                }
            }
            Self::Host(host) => {
                if host.access == Access::Read {
                    Effect::Fetch
                } else {
                    Effect::Send
                }
            }
            Self::Command(_) => Effect::Execute,
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(FileFact { path, asked: Some(asked), .. }) => {
                write!(f, "{asked} (really {path})")
            }
            Self::File(file) => f.write_str(&file.path),
            Self::Host(host) if host.is_default_port() => f.write_str(&host.name),
            Self::Host(host) => write!(f, "{}:{}", host.name, host.port),
            Self::Command(command) => write!(f, "`{}`", command.line()),
            Self::Table(TableFact { database, table: Some(table), .. }) => {
                write!(f, "table {table} of the database {database}")
            }
            Self::Table(table) => write!(f, "the database {}", table.database),
        }
    }
}

/// Whether something is looked at or changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Access {
    /// Looked at, or fetched from.
    Read,
    /// Changed, or sent to.
    Write,
}

/// A file or folder, under both its names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileFact {
    /// The real, absolute name, with every link resolved.
    pub path: String,
    /// The absolute name that the caller used, where a link makes it differ.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked: Option<String>,
    /// What is done to it.
    pub access: Access,
    /// The write removes it, whatever the call as a whole does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removes: bool,
    /// Nothing is there, so a read would show nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missing: bool,
    /// Secrets are kept in such a place. The tracker sets this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret: bool,
    /// It is the kernel's own. The gate sets this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub protected: bool,
}

impl FileFact {
    /// The file whose real name is `path`.
    pub fn new(path: impl Into<String>, access: Access) -> Self {
        let (path, removes, missing) = (path.into(), false, false);
        Self { path, asked: None, access, removes, missing, secret: false, protected: false }
    }

    /// The real name, then the caller's if it differs.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [Some(self.path.as_str()), self.asked.as_deref()].into_iter().flatten()
    }
}

/// A host and port, taken from a parsed URL and never from DNS.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostFact {
    /// The URL's scheme.
    pub scheme: String,
    /// A lower-case ASCII name with no final dot, or an address in its usual notation.
    pub name: String,
    /// The port, stated or implied.
    pub port: u16,
    /// Whether the call fetches or sends.
    pub access: Access,
    /// The request is a DELETE.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removes: bool,
}

impl HostFact {
    /// The host of `url`. It must be absolute, and have a host and a port or a scheme that has one.
    pub fn parse(url: &str, access: Access) -> Result<Self, Invalid> {
        let host = url::Url::parse(url).ok().and_then(|url| Self::from_url(&url, access));
        host.ok_or_else(|| {
            Invalid::new("a URL has a scheme and a host, as in https://example.org/")
        })
    }

    /// The host of `url`, if it has one and a port is known.
    #[doc(hidden)]
    pub fn from_url(url: &url::Url, access: Access) -> Option<Self> {
        let name = Self::normal_name(url.host_str()?)?;
        let port = url.port_or_known_default()?;
        Some(Self { scheme: url.scheme().into(), name, port, access, removes: false })
    }

    /// One spelling for each host, so that a rule cannot be dodged by another.
    pub(crate) fn normal_name(name: &str) -> Option<String> {
        Some(match url::Host::parse(name).ok()? {
            // Without its dots, `0x7f.1..` is an address.
            url::Host::Domain(name) if name.ends_with('.') => {
                return Self::normal_name(name.trim_end_matches('.'));
            }
            url::Host::Domain(name) => name,
            url::Host::Ipv4(address) => address.to_string(),
            url::Host::Ipv6(address) => {
                address.to_ipv4_mapped().map_or_else(|| format!("[{address}]"), |v4| v4.to_string())
            }
        })
    }

    /// The address, where it is known without DNS: a literal, `localhost` (RFC 6761), or a
    /// cloud's metadata service. A check resolves nothing, so only these can be refused there.
    pub fn address(&self) -> Option<IpAddr> {
        if self.name == "localhost" || self.name.ends_with(".localhost") {
            return Some(Ipv4Addr::LOCALHOST.into());
        }
        if matches!(self.name.as_str(), "metadata.google.internal" | "metadata.goog") {
            return Some(Ipv4Addr::new(169, 254, 169, 254).into());
        }
        self.name.trim_matches(['[', ']']).parse().ok()
    }

    /// Whether the port is the scheme's own.
    pub(crate) fn is_default_port(&self) -> bool {
        matches!((self.scheme.as_str(), self.port), ("http" | "ws", 80) | ("https" | "wss", 443))
    }
}

/// One program and its arguments.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CommandFact {
    /// The program, then its arguments, unquoted.
    pub words: Vec<String>,
    /// The parser does not fully understand it; the words may not be what runs.
    #[serde(skip_serializing_if = "is_default")]
    pub opaque: bool,
    /// It is opaque, and may start any program: its own is not known, or it is given a command
    /// line that was not analysed.
    #[serde(skip_serializing_if = "is_default")]
    pub any_program: bool,
    /// It is opaque, and not even its first word says what runs, as after `PATH=`.
    #[serde(skip_serializing_if = "is_default")]
    pub steered: bool,
    /// It may reach the network.
    #[serde(skip_serializing_if = "is_default")]
    pub networked: bool,
    /// It may destroy what cannot be got back.
    #[serde(skip_serializing_if = "is_default")]
    pub destructive: bool,
    /// Its work is to remove files, whether or not they are known.
    #[serde(skip_serializing_if = "is_default")]
    pub removes: bool,
    /// It is known to only read.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// The operating system will confine it.
    #[serde(skip_serializing_if = "is_default")]
    pub sandboxed: bool,
}

impl CommandFact {
    /// The command `words`, of which nothing else is known yet.
    pub fn new(words: Vec<String>) -> Self {
        Self { words, ..Self::default() }
    }

    /// Its words, with each that has spaces in quotes, so that a detector sees where a secret ends.
    pub(crate) fn line(&self) -> String {
        let quoted = |word: &String| {
            let Some(space) = word.find(char::is_whitespace) else { return word.clone() };
            let name = word.find('=').filter(|at| *at < space).map_or(0, |at| at + 1);
            let (name, value) = word.split_at(name);
            let quote = if value.contains('\'') { '"' } else { '\'' };
            format!("{name}{quote}{value}{quote}")
        };
        Vec::from_iter(self.words.iter().map(quoted)).join(" ")
    }

    /// Why a list of commands may not cover it, though it names the program.
    #[doc(hidden)]
    pub fn opacity(&self) -> Option<&'static str> {
        self.opaque.then_some(if self.steered {
            "it is opaque, and what would run is not certain, so no entry covers it"
        } else if self.sandboxed {
            "it is opaque, so only an entry that is the program's name alone covers it"
        } else {
            "it is opaque and not sandboxed, so no entry covers it"
        })
    }
}

/// A database, or one of its tables.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableFact {
    /// The name that the operator gave the database.
    pub database: String,
    /// The table, where it is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub table: Option<String>,
    /// What is done to it.
    pub access: Access,
    /// The write deletes rows, or drops something.
    #[serde(default, skip_serializing_if = "is_default")]
    pub removes: bool,
}

impl TableFact {
    /// `table` of `database`.
    pub fn new(database: impl Into<String>, table: Option<String>, access: Access) -> Self {
        Self { database: database.into(), table, access, removes: false }
    }
}
