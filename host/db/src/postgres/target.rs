//! Where a database is. No message from here repeats a URL, which may hold a password.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

const DEFAULT_PORT: u16 = 5432;
const SUPABASE_POOLER_PORT: u16 = 6543;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum UrlError {
    #[error("the database URL must start with postgres:// or postgresql://")]
    Scheme,
    #[error(
        "the database URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE. In a password, write \
         @ as %40, / as %2F, ? as %3F and % as %25. The options that it may have are host, port, user, password, \
         dbname, options, application_name, connect_timeout and sslmode (disable or prefer)"
    )]
    Form,
    #[error("the database URL asks for TLS, which Rowgate does not speak; connect through a local tunnel or pooler")]
    Tls,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Address {
    Tcp(String, u16),
    Unix(PathBuf),
}

impl Address {
    /// In one spelling, for comparing.
    fn plain(&self) -> Self {
        match self {
            Self::Tcp(host, port) if host == "127.0.0.1" || host == "::1" => Self::Tcp("localhost".to_owned(), *port),
            Self::Tcp(host, port) => Self::Tcp(host.to_ascii_lowercase(), *port),
            Self::Unix(_) => self.clone(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Unix(socket) => socket.display().fmt(f),
        }
    }
}

pub(crate) struct Target {
    pub(super) config: Config,
    /// Tried in order.
    pub(super) addresses: Vec<Address>,
}

impl Target {
    pub fn parse(url: &str) -> Result<Self, UrlError> {
        let url = url.trim();
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or(UrlError::Scheme)?;
        // With a bare `@` in the password, its tail would be taken for the host, and be printed.
        if rest.split('?').next().is_some_and(|location| location.matches('@').count() > 1) {
            return Err(UrlError::Form);
        }
        if rest.contains("sslmode=verify") {
            return Err(UrlError::Tls);
        }
        let mut config: Config = url.parse().map_err(|_| UrlError::Form)?;
        if !matches!(config.get_ssl_mode(), SslMode::Disable | SslMode::Prefer) {
            return Err(UrlError::Tls);
        }
        if config.get_application_name().is_none() {
            config.application_name("rowgate");
        }
        if config.get_hosts().is_empty() {
            config.host("localhost");
        }
        let ports = config.get_ports();
        let addresses = config.get_hosts().iter().enumerate().map(|(at, host)| {
            let port = ports.get(at).or(ports.last()).copied().unwrap_or(DEFAULT_PORT);
            match host {
                Host::Tcp(host) => Address::Tcp(host.clone(), port),
                Host::Unix(directory) => Address::Unix(directory.join(format!(".s.PGSQL.{port}"))),
            }
        });
        Ok(Self { addresses: addresses.collect(), config })
    }

    /// As far as the URLs tell.
    pub fn is_same_database(&self, other: &Self) -> bool {
        let name = |target: &Self| target.config.get_dbname().or(target.config.get_user()).map(str::to_owned);
        let is_shared = |ours: &Address| other.addresses.iter().any(|theirs| ours.plain() == theirs.plain());
        name(self) == name(other) && self.addresses.iter().any(is_shared)
    }

    /// The time allowed for one address, logging in included.
    pub(super) fn connect_timeout(&self) -> Duration {
        self.config.get_connect_timeout().copied().unwrap_or(DEFAULT_CONNECT_TIMEOUT)
    }

    pub(super) fn is_supabase_pooler(&self) -> bool {
        self.config.get_ports().contains(&SUPABASE_POOLER_PORT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_decoded_once() {
        let target = Target::parse("postgres://u:a%5Eb%3Dc%3Bd%2540@db.test/app").unwrap();
        assert_eq!(target.config.get_password(), Some(&b"a^b=c;d%40"[..]));
        assert_eq!(target.addresses, [Address::Tcp("db.test".into(), 5432)]);
    }

    #[test]
    fn a_url_that_cannot_work_says_why() {
        for (url, error) in [
            ("mysql://db.test/app", UrlError::Scheme),
            ("postgres://u:p@ss@db.test/app", UrlError::Form),
            ("postgres://u@db.test:port/app", UrlError::Form),
            ("postgres://db.test/app?sslmode=require", UrlError::Tls),
            ("postgres://db.test/app?sslmode=verify-full", UrlError::Tls),
        ] {
            assert_eq!(Target::parse(url).err(), Some(error), "{url}");
        }
    }
}
