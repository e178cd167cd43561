//! Declaring commands to the server, and entering them.

use std::ffi::c_int;

use redis_module::raw::{
    self, RedisModuleCmdFunc, RedisModuleCommandInfo, RedisModuleCommandInfoVersion, RedisModuleCommandKeySpec,
    RedisModuleCtx, RedisModuleString,
};
use smallvec::SmallVec;

use super::ffi::{OK, api, c_string, guarded, warn};
use super::keyspace::{Keyspace, Name};
use super::protocol;
use super::reply::Reply;
use super::setup::{Outcome, Setup};
use super::syntax::Tree;

/// What a command does to its keys, from which its flags and ACL categories follow.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Adds data and tells what it finds. Refused over `maxmemory`.
    Update,
    /// Adds data and tells at most a count. Refused over `maxmemory`.
    Add,
    /// Adds nothing, or next to nothing.
    Remove,
    Replay,
    Debug,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    None,
    /// The first argument; for a subcommand, the first after its name.
    One,
    /// A count, then so many keys. The handler must go through [`Context::name_keys_or`].
    Counted,
}

pub struct Command {
    /// In lower case; a subcommand as `parent|child`.
    pub name: &'static str,
    pub summary: &'static str,
    pub complexity: &'static str,
    /// Pieces of one line, in the notation of `syntax.rs`.
    pub syntax: &'static [&'static str],
    /// As in `COMMAND`: it counts the name, and if negative is a minimum.
    pub arity: c_int,
    pub access: Access,
    pub keys: Keys,
    /// Whether it takes logarithmic time whatever its arguments.
    pub fast: bool,
    pub handler: RedisModuleCmdFunc,
}

/// Wraps a `fn(&mut Context) -> Result<(), E>` for [`Command::handler`]. An `E` is the text of an error reply.
macro_rules! handler {
    ($run:expr) => {{
        #[allow(unsafe_code)]
        unsafe extern "C" fn enter(
            ctx: *mut $crate::host::RedisModuleCtx,
            arguments: *mut *mut $crate::host::RedisModuleString,
            count: std::ffi::c_int,
        ) -> std::ffi::c_int {
            #[allow(clippy::redundant_closure_call)]
            let run = |context: &mut $crate::host::Context| $run(context);
            // SAFETY: these come straight from the server.
            unsafe { $crate::host::dispatch(ctx, arguments, count, run) }
        }
        Some(enter)
    }};
}
pub(crate) use handler;

/// One call of a command.
pub struct Context<'a> {
    /// The first, where the command's name would be, is empty.
    pub arguments: &'a [&'a [u8]],
    names: &'a [Name<'a>],
    pub keys: Keyspace,
    pub reply: Reply<'a>,
}

/// # Safety
/// Only for [`handler`].
#[inline(always)]
pub unsafe fn dispatch<E: AsRef<str>>(
    ctx: *mut RedisModuleCtx,
    strings: *mut *mut RedisModuleString,
    count: c_int,
    run: impl FnOnce(&mut Context) -> Result<(), E>,
) -> c_int {
    let names: &[Name] = unsafe { std::slice::from_raw_parts(strings.cast(), count as usize) };
    let (mut arguments, space) = (SmallVec::<[&[u8]; 16]>::new(), protocol::space());
    arguments.push(&[]);
    names[1..].iter().for_each(|name| arguments.push(name.bytes()));
    let (keys, reply) = (unsafe { Keyspace::new(ctx) }, Reply::new(ctx, &space));
    let mut context = Context { arguments: &arguments, names, keys, reply };
    match guarded(|| run(&mut context).map(|()| context.reply.flush())) {
        Some(Ok(())) => {}
        Some(Err(error)) => context.reply.fail(error.as_ref()),
        None => context.reply.fail("ERR internal error in the rank module; the server's log has the details"),
    }
    OK
}

impl<'a> Context<'a> {
    /// An argument, as the name of a key.
    #[inline(always)]
    pub fn name(&self, index: usize) -> Name<'a> {
        self.names[index]
    }

    /// The number of keys of a [`Keys::Counted`] command, if it is plain digits and they are there.
    ///
    /// ACLs go by the server's own reading of the count, so a form that only we could read, such
    /// as `2.0`, must not get to any key.
    pub fn key_count(&self) -> Option<usize> {
        let text = self.arguments.get(1).filter(|text| matches!(text, [b'1'..=b'9', ..]))?;
        str::from_utf8(text).ok()?.parse().ok().filter(|&count| count <= self.arguments.len() - 2)
    }

    /// For a [`Keys::Counted`] command, which the server also calls just to ask for its keys: key specs
    /// serve ACLs, but cluster routing and client-side caching ask this way.
    pub fn name_keys_or<E>(&self, run: fn(&Context) -> Result<(), E>) -> Result<(), E> {
        if unsafe { api!(RedisModule_IsKeysPositionRequest(self.keys.raw)) } == 0 {
            return run(self);
        }
        let flags = (raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS) as c_int;
        for position in 2..2 + self.key_count().unwrap_or(0) {
            unsafe { api!(RedisModule_KeyAtPosWithFlags(self.keys.raw, position as c_int, flags)) };
        }
        Ok(())
    }
}

