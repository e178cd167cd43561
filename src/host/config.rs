//! The module's settings.

use std::ffi::{c_char, c_int, c_longlong, c_void};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use redis_module::raw;

use super::{OK, RedisModuleCtx, RedisModuleString, api};

static AUTO_CREATE: AtomicI64 = AtomicI64::new(1);
static MAX_ROWS: AtomicI64 = AtomicI64::new(10_000);
static FAST_REPLIES: AtomicI64 = AtomicI64::new(1);
static DEBUG_COMMANDS: AtomicI64 = AtomicI64::new(0);

pub fn auto_create() -> bool {
    AUTO_CREATE.load(Relaxed) != 0
}

#[inline]
pub fn max_rows() -> usize {
    MAX_ROWS.load(Relaxed) as usize
}

#[inline(always)]
pub(super) fn fast_replies() -> bool {
    FAST_REPLIES.load(Relaxed) != 0
}

pub fn debug_commands() -> bool {
    DEBUG_COMMANDS.load(Relaxed) != 0
}

// SAFETY, for these three: `setting` is one of the statics above, as registered below.
unsafe extern "C" fn get_number(_name: *const c_char, setting: *mut c_void) -> c_longlong {
    unsafe { &*setting.cast::<AtomicI64>() }.load(Relaxed)
}

unsafe extern "C" fn get_flag(name: *const c_char, setting: *mut c_void) -> c_int {
    unsafe { get_number(name, setting) as c_int }
}

unsafe extern "C" fn set<T: Into<i64>>(
    _name: *const c_char,
    value: T,
    setting: *mut c_void,
    _error: *mut *mut RedisModuleString,
) -> c_int {
    unsafe { &*setting.cast::<AtomicI64>() }.store(value.into(), Relaxed);
    OK
}

pub(super) unsafe fn register(ctx: *mut RedisModuleCtx) -> Result<(), &'static str> {
    let address = |setting: &'static AtomicI64| std::ptr::from_ref(setting).cast_mut().cast();
    let flags = [
        (c"auto-create", &AUTO_CREATE, 0),
        (c"fast-replies", &FAST_REPLIES, 0),
        (c"debug-commands", &DEBUG_COMMANDS, raw::REDISMODULE_CONFIG_IMMUTABLE),
    ];
    unsafe {
        for (name, setting, options) in flags {
            let default = setting.load(Relaxed) as c_int;
            api!(RedisModule_RegisterBoolConfig(
                ctx,
                name.as_ptr(),
                default,
                options,
                Some(get_flag),
                Some(set),
                None,
                address(setting)
            ));
        }
        let (name, default, most) = (c"max-rows".as_ptr(), MAX_ROWS.load(Relaxed), 100_000_000);
        api!(RedisModule_RegisterNumericConfig(
            ctx,
            name,
            default,
            0,
            1,
            most,
            Some(get_number),
            Some(set),
            None,
            address(&MAX_ROWS)
        ));
        (api!(RedisModule_LoadConfigs(ctx)) == OK).then_some(()).ok_or("a rank.* setting has a wrong value")
    }
}
