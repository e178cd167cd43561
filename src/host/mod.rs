//! The only code that touches the server.
//!
//! The `redis-module` crate supplies the bindings. Its wrappers stay unused, as ordinary input can
//! abort the server through them, and every call is one that Redis 7.0 has unless it is tested for.
//!
//! Unless an `unsafe` block says more, its reason is this: the server calls us on its main thread,
//! and the pointers that it passes or returns are valid until our callback returns.

mod allocator;
mod audience;
mod carrier;
pub mod clock;
mod command;
pub mod config;
mod context;
mod data_type;
mod edit;
mod protocol;
mod reply;
mod schedule;
pub mod stats;
mod stored;
mod syntax;
pub mod timer;
mod zset;

use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

pub(crate) use command::handler;
pub use command::{Access, Command, Keys, dispatch};
pub use context::{Context, Value};
pub use edit::{NO_SUCH_KEY, WriteKey};
pub use protocol::Element;
use redis_module::raw;
pub use redis_module::raw::{RedisModuleCtx, RedisModuleString};
pub use reply::Reply;
pub use stored::Stored;
pub use zset::Zset;

/// Calls a function of the module API.
macro_rules! api {
    ($name:ident($($argument:expr),* $(,)?)) => {
        (redis_module::raw::$name.expect("a call that Redis 7.0 has"))($($argument),*)
    };
}
use api;

const OK: c_int = raw::REDISMODULE_OK as c_int;
const ERR: c_int = raw::REDISMODULE_ERR as c_int;

/// Defines the entry point of a module with these commands.
macro_rules! module {
    ($commands:expr) => {
        #[allow(unsafe_code)]
        #[unsafe(export_name = "RedisModule_OnLoad")]
        unsafe extern "C" fn on_load(
            ctx: *mut $crate::host::RedisModuleCtx,
            _arguments: *mut *mut $crate::host::RedisModuleString,
            count: std::ffi::c_int,
        ) -> std::ffi::c_int {
            // SAFETY: the server calls this once, with its context.
            unsafe { $crate::host::load(ctx, count, $commands) }
        }
    };
}
pub(crate) use module;

/// # Safety
/// Only for the entry point.
pub unsafe fn load(ctx: *mut RedisModuleCtx, arguments: c_int, commands: &[&Command]) -> c_int {
    let number = |digits: &str| digits.parse().unwrap_or(0);
    let version = number(env!("CARGO_PKG_VERSION_MAJOR")) * 10_000
        + number(env!("CARGO_PKG_VERSION_MINOR")) * 100
        + number(env!("CARGO_PKG_VERSION_PATCH"));
    // Nothing may allocate before this, which is what finds the server's allocator.
    if unsafe { raw::Export_RedisModule_Init(ctx, c"rank".as_ptr(), version, raw::REDISMODULE_APIVER_1 as c_int) } != OK
    {
        return ERR;
    }
    std::panic::set_hook(Box::new(|panic| {
        stats::PANICS.add(1);
        warn(format_args!("internal error, please report it: {panic}"));
    }));
    let started = guarded(|| unsafe { start(ctx, arguments, commands) }).unwrap_or(Err("it panicked"));
    started.map_or_else(
        |cause| {
            warn(format_args!("cannot load: {cause}"));
            ERR
        },
        |()| OK,
    )
}

unsafe fn start(ctx: *mut RedisModuleCtx, arguments: c_int, commands: &[&Command]) -> Result<(), &'static str> {
    /// Valkey refuses to migrate slots atomically while any module lacks this option.
    const HANDLE_ATOMIC_SLOT_MIGRATION: c_int = 1 << 5;
    if arguments > 0 {
        return Err("loadmodule takes no arguments here; settings are lines such as `rank.max-rows 1000`");
    }
    unsafe {
        if { raw::RedisModule_SetCommandInfo }.is_none() {
            return Err("it needs Redis 7.0 or later, or Valkey");
        }
        let known = raw::RedisModule_GetModuleOptionsAll.map_or(0, |all| all());
        let options = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD;
        OPTIONS.store(options as c_int | (known & HANDLE_ATOMIC_SLOT_MIGRATION), Relaxed);
        signal_on_close(ctx, false);
        config::register(ctx)?;
        command::register(ctx, commands)?;
        data_type::register(ctx)?;
        stats::register(ctx);
        audience::subscribe(ctx);
        timer::start(ctx);
    }
    Ok(())
}

/// The module's options, apart from the one that `signal_on_close` sets.
static OPTIONS: AtomicI32 = AtomicI32::new(0);

/// Whether closing a key that is open for writing breaks `WATCH` and invalidates clients' caches.
#[inline(always)]
fn signal_on_close(ctx: *mut RedisModuleCtx, signals: bool) {
    let quiet = if signals { 0 } else { raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED as c_int };
    unsafe { api!(RedisModule_SetModuleOptions(ctx, OPTIONS.load(Relaxed) | quiet)) }
}

/// Contains a panic, which would otherwise abort the server. The panic hook has logged it.
#[inline(always)]
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn c_string(text: impl std::fmt::Display) -> CString {
    CString::new(text.to_string().replace(['\0', '\r', '\n'], " ")).unwrap_or_default()
}

/// Writes to the server's log, from any thread.
fn warn(text: impl std::fmt::Display) {
    let line = c_string(format_args!("rank: {text}"));
    unsafe { api!(RedisModule_Log(null_mut(), c"warning".as_ptr(), c"%s".as_ptr(), line.as_ptr())) }
}

/// # Safety
/// The string must outlive `'a`.
#[inline(always)]
unsafe fn bytes_of<'a>(string: *const RedisModuleString) -> &'a [u8] {
    let mut len = 0;
    unsafe {
        let start = api!(RedisModule_StringPtrLen(string, &mut len));
        std::slice::from_raw_parts(start.cast(), len)
    }
}