impl Command {
    fn first_key(&self) -> c_int {
        if self.keys == Keys::One { 1 + c_int::from(self.name.contains('|')) } else { 0 }
    }

    fn flags(&self) -> String {
        let access = match self.access {
            Access::Read => "readonly",
            Access::Update | Access::Add => "write deny-oom",
            Access::Remove => "write",
            Access::Replay => "write deny-script",
            Access::Debug => "admin deny-script may-replicate",
        };
        let keys = if self.keys == Keys::Counted { " getkeys-api" } else { "" };
        format!("{access}{keys}{}", if self.fast { " fast" } else { "" })
    }

    fn categories(&self, has_own: bool) -> String {
        let own = if has_own { " rank" } else { "" };
        let access = match self.access {
            Access::Read => format!("read{own}"),
            Access::Update | Access::Add | Access::Remove => format!("write{own}"),
            Access::Replay => "write dangerous".to_owned(),
            Access::Debug => "admin write dangerous".to_owned(),
        };
        format!("{access} {}", if self.fast { "fast" } else { "slow" })
    }

    fn key_spec(&self) -> RedisModuleCommandKeySpec {
        // SAFETY: all zeros is a spec with nothing set, which also ends a list.
        let mut spec: RedisModuleCommandKeySpec = unsafe { std::mem::zeroed() };
        if self.keys == Keys::None {
            return spec;
        }
        spec.flags = u64::from(match self.access {
            Access::Read => raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS,
            Access::Update | Access::Debug => {
                raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_ACCESS | raw::REDISMODULE_CMD_KEY_UPDATE
            }
            Access::Add | Access::Replay => raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_UPDATE,
            Access::Remove => raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_DELETE,
        });
        spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
        spec.bs.index.pos = self.first_key().max(1);
        if self.keys == Keys::Counted {
            spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_KEYNUM;
            (spec.fk.keynum.firstkey, spec.fk.keynum.keystep) = (1, 1);
        } else {
            spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
            spec.fk.range.keystep = 1;
        }
        spec
    }

    unsafe fn create(&self, ctx: *mut RedisModuleCtx) -> c_int {
        let (parent, name) = self.name.rsplit_once('|').unwrap_or(("", self.name));
        let (texts, key) = ([c_string(parent), c_string(name), c_string(self.flags())], self.first_key());
        let ([parent, name, flags], step) = (texts.each_ref().map(|text| text.as_ptr()), c_int::from(key > 0));
        unsafe {
            if texts[0].is_empty() {
                return api!(RedisModule_CreateCommand(ctx, name, self.handler, flags, key, key, step));
            }
            let parent = api!(RedisModule_GetCommand(ctx, parent));
            api!(RedisModule_CreateSubcommand(parent, name, self.handler, flags, key, key, step))
        }
    }

    unsafe fn describe(&self, ctx: *mut RedisModuleCtx, has_own_category: bool) -> c_int {
        let version = RedisModuleCommandInfoVersion {
            version: 1,
            sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
            sizeof_keyspec: size_of::<RedisModuleCommandKeySpec>(),
            sizeof_arg: size_of::<raw::RedisModuleCommandArg>(),
        };
        let mut tree = Tree::default();
        unsafe {
            let mut specs = [self.key_spec(), std::mem::zeroed()];
            let info = RedisModuleCommandInfo {
                version: &version,
                summary: tree.string(self.summary),
                complexity: tree.string(self.complexity),
                since: c"0.1.0".as_ptr(),
                arity: self.arity,
                key_specs: if self.keys == Keys::None { std::ptr::null_mut() } else { specs.as_mut_ptr() },
                args: tree.parse(self.syntax),
                ..std::mem::zeroed()
            };
            let command = api!(RedisModule_GetCommand(ctx, tree.string(self.name)));
            // Redis 7.0 has no such call.
            if let Some(set_categories) = raw::RedisModule_SetCommandACLCategories {
                set_categories(command, tree.string(&self.categories(has_own_category)));
            }
            api!(RedisModule_SetCommandInfo(command, &info))
        }
    }
}

impl Setup {
    /// A parent must come before its subcommands.
    pub fn commands(&self, commands: &[&Command]) -> Outcome {
        let ctx = self.raw;
        let has_category =
            unsafe { raw::RedisModule_AddACLCategory.is_some_and(|add| add(ctx, c"rank".as_ptr()) == OK) };
        for command in commands {
            if unsafe { command.create(ctx) != OK || command.describe(ctx, has_category) != OK } {
                warn(format_args!("the server refused the command {}", command.name));
                return Err("a command could not be registered");
            }
        }
        Ok(())
    }
}
