//! Settings that `CONFIG` can read and change.

use std::ffi::{CStr, c_char, c_int, c_longlong, c_void};
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleString};

use super::ffi::{OK, api};
use super::setup::{Outcome, Setup};

/// A number, a flag (0 or 1) or the index of a choice.
pub struct Setting {
    name: &'static CStr,
    value: AtomicI64,
}

impl Setting {
    pub const fn new(name: &'static CStr, default: i64) -> Self {
        Self { name, value: AtomicI64::new(default) }
    }

    #[inline(always)]
    pub fn get(&self) -> i64 {
        self.value.load(Relaxed)
    }

    fn address(&'static self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }
}

// SAFETY, for these three: `setting` is the `address` that was registered below.
unsafe extern "C" fn get_number(_name: *const c_char, setting: *mut c_void) -> c_longlong {
    unsafe { &*setting.cast::<Setting>() }.get()
}

unsafe extern "C" fn get_small(name: *const c_char, setting: *mut c_void) -> c_int {
    unsafe { get_number(name, setting) as c_int }
}

unsafe extern "C" fn set<T: Into<i64>>(
    _name: *const c_char,
    value: T,
    setting: *mut c_void,
    _error: *mut *mut RedisModuleString,
) -> c_int {
    unsafe { &*setting.cast::<Setting>() }.value.store(value.into(), Relaxed);
    OK
}

/// Registers a setting. The arguments in brackets are those that only this kind takes.
macro_rules! register {
    ($call:ident($setup:expr, $setting:expr, $flags:expr, [$($own:expr),*], $get:expr)) => {
        _ = unsafe {
            let (name, default, address) = ($setting.name.as_ptr(), $setting.get() as _, $setting.address());
            api!($call($setup.raw, name, default, $flags, $($own,)* Some($get), Some(set), None, address))
        }
    };
}

impl Setup {
    pub fn flag(&self, setting: &'static Setting, is_fixed_at_start: bool) {
        let flags = if is_fixed_at_start { raw::REDISMODULE_CONFIG_IMMUTABLE } else { 0 };
        register!(RedisModule_RegisterBoolConfig(self, setting, flags, [], get_small));
    }

    pub fn number(&self, setting: &'static Setting, least: i64, most: i64) {
        register!(RedisModule_RegisterNumericConfig(self, setting, 0, [least, most], get_number));
    }

    pub fn choice<const N: usize>(&self, setting: &'static Setting, choices: [&CStr; N]) {
        let (mut names, values) = (choices.map(CStr::as_ptr), std::array::from_fn::<_, N, _>(|at| at as c_int));
        let (names, values) = (names.as_mut_ptr(), values.as_ptr());
        register!(RedisModule_RegisterEnumConfig(self, setting, 0, [names, values, N as c_int], get_small));
    }

    /// Gives the registered settings their values from the server's configuration.
    pub fn load_settings(&self) -> Outcome {
        let is_loaded = unsafe { api!(RedisModule_LoadConfigs(self.raw)) } == OK;
        is_loaded.then_some(()).ok_or("a rank.* setting has a wrong value")
    }
}
