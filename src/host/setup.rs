//! The module's entry.

use std::ffi::c_int;

use redis_module::raw::{self, RedisModuleCtx};

use super::ffi::{OK, api, guarded, warn};
use super::main_thread::MainThread;

/// The server while it loads the module, which is when everything is registered.
pub struct Setup {
    pub(super) raw: *mut RedisModuleCtx,
    pub main: MainThread,
}

/// Why the module cannot load.
pub(super) type Outcome = Result<(), &'static str>;

/// Defines the entry point, from a `fn(&Setup) -> Result<(), &'static str>`.
macro_rules! module {
    ($start:expr) => {
        #[allow(unsafe_code)]
        #[unsafe(export_name = "RedisModule_OnLoad")]
        unsafe extern "C" fn on_load(
            ctx: *mut $crate::host::RedisModuleCtx,
            _arguments: *mut *mut $crate::host::RedisModuleString,
            count: std::ffi::c_int,
        ) -> std::ffi::c_int {
            let start = $start;
            // SAFETY: the server calls this once, with its context.
            unsafe { $crate::host::load(ctx, count, start) }
        }
    };
}
pub(crate) use module;

/// # Safety
/// Only for [`module`].
pub unsafe fn load(ctx: *mut RedisModuleCtx, arguments: c_int, start: fn(&Setup) -> Outcome) -> c_int {
    const ERR: c_int = raw::REDISMODULE_ERR as c_int;
    let number = |digits: &str| digits.parse().unwrap_or(0);
    let version = number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
        + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
        + number(env!("CARGO_PKG_VERSION_PATCH"));
    // Nothing may allocate before this, which is what finds the server's allocator.
    if unsafe { raw::Export_RedisModule_Init(ctx, c"rank".as_ptr(), version, raw::REDISMODULE_APIVER_1 as c_int) } != OK
    {
        return ERR;
    }
    let setup = Setup { raw: ctx, main: unsafe { MainThread::new() } };
    match guarded(|| setup.prepare(arguments).and_then(|()| start(&setup))).unwrap_or(Err("it panicked")) {
        Ok(()) => OK,
        Err(cause) => {
            warn(format_args!("cannot load: {cause}"));
            ERR
        }
    }
}

impl Setup {
    fn prepare(&self, arguments: c_int) -> Outcome {
        /// Valkey refuses to migrate slots atomically while any module lacks this option.
        const HANDLE_ATOMIC_SLOT_MIGRATION: c_int = 1 << 5;
        const OPTIONS: u32 = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS
            | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD
            | raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED;
        if arguments > 0 {
            return Err("loadmodule takes no arguments here; settings are lines such as `rank.max-rows 1000`");
        }
        unsafe {
            if { raw::RedisModule_SetCommandInfo }.is_none() {
                return Err("it needs Redis 7.0 or later, or Valkey");
            }
            let known = raw::RedisModule_GetModuleOptionsAll.map_or(0, |all| all());
            api!(RedisModule_SetModuleOptions(self.raw, OPTIONS as c_int | (known & HANDLE_ATOMIC_SLOT_MIGRATION)));
        }
        Ok(())
    }
}
