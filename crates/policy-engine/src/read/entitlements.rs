use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use writgate_core::internal::is_public;
use writgate_core::{Constraints, HostPattern, Stance};

use super::Reader;
use super::lints::written;
use crate::entitlement::{Entitlement, Entitlements};
use crate::matcher::{NamePattern, Names, Patterns};
use crate::yaml::Node;

const KEYS: &[&str] = &["toolClass", "actions", "constraints"];
const CONSTRAINTS: &[&str] = &[
    "allowedPaths",
    "deniedPaths",
    "allowedHosts",
    "allowedNetworks",
    "allowedCommands",
    "allowedDatabases",
    "maxCallsPerMinute",
];

impl Reader<'_> {
    /// Replaces the inherited entitlements of each class that the file names.
    pub(super) fn entitlements(&mut self, node: &Node, inherited: &mut Entitlements) {
        let mut own = BTreeMap::<String, Vec<Entitlement>>::new();
        let read = |reader: &mut Self, item| {
            let map = reader.map(item, "an entitlement", KEYS)?;
            let classes =
                reader.required(map, "toolClass", "name a class, as in `toolClass: file`")?;
            let classes = reader.list(classes, Self::class);
            let names: Vec<&str> = classes.iter().map(String::as_str).collect();
            reader.check_actions(&written(map.get("actions")), Some(&names));
            Some((map, classes))
        };
        for (map, classes) in self.list(node, read) {
            for class in classes {
                let mut entitlement = self.entitlement(map, &class);
                let siblings = own.entry(class.clone()).or_default();
                entitlement.name = match siblings.len() {
                    0 => format!("the {class} entitlement"),
                    earlier => format!("{class} entitlement {}", earlier + 1),
                };
                siblings.push(entitlement);
            }
        }
        inherited.classes.append(&mut own);
    }

    fn entitlement(&mut self, map: &Node, class: &str) -> Entitlement {
        let actions = map.get("actions").map(|node| {
            self.list(node, |reader, item| match reader.name(item)? {
                glob if glob.contains(NamePattern::SPECIAL) => {
                    let patterns = NamePattern::parse(&format!("{class}.{glob}"));
                    reader.valid(item, "action", patterns).map(Names::Capabilities)
                }
                _ => Some(Names::actions(vec![reader.action(item)?])),
            })
        });
        let bounds = map.get("constraints").and_then(|n| self.map(n, "constraints", CONSTRAINTS));
        let Some(bounds) = bounds else { return Entitlement { actions, ..Entitlement::default() } };
        self.check_bounds(bounds, class);

        let mut paths = |key, stance| bounds.get(key).map(|n| Patterns::new(self.paths(n, stance)));
        let allowed_paths = paths("allowedPaths", Stance::Permit);
        let denied_paths = paths("deniedPaths", Stance::Restrict);
        let networks = bounds.get("allowedNetworks").map(|node| self.list(node, Self::network));
        let allowed_networks = networks.unwrap_or_default();
        let allowed_hosts = bounds.get("allowedHosts").map(|node| {
            Patterns::new(self.list(node, |reader, item| {
                let host = reader.host(item, Stance::Permit)?;
                if matches!(class, "http" | "shell") {
                    reader.check_reachable(item, &host, &allowed_networks);
                }
                Some(host)
            }))
        });
        let commands = bounds.get("allowedCommands").map(|n| self.commands(n, Stance::Permit));
        let mut databases = bounds.get("allowedDatabases").map(|node| self.words(node));
        databases.iter_mut().for_each(|names| names.sort());
        Entitlement {
            name: String::new(),
            actions,
            allowed_paths,
            denied_paths,
            allowed_hosts,
            allowed_networks,
            allowed_commands: commands.map(Patterns::new),
            allowed_databases: databases,
            per_minute: bounds.get("maxCallsPerMinute").and_then(|n| self.number(n, 1..=u32::MAX)),
        }
    }

    fn network(&mut self, node: &Node) -> Option<IpNet> {
        let parsed = Constraints::parse_network(self.name(node)?);
        self.valid(node, "network", parsed)
    }

    /// A bound on the wrong class would leave the right one unbounded.
    fn check_bounds(&mut self, bounds: &Node, class: &str) {
        for entry in bounds.entries() {
            let key = entry.name();
            let home = match key {
                "allowedPaths" | "deniedPaths" => "file",
                "allowedHosts" | "allowedNetworks" => "http",
                "allowedCommands" => "shell",
                "allowedDatabases" => "database",
                _ => continue,
            };
            let networks = key == "allowedNetworks" && class != "shell";
            if class != home && (networks || matches!(class, "file" | "http")) {
                let message = format!("`{key}` does nothing for the class {class}");
                self.error(&entry.key, message, format!("move it to the {home} entitlement"));
            }
        }
    }

    fn check_reachable(&mut self, node: &Node, host: &HostPattern, networks: &[IpNet]) {
        let address = host.domain().and_then(|name| match name {
            "localhost" => Some(IpAddr::from(Ipv4Addr::LOCALHOST)),
            _ => name.trim_matches(['[', ']']).parse().ok(),
        });
        let closed = |ip: &IpAddr| !is_public(*ip) && !networks.iter().any(|net| net.contains(ip));
        if let Some(address) = address.filter(closed) {
            let help = format!("add `allowedNetworks: [\"{}\"]` beside it", IpNet::from(address));
            self.warn(node, format!("{host} is not public, so calls to it are still denied"), help);
        }
    }
}
