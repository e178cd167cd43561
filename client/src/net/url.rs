//! Server URLs. The `redis` crate's parser takes neither several hosts nor a Sentinel service.
//!
//! Errors never quote the URL: with one character out of place, any part of it may be a password.

use crate::{Error, Result};
use percent_encoding::percent_decode_str;
use redis::{ClientTlsConfig, TlsCertificates};
use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    Tcp(String, u16),
    Unix(String),
}

impl Address {
    /// Reads `host`, `host:port` or `[v6]:port`.
    fn parse(text: &str, default_port: u16) -> Result<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()),
            _ => (text, Some(default_port)),
        };
        let port = port.ok_or_else(|| bad("a port is not a number up to 65535"))?;
        match host.trim_matches(['[', ']']) {
            "" => Err(bad("a host is missing")),
            host => Ok(Self::Tcp(host.into(), port)),
        }
    }

    pub fn ip(&self) -> Option<IpAddr> {
        match self {
            Self::Tcp(host, _) => host.parse().ok(),
            Self::Unix(_) => None,
        }
    }

    /// A node that this one told of. An empty host means its own.
    pub fn peer(&self, host: &str, port: u16) -> Self {
        match (host, self) {
            ("" | "?", Self::Tcp(own, _)) => Self::Tcp(own.clone(), port),
            ("" | "?", Self::Unix(_)) => self.clone(),
            _ => Self::Tcp(host.trim_matches(['[', ']']).into(), port),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(host, port) if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp(host, port) => write!(f, "{host}:{port}"),
            Self::Unix(path) => f.write_str(path),
        }
    }
}

#[derive(Clone, Default)]
pub struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
    pub db: u32,
}

pub struct Sentinel {
    pub service: String,
    pub login: Login,
}

pub struct Settings {
    /// Servers to try first: Sentinels, if `sentinel` is set.
    pub seeds: Vec<Address>,
    pub sentinel: Option<Sentinel>,
    pub login: Login,
    pub tls: Option<TlsCertificates>,
    pub timeout: Duration,
    pub retry: Option<Duration>,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase().replace("valkey", "redis");
        let (tls, sentinel, unix) = match scheme.as_str() {
            "redis" => (false, false, false),
            "rediss" => (true, false, false),
            "redis+sentinel" => (false, true, false),
            "rediss+sentinel" => (true, true, false),
            "unix" | "redis+unix" => (false, false, true),
            _ => {
                return Err(bad(
                    "it must begin with redis://, rediss://, unix://, redis+sentinel:// or rediss+sentinel://",
                ));
            }
        };
        let (mut login, rest) = split_login(rest)?;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut options = Options::parse(query)?;
        let (hosts, path) = place.split_once('/').unwrap_or((place, ""));
        let (seeds, path) = match (unix, sentinel) {
            (true, _) if !place.starts_with('/') => {
                return Err(bad("a socket needs its full path: unix:///run/redis.sock"));
            }
            (true, _) => (vec![Address::Unix(decode(place)?)], ""),
            (_, true) => (addresses(hosts, 26379)?, path),
            _ => (addresses(hosts, 6379)?, path),
        };
        let (sentinel, db) = if sentinel {
            let (service, db) = path.split_once('/').unwrap_or((path, ""));
            (Some(options.sentinel(service)?), db)
        } else {
            (None, path)
        };
        options.complete(&mut login, db)?;
        let settings = Self {
            seeds,
            sentinel,
            login,
            tls: tls.then(|| options.certificates()).transpose()?,
            timeout: options.seconds("timeout")?.unwrap_or(DEFAULT_TIMEOUT),
            retry: options.seconds("retry")?,
        };
        if settings.timeout.is_zero() {
            return Err(bad("timeout must be above 0"));
        }
        options.finish().map(|()| settings)
    }
}

fn bad(why: &str) -> Error {
    Error::Url(why.into())
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| bad("it is not UTF-8"))?.into_owned())
}

fn addresses(hosts: &str, default_port: u16) -> Result<Vec<Address>> {
    let parse = |host| Address::parse(host, default_port);
    hosts.split(',').map(parse).collect()
}

