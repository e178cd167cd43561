//! The unit that is routed, redirected and retried.

use crate::reply;
use redis::{Cmd, Connection, RedisResult, ToRedisArgs, Value};
use std::time::Duration;

pub const SLOTS: usize = 16_384;

/// A raw command, transaction or script, for the node that holds a key.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) slot: usize,
    packed: Vec<u8>,
    /// How many replies come before the one that matters: those to `MULTI` and the queueing.
    preamble: usize,
    /// For how long it may be sent again when its reply was lost.
    pub(super) repeatable_for: Duration,
}

impl Call {
    /// One command. It follows redirects, but a lost reply is an error unless it is
    /// [`repeatable`](Self::repeatable).
    pub fn new(key: impl AsRef<[u8]>, command: &Cmd) -> Self {
        Self {
            slot: slot(key.as_ref()),
            packed: command.get_packed_command(),
            preamble: 0,
            repeatable_for: Duration::ZERO,
        }
    }

    /// Commands within `MULTI` and `EXEC`. The reply is an array, which may hold errors.
    pub fn transaction(key: impl AsRef<[u8]>, commands: &[Cmd]) -> Self {
        let mut call = Self::new(key, &redis::cmd("MULTI"));
        for command in commands.iter().chain([&redis::cmd("EXEC")]) {
            command.write_packed_command(&mut call.packed);
        }
        call.preamble = commands.len() + 1;
        call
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

    pub(crate) fn repeatable_for(mut self, time: Duration) -> Self {
        self.repeatable_for = time;
        self
    }

    pub(super) fn pack(&self, asking: bool, out: &mut Vec<u8>) {
        if asking {
            redis::cmd("ASKING").write_packed_command(out);
        }
        out.extend_from_slice(&self.packed);
    }

    /// Reads all its replies. The first error wins, since `EXECABORT` hides the cause.
    pub(super) fn receive(&self, asking: bool, connection: &mut Connection) -> RedisResult<Value> {
        let mut refusal = None;
        for _ in 0..self.preamble + usize::from(asking) {
            let value = connection.recv_response()?;
            if matches!(value, Value::ServerError(_)) {
                refusal.get_or_insert(value);
            }
        }
        let last = connection.recv_response()?;
        Ok(refusal.unwrap_or(last))
    }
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

    pub(super) fn check(self, reply: Value) -> crate::Result<()> {
        if reply::parse::<usize>(reply)? < self.replicas {
            return Err(crate::Error::Unconfirmed);
        }
        Ok(())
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
