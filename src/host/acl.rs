//! Asking the ACL about a command that the client did not send, but that its request stands for.

use redis_module::raw;

use super::command::Command;
use super::ffi::{OK, api};
use super::keyspace::{Keyspace, Name, OwnedName};

impl Keyspace {
    /// `None` for a caller to whom no ACL applies, such as the AOF or another module.
    fn user_name(&self) -> Option<OwnedName> {
        let connected =
            unsafe { api!(RedisModule_GetClientUserNameById(self.raw, api!(RedisModule_GetClientId(self.raw)))) };
        let name = if connected.is_null() && self.has_user() {
            unsafe { api!(RedisModule_GetCurrentUserName(self.raw)) }
        } else {
            connected
        };
        (!name.is_null()).then(|| OwnedName(name))
    }

    /// A script's client is not connected, and Redis 7.0 crashes when asked for the user of one that has none.
    /// A checked call fails in that case, and every user may call `HELLO`.
    fn has_user(&self) -> bool {
        let reply = unsafe { api!(RedisModule_Call(self.raw, c"HELLO".as_ptr(), c"C".as_ptr())) };
        let error = std::io::Error::last_os_error();
        self.hold(reply);
        !reply.is_null() || error.kind() != std::io::ErrorKind::Unsupported
    }

    /// The first of `commands` that the caller may not run on `key`. With `log`, it goes into the ACL's log.
    pub fn first_forbidden<'c>(
        &self,
        mut commands: impl Iterator<Item = &'c Command>,
        key: Name,
        log: bool,
    ) -> Option<&'c Command> {
        let name = self.user_name()?;
        let user = unsafe { api!(RedisModule_GetModuleUserFromUserName(name.0)) };
        // A script can outlive its user.
        if user.is_null() {
            return commands.next();
        }
        let forbidden = commands.find(|command| unsafe {
            // Newer servers check the number of arguments too.
            let (count, command) = (command.arity.abs().min(4), OwnedName::new(command.name.as_bytes()));
            let mut arguments = [command.0, key.0, key.0, key.0];
            let is_forbidden = api!(RedisModule_ACLCheckCommandPermissions(user, arguments.as_mut_ptr(), count)) != OK;
            if is_forbidden && log {
                let reason = raw::RedisModuleACLLogEntryReason_REDISMODULE_ACL_LOG_CMD;
                api!(RedisModule_ACLAddLogEntry(self.raw, user, command.0, reason));
            }
            is_forbidden
        });
        unsafe { api!(RedisModule_FreeModuleUser(user)) };
        forbidden
    }
}
