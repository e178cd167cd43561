//! What all the wrappers need: calling the API, its strings, containing panics, and the log.

use std::ffi::{CString, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use redis_module::raw::{self, RedisModuleString};

/// Calls a function of the module API.
macro_rules! api {
    ($name:ident($($argument:expr),* $(,)?)) => {
        (redis_module::raw::$name.expect("a call that Redis 7.0 has"))($($argument),*)
    };
}
pub(super) use api;

pub(super) const OK: c_int = raw::REDISMODULE_OK as c_int;

/// Contains a panic, which would otherwise abort the server. The panic hook has logged it.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

pub(super) fn c_string(text: impl Display) -> CString {
    CString::new(text.to_string().replace(['\0', '\r', '\n'], " ")).unwrap_or_default()
}

/// Writes to the server's log, from any thread.
pub fn warn(text: impl Display) {
    let line = c_string(format_args!("rank: {text}"));
    unsafe { api!(RedisModule_Log(null_mut(), c"warning".as_ptr(), c"%s".as_ptr(), line.as_ptr())) }
}

/// # Safety
/// The string must outlive `'a`.
#[inline(always)]
pub(super) unsafe fn bytes_of<'a>(string: *const RedisModuleString) -> &'a [u8] {
    let mut len = 0;
    unsafe {
        let start = api!(RedisModule_StringPtrLen(string, &mut len));
        std::slice::from_raw_parts(start.cast(), len)
    }
}
