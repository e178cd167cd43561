//! `INFO`: adding a section to it, and learning from it which server this is.

use std::ffi::{CStr, c_int};
use std::ptr::null;

use redis_module::raw::{RedisModuleCtx, RedisModuleInfoCtx};

use super::ffi::api;
use super::setup::Setup;

/// The module's section. The server also asks for it while it reports a crash, so `fields` must take
/// no lock and must not panic.
pub trait Info {
    fn fields(add: impl FnMut(&CStr, u64));
}

#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    /// With the major and the minor version.
    Redis(u32, u32),
    Valkey(u32, u32),
}

impl Setup {
    pub fn info<T: Info>(&self) {
        unsafe extern "C" fn info<T: Info>(ctx: *mut RedisModuleInfoCtx, _for_crash_report: c_int) {
            unsafe { api!(RedisModule_InfoAddSection(ctx, null())) };
            T::fields(|name, value| _ = unsafe { api!(RedisModule_InfoAddFieldULongLong(ctx, name.as_ptr(), value)) });
        }
        unsafe { api!(RedisModule_RegisterInfoFunc(self.raw, Some(info::<T>))) };
    }
}

/// `GetServerVersion` cannot tell Valkey from Redis, and Valkey also has a `redis_version`.
pub(super) unsafe fn release(ctx: *mut RedisModuleCtx) -> Option<Release> {
    let info = unsafe { api!(RedisModule_GetServerInfo(ctx, c"server".as_ptr())) };
    let version = |field: &CStr| {
        let text = unsafe { api!(RedisModule_ServerInfoGetFieldC(info, field.as_ptr())).as_ref()? };
        let mut numbers = unsafe { CStr::from_ptr(text) }.to_str().ok()?.split('.').map(|part| part.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    };
    let valkey = version(c"valkey_version").map(|(major, minor)| Release::Valkey(major, minor));
    let release = valkey.or_else(|| version(c"redis_version").map(|(major, minor)| Release::Redis(major, minor)));
    unsafe { api!(RedisModule_FreeServerInfo(ctx, info)) };
    release
}
