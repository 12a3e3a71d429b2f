use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::Host;
use writgate_connect::postgres::{Tls, Url, UrlError};

use crate::PostgresError;

const POOL_SIZE: usize = 8;

/// Where a ledger is, read from a `postgres://` URL. It never shows its password.
///
/// Beside libpq's usual options it takes `pool_size`, the most connections to open. `PGPASSWORD`,
/// `PGSSLMODE` and `PGSSLROOTCERT` give what the URL leaves out.
#[derive(Clone)]
pub struct Address {
    pub(crate) config: Config,
    pub(crate) tls: Tls,
    pub(crate) pool_size: usize,
    shown: String,
}

impl Address {
    /// Whether `text` is meant as such a URL.
    #[doc(hidden)]
    pub fn is_url(text: &str) -> bool {
        Url::split(text).is_some()
    }
}

impl FromStr for Address {
    type Err = PostgresError;

    fn from_str(url: &str) -> Result<Self, PostgresError> {
        let url = Url::split(url).ok_or_else(|| unfit(UrlError::malformed()))?;
        let mut url = url.with_environment(|name| std::env::var(name).ok());
        let size = url.take("pool_size");
        let (mut config, tls) = url.resolve().map_err(unfit)?;
        // Of several hosts, a silent first one must leave time to try the next.
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(2));
        }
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

pub(crate) fn unfit(why: UrlError) -> PostgresError {
    PostgresError::Address(why.to_string())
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
