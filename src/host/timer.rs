//! Being called back later.

use std::ffi::c_void;
use std::ptr::null_mut;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleEvent, RedisModuleTimerID};

use super::ffi::{api, guarded};
use super::info::{Release, release};
use super::keyspace::Keyspace;
use super::main_thread::MainThread;
use super::setup::Setup;

pub trait Background {
    /// The time that [`Timer::set`] asked for has come.
    fn fire(keys: &mut Keyspace);

    /// Called with the server's own housekeeping, about ten times a second.
    fn tick(main: MainThread);
}

/// A context that is never freed, so that callbacks which get none can still set a timer.
#[derive(Clone, Copy)]
pub struct Timer {
    pub(super) raw: *mut RedisModuleCtx,
    fire: unsafe extern "C" fn(*mut RedisModuleCtx, *mut c_void),
}

impl Setup {
    pub fn background<T: Background>(&self) -> Timer {
        unsafe extern "C" fn fire<T: Background>(ctx: *mut RedisModuleCtx, _data: *mut c_void) {
            guarded(|| T::fire(&mut unsafe { Keyspace::new(ctx) }));
        }

        unsafe extern "C" fn tick<T: Background>(_: *mut RedisModuleCtx, _: RedisModuleEvent, _: u64, _: *mut c_void) {
            guarded(|| T::tick(unsafe { MainThread::new() }));
        }

        let cron = RedisModuleEvent { id: raw::REDISMODULE_EVENT_CRON_LOOP, dataver: 1 };
        unsafe {
            api!(RedisModule_SubscribeToServerEvent(self.raw, cron, Some(tick::<T>)));
            Timer { raw: api!(RedisModule_GetDetachedThreadSafeContext(self.raw)), fire: fire::<T> }
        }
    }
}

impl Timer {
    /// Returns what `stop` takes.
    pub fn set(self, milliseconds: i64) -> RedisModuleTimerID {
        unsafe { api!(RedisModule_CreateTimer(self.raw, milliseconds, Some(self.fire), null_mut())) }
    }

    pub fn stop(self, id: RedisModuleTimerID) {
        unsafe { api!(RedisModule_StopTimer(self.raw, id, null_mut())) };
    }

    /// Which server this is, if it says.
    pub fn release(self) -> Option<Release> {
        unsafe { release(self.raw) }
    }
}
