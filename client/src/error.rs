//! Every way in which a request fails. No variant holds a URL, so none can show a password.

/// The result of a request.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL, or a file that it names, cannot be used.
    #[error("bad server URL: {0}")]
    Url(String),
    /// A node gave no answer within the time for retries. A write may have been applied; sending
    /// the same [`Write`](crate::Write) again is safe if it has an ID.
    #[error("cannot reach {0}")]
    Unreachable(String),
    /// A node refused the credentials or the TLS handshake.
    #[error("cannot log in to {0}")]
    Login(String),
    /// The connection broke after sending a request that is not safe to repeat.
    #[error("a request may or may not have been applied: lost {0}")]
    Uncertain(String),
    /// The primary has the write, but too few replicas confirmed it in time.
    #[error("the primary has the write, but too few replicas confirmed it in time")]
    Unconfirmed,
    /// The server does not know the `RANK.*` commands.
    #[error("the server does not have the Rankboard module; start it with --loadmodule librankboard.so")]
    NoModule,
    /// The server's module is from before this command or option.
    #[error("the server's Rankboard module is too old for {0}; upgrade it on every node")]
    OldModule(String),
    /// Nothing exists under this name.
    #[error("there is no board named '{0}'")]
    NoBoard(String),
    /// This shard's key does not exist, so any answer would be incomplete.
    #[error("shard '{0}' is missing: the shard count is too high, or the key was lost")]
    MissingShard(String),
    /// The shard count, or the shards themselves, disagree with what exists.
    #[error("{0}")]
    ShardMismatch(String),
    /// The request cannot be answered as asked.
    #[error("{0}")]
    Invalid(String),
    /// The server's error reply, code included.
    #[error("{0}")]
    Server(String),
    /// A reply did not have the documented shape.
    #[error("unexpected reply: {0}")]
    Reply(String),
}

/// They are sent only to a board that was opened, so a server that lacks them has some module.
const LATER_COMMANDS: [&str; 3] = ["RANK.FEED", "RANK.SOURCE", "RANK.RENAME"];

impl From<redis::ServerError> for Error {
    fn from(error: redis::ServerError) -> Self {
        let details = error.details().unwrap_or_default();
        let unknown = |command: &&str| details.starts_with(&format!("unknown command '{command}'"));
        if let Some(command) = LATER_COMMANDS.into_iter().find(unknown) {
            return Self::OldModule(command.into());
        }
        if details.starts_with("unknown command 'RANK.") {
            return Self::NoModule;
        }
        Self::Server(format!("{} {details}", error.code()))
    }
}

#[cfg(test)]
mod tests {
    use super::Error;

    #[test]
    fn an_old_module_is_told_from_none() {
        let error = |command: &str| {
            let reply = format!("-ERR unknown command '{command}', with args beginning with: 'lb'\r\n");
            crate::reply::checked(redis::parse_redis_value(reply.as_bytes()).unwrap()).unwrap_err()
        };
        assert_eq!(error("RANK.FEED"), Error::OldModule("RANK.FEED".into()));
        assert_eq!(error("RANK.INFO"), Error::NoModule);
    }
}
