use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use crate::PostgresError;
use crate::tls::Tls;

const POOL_SIZE: usize = 8;

/// Where a ledger is, read from a `postgres://` URL. It never shows its password.
///
/// Beside libpq's usual options it takes `pool_size`, the most connections to open. With no
/// password in the URL, `PGPASSWORD` is used.
#[derive(Clone)]
pub struct Address {
    pub(crate) config: Config,
    pub(crate) tls: Tls,
    pub(crate) pool_size: usize,
    shown: String,
}

impl Address {
    /// Whether `text` is meant as such a URL.
    pub fn is_url(text: &str) -> bool {
        after_scheme(text).is_some()
    }
}

impl FromStr for Address {
    type Err = PostgresError;

    fn from_str(url: &str) -> Result<Self, PostgresError> {
        let malformed = || {
            PostgresError::Address(
                "is not of the form postgres://user:password@host:port/name, or has an unknown \
                 option; percent-encode special characters"
                    .into(),
            )
        };
        let rest = after_scheme(url).ok_or_else(malformed)?;
        let (login, rest) = split_login(rest);
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut mode, mut roots, mut size, mut others) = (None, None, None, Vec::new());
        for option in options.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=').map(|(name, value)| (name, decode(value))) {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => roots = Some(value),
                Some(("pool_size", value)) => size = Some(value),
                _ => others.push(option.replace('@', "%40")),
            }
        }
        let plain = format!("postgres://{place}?{}", others.join("&"));
        let mut config: Config = plain.parse().map_err(|_| malformed())?;
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        if !user.is_empty() {
            config.user(decode(user));
        }
        if !password.is_empty() {
            config.password(Vec::from_iter(percent_decode_str(password)));
        }
        let tls = Tls::new(mode.as_deref(), roots)?;
        fill_in(config.ssl_mode(tls.mode));
        let pool_size = size.map_or(Some(POOL_SIZE), |size| size.parse().ok());
        let pool_size = pool_size.filter(|size| (1..=256).contains(size));
        let pool_size = pool_size
            .ok_or_else(|| PostgresError::Address("needs a pool_size from 1 to 256".into()))?;
        Ok(Self { shown: show(&config), config, tls, pool_size })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.shown)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Address").field(&self.shown).finish()
    }
}

fn after_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.trim().split_once("://")?;
    ["postgres", "postgresql"].iter().any(|one| scheme.eq_ignore_ascii_case(one)).then_some(rest)
}

/// People leave `@`, `/` and `?` unescaped in passwords, so the login ends at the last `@` before
/// the options. Otherwise a piece of the password would be looked up, and shown, as the host.
fn split_login(rest: &str) -> (&str, &str) {
    const OPTIONS: [&str; 5] = ["ssl", "user=", "password=", "host=", "application_name="];
    let starts_options = |(at, _): &(usize, &str)| {
        rest.get(at + 1..).is_some_and(|after| OPTIONS.iter().any(|one| after.starts_with(one)))
    };
    let end = rest.match_indices('?').find(starts_options).map_or(rest.len(), |(at, _)| at);
    let at = rest.get(..end).and_then(|before| before.rfind('@'));
    at.and_then(|at| Some((rest.get(..at)?, rest.get(at + 1..)?))).unwrap_or(("", rest))
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn fill_in(config: &mut Config) {
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        config.host("localhost");
    }
    if config.get_application_name().is_none() {
        config.application_name("writgate");
    }
    // Of several hosts, a silent first one must leave time to try the next.
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(2));
    }
}

fn show(config: &Config) -> String {
    let ports = config.get_ports();
    let host = |(index, host): (usize, &Host)| {
        let port = ports.get(index).or(ports.first()).unwrap_or(&5432);
        match host {
            Host::Tcp(name) if name.contains(':') => format!("[{name}]:{port}"),
            Host::Tcp(name) => format!("{name}:{port}"),
            #[cfg(unix)]
            Host::Unix(path) => format!("{}:{port}", path.to_string_lossy().replace('/', "%2F")),
        }
    };
    let hosts: Vec<_> = config.get_hosts().iter().enumerate().map(host).collect();
    let user = config.get_user().map(|user| format!("{user}@")).unwrap_or_default();
    let name = config.get_dbname().or(config.get_user()).unwrap_or_default();
    // The options can choose the schema, and so the ledger.
    let options = config.get_options().map(|all| format!("?options={all}")).unwrap_or_default();
    format!("postgres://{user}{}/{name}{options}", hosts.join(","))
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn a_password_is_used_and_never_shown_however_it_is_written() {
        for (url, password) in [
            ("postgres://ann:plum@db:6/app", "plum"),
            ("POSTGRESQL://ann:p%40lum@db:6/app?sslmode=require&pool_size=2", "p@lum"),
            ("postgres://ann:p@l/u?m#@db:6/app?sslmode=disable", "p@l/u?m#"),
            (" postgres://db:6/app?user=ann&password=pl@um\n", "pl@um"),
        ] {
            let address: Address = url.parse().unwrap();
            assert_eq!(address.config.get_password(), Some(password.as_bytes()));
            assert_eq!(format!("{address:?}"), r#"Address("postgres://ann@db:6/app")"#);
        }
    }

    #[test]
    fn a_mistake_is_named_without_quoting_the_url() {
        for (options, said) in
            [("sslmode=yes", "sslmode of"), ("pool_size=0", "1 to 256"), ("x=1", "unknown option")]
        {
            let error = format!("postgres://ann:plum@db/app?{options}").parse::<Address>();
            let message = error.unwrap_err().to_string();
            assert!(message.contains(said) && !message.contains("plum"), "{message}");
        }
    }
}
