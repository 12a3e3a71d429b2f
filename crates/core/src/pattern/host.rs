use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{HostFact, Invalid, Stance};

/// A set of hosts and ports.
///
/// `*.example.org` is every name beneath `example.org`, but not that name itself. A lone `*` is
/// any host and port. With no port, a pattern that permits means the scheme's own, and one that
/// restricts means all; `:*` means all in both.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostPattern {
    name: Name,
    port: Port,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Name {
    Any,
    Exact(String),
    Beneath(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Port {
    Any,
    Default,
    Exact(u16),
}

impl HostPattern {
    /// Reads `text`.
    pub fn parse(text: &str, stance: Stance) -> Result<Self, Invalid> {
        if text.contains('/') {
            return Err(Invalid::new(
                "a host has no scheme, path or prefix length: write \"example.org\" or \
                 \"example.org:8443\"; ranges belong in allowedNetworks",
            ));
        }
        let bracketed = text.parse::<std::net::Ipv6Addr>().map(|address| format!("[{address}]"));
        let text = bracketed.as_deref().unwrap_or(text);
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, "*")) => (name, Port::Any),
            Some((name, port)) => {
                let bad = |_| Invalid::new("a port is a number up to 65535, or `*`");
                (name, Port::Exact(port.parse().map_err(bad)?))
            }
            None if text == "*" || stance == Stance::Restrict => (text, Port::Any),
            None => (text, Port::Default),
        };
        let normal = |name: &str| {
            HostFact::normal_name(name)
                .filter(|name| !name.is_empty() && name.len() <= 253)
                .filter(|name| !name.contains('*') && !name.starts_with('.'))
                .ok_or_else(|| {
                    Invalid::new("a host is a name, an address, \"*.\" and a name, or \"*\" alone")
                })
        };
        let name = match name.strip_prefix("*.") {
            Some(domain) => Name::Beneath(normal(domain)?),
            None if name == "*" => Name::Any,
            None => Name::Exact(normal(name)?),
        };
        Ok(Self { name, port })
    }

    /// The name that every match equals or ends with. `None` is any host.
    #[doc(hidden)]
    pub fn domain(&self) -> Option<&str> {
        match &self.name {
            Name::Any => None,
            Name::Exact(name) | Name::Beneath(name) => Some(name),
        }
    }

    pub(crate) fn names_a_port(&self) -> bool {
        matches!(self.port, Port::Exact(_))
    }

    /// Whether the pattern covers `host`.
    pub fn matches(&self, host: &HostFact) -> bool {
        let name = match &self.name {
            Name::Any => true,
            Name::Exact(name) => host.name == *name,
            Name::Beneath(domain) => {
                host.name.strip_suffix(domain).is_some_and(|front| front.ends_with('.'))
            }
        };
        name && match self.port {
            Port::Any => true,
            Port::Default => host.is_default_port(),
            Port::Exact(port) => host.port == port,
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Name::Any => f.write_str("*"),
            Name::Exact(name) => f.write_str(name),
            Name::Beneath(domain) => write!(f, "*.{domain}"),
        }?;
        match self.port {
            Port::Exact(port) => write!(f, ":{port}"),
            Port::Any if self.name != Name::Any => f.write_str(":*"),
            Port::Any | Port::Default => Ok(()),
        }
    }
}