fn split_login(rest: &str) -> Result<(Login, &str)> {
    let Some((login, place)) = rest.rsplit_once('@').filter(|_| !rest.starts_with('/')) else {
        return Ok((Login::default(), rest));
    };
    if login.contains('?') {
        return Err(bad("write ? as %3F in a password, and @ as %40 in an option"));
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let given = |text: &str| (!text.is_empty()).then(|| decode(text)).transpose();
    let login = Login { user: given(user)?, password: given(password)?, db: 0 };
    Ok((login, place))
}

/// The part after `?`. Options are taken out as they are used, and leftovers are an error.
struct Options(HashMap<String, String>);

impl Options {
    fn parse(query: &str) -> Result<Self> {
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            Ok((name.to_owned(), decode(value)?))
        });
        pairs.collect::<Result<_>>().map(Self)
    }

    fn complete(&mut self, login: &mut Login, db_in_path: &str) -> Result<()> {
        login.user = self.0.remove("user").or(login.user.take());
        let password = self.0.remove("password").or(self.0.remove("pass"));
        login.password = password.or(login.password.take());
        let db = self.0.remove("db");
        login.db = match db.as_deref().unwrap_or(db_in_path) {
            "" => 0,
            db => db.parse().map_err(|_| bad("the database is not a number"))?,
        };
        Ok(())
    }

    fn sentinel(&mut self, service: &str) -> Result<Sentinel> {
        if service.is_empty() {
            return Err(bad("name the service: redis+sentinel://host:26379/mymaster"));
        }
        let login = Login { user: self.0.remove("sentinel_user"), password: self.0.remove("sentinel_password"), db: 0 };
        let service = decode(service)?;
        Ok(Sentinel { service, login })
    }

    fn certificates(&mut self) -> Result<TlsCertificates> {
        let client_tls = match (self.file("cert")?, self.file("key")?) {
            (Some(client_cert), Some(client_key)) => Some(ClientTlsConfig { client_cert, client_key }),
            (None, None) => None,
            _ => return Err(bad("cert and key go together")),
        };
        Ok(TlsCertificates { client_tls, root_cert: self.file("cacert")? })
    }

    fn file(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let content = self.0.remove(name).map(std::fs::read).transpose();
        content.map_err(|error| Error::Url(format!("cannot read the {name} file: {error}")))
    }

    fn seconds(&mut self, name: &str) -> Result<Option<Duration>> {
        let read = |text: String| match text.parse() {
            Ok(seconds @ 0.0..=MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
            _ => Err(Error::Url(format!("{name} takes seconds, up to a day"))),
        };
        self.0.remove(name).map(read).transpose()
    }

    fn finish(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        Err(bad("an option is unknown; there are db, user, password, timeout and retry, \
             with TLS cacert, cert and key, and with Sentinel sentinel_user and sentinel_password"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seeds(settings: &Settings) -> Vec<String> {
        settings.seeds.iter().map(Address::to_string).collect()
    }

    #[test]
    fn reads_hosts_login_and_database() {
        let settings = Settings::parse("redis://ann:p%3Fa/s@s#@a,b:7001,[::1],[::1]:2/3").unwrap();
        assert_eq!(seeds(&settings), ["a:6379", "b:7001", "[::1]:6379", "[::1]:2"]);
        assert_eq!(settings.login.user.as_deref(), Some("ann"));
        assert_eq!(settings.login.password.as_deref(), Some("p?a/s@s#"));
        assert_eq!(settings.login.db, 3);
    }

    #[test]
    fn reads_sentinel_and_socket_forms() {
        let settings = Settings::parse("rediss+sentinel://a,b:1/main/2?sentinel_password=x").unwrap();
        assert_eq!(seeds(&settings), ["a:26379", "b:1"]);
        assert_eq!((settings.login.db, settings.tls.is_some()), (2, true));
        let sentinel = settings.sentinel.unwrap();
        assert_eq!(sentinel.service, "main");
        assert_eq!(sentinel.login.password.as_deref(), Some("x"));

        let settings = Settings::parse("unix:///run/a@b.sock?db=4&pass=x&retry=0.5").unwrap();
        assert_eq!(seeds(&settings), ["/run/a@b.sock"]);
        assert_eq!(settings.login.db, 4);
        assert_eq!(settings.retry, Some(Duration::from_millis(500)));
    }

    #[test]
    fn refuses_the_rest_without_quoting_it() {
        for url in [
            "",
            "hunter2",
            "http://:hunter2@a",
            "redis://ann:hunter2",
            "redis://:hunter2@",
            "redis://:hun?ter2@a",
            "redis://a/hunter2",
            "redis://a?hunter2",
            "redis://a?password=x@hunter2",
            "redis://a?cacert=hunter2",
            "redis://a?timeout=0",
            "redis://a?retry=nan",
            "redis://a?retry=-1",
            "rediss://a?cacert=/hunter2",
            "redis+sentinel://:hunter2@a",
            "unix://hunter2",
        ] {
            let error = Settings::parse(url).err().expect(url);
            assert!(!error.to_string().contains("ter2"), "{error}");
        }
    }
}
