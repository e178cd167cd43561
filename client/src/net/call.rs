//! The unit that is routed, redirected and retried.

use crate::{Error, Result, reply};
use redis::{Cmd, ToRedisArgs, Value};
use std::time::Duration;

pub const SLOTS: usize = 16_384;

/// A raw command, transaction or script, for the node that holds a key.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) slot: usize,
    /// The reply that matters is the last one's.
    pub(super) commands: Vec<Cmd>,
    pub(super) on_replica: bool,
    /// For how long it may be sent again when its reply was lost.
    pub(super) repeatable_for: Duration,
    /// How much longer than the timeout its reply may take.
    pub(super) slow: Duration,
}

impl Call {
    /// One command. It follows redirects, but a lost reply is an error unless it is
    /// [`repeatable`](Self::repeatable).
    pub fn new(key: impl AsRef<[u8]>, command: &Cmd) -> Self {
        Self::of(key, vec![command.clone()])
    }

    /// Commands within `MULTI` and `EXEC`. The reply is an array, which may hold errors.
    pub fn transaction(key: impl AsRef<[u8]>, commands: &[Cmd]) -> Self {
        Self::of(key, [&[redis::cmd("MULTI")], commands, &[redis::cmd("EXEC")]].concat())
    }

    /// A Lua script, routed by its first key. All keys must share a slot.
    pub fn script(source: &str, keys: &[&str], args: impl ToRedisArgs) -> Self {
        let mut command = redis::cmd("EVAL");
        command.arg(source).arg(keys.len()).arg(keys).arg(args);
        Self::new(keys.first().unwrap_or(&""), &command)
    }

    /// Declares that running it twice does no harm, so it is sent again after a lost reply.
    #[must_use]
    pub fn repeatable(self) -> Self {
        self.repeatable_for(Duration::MAX)
    }

    /// Declares that it only reads, and may be answered by a replica, which can be behind. It is
    /// then [`repeatable`](Self::repeatable), and goes to the primary if no replica answers.
    #[must_use]
    pub fn on_replica(mut self) -> Self {
        self.on_replica = true;
        self.repeatable()
    }

    /// Declares that the server may need this long for it, on top of the URL's `timeout`.
    #[must_use]
    pub fn slow(mut self, time: Duration) -> Self {
        self.slow = time;
        self
    }

    pub(crate) fn repeatable_for(mut self, time: Duration) -> Self {
        self.repeatable_for = time;
        self
    }

    pub(crate) fn of(key: impl AsRef<[u8]>, commands: Vec<Cmd>) -> Self {
        Self {
            slot: slot(key.as_ref()),
            commands,
            on_replica: false,
            repeatable_for: Duration::ZERO,
            slow: Duration::ZERO,
        }
    }
}

pub fn words(command: &Cmd) -> impl Iterator<Item = &[u8]> + Clone {
    command.args_iter().filter_map(|arg| match arg {
        redis::Arg::Simple(bytes) => Some(bytes),
        _ => None,
    })
}

/// What `WAIT` is to confirm after a batch of calls.
#[derive(Clone, Copy, Debug)]
pub struct Confirm {
    pub replicas: usize,
    pub timeout: Duration,
}

impl Confirm {
    pub(super) fn command(self) -> Cmd {
        // To WAIT, 0 means for ever.
        let milliseconds = self.timeout.as_millis().clamp(1, u32::MAX.into());
        redis::cmd("WAIT").arg(self.replicas).arg(milliseconds).take()
    }

    pub(super) fn check(self, reply: Value) -> Result<()> {
        let confirmed: usize = reply::parse(reply).map_err(Self::failure)?;
        if confirmed < self.replicas { Err(Error::Unconfirmed) } else { Ok(()) }
    }

    /// Whatever stops a confirmation, the write is there. Only a missing right is named, since
    /// no repeat would mend it.
    pub(super) fn failure(error: Error) -> Error {
        match error {
            Error::Server(why) if why.starts_with("NOPERM") => Error::Server(why),
            _ => Error::Unconfirmed,
        }
    }
}

pub fn slot(key: &[u8]) -> usize {
    let tag = key.iter().position(|&byte| byte == b'{').and_then(|open| {
        let rest = &key[open + 1..];
        let close = rest.iter().position(|&byte| byte == b'}')?;
        (close > 0).then(|| &rest[..close])
    });
    usize::from(crc16::State::<crc16::XMODEM>::calculate(tag.unwrap_or(key))) % SLOTS
}

#[cfg(test)]
mod tests {
    use super::slot;

    #[test]
    fn slots_follow_the_cluster_specification() {
        assert_eq!(slot(b"123456789"), 0x31C3);
        assert_eq!(slot(b"a{123456789}b{c}"), 0x31C3);
        assert_ne!(slot(b"{}{123456789}"), 0x31C3);
    }
}
