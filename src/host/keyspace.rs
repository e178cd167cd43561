//! Keys, and the server's state.
//!
//! Reading borrows the [`Keyspace`], and writing, or anything that lets other modules run, borrows it
//! mutably. So a value is never changed or freed under a reference to it.

use std::cell::RefCell;
use std::ffi::{CStr, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

use redis_module::raw::{
    self, RedisModuleCallReply, RedisModuleCtx, RedisModuleKey, RedisModuleScanCursor, RedisModuleString,
};

use super::data_type::{DataType, Place};
use super::ffi::{OK, api, bytes_of, guarded};
use super::main_thread::MainThread;

/// One of the server's strings.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Name<'a>(pub(super) *mut RedisModuleString, PhantomData<&'a [u8]>);

impl<'a> Name<'a> {
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        unsafe { bytes_of(self.0) }
    }
}

pub struct OwnedName(pub(super) *mut RedisModuleString);

impl OwnedName {
    pub fn new(bytes: &[u8]) -> Self {
        Self(unsafe { api!(RedisModule_CreateString(null_mut(), bytes.as_ptr().cast(), bytes.len())) })
    }

    pub fn get(&self) -> Name<'_> {
        Name(self.0, PhantomData)
    }
}

impl Drop for OwnedName {
    fn drop(&mut self) {
        unsafe { api!(RedisModule_FreeString(null_mut(), self.0)) }
    }
}

/// What a key holds. `T` refers to a value of the module's own type.
#[derive(Clone, Copy)]
pub enum Value<T> {
    Missing,
    Ours(T),
    /// With so many members.
    SortedSet(usize),
    Other,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Flag {
    Primary = raw::REDISMODULE_CTX_FLAGS_MASTER,
    Cluster = raw::REDISMODULE_CTX_FLAGS_CLUSTER,
    OutOfMemory = raw::REDISMODULE_CTX_FLAGS_OOM,
    Loading = raw::REDISMODULE_CTX_FLAGS_LOADING,
    /// A replica is loading aside, while it still serves its old keys.
    LoadingAside = raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING,
    /// The command comes from the primary.
    Replicated = raw::REDISMODULE_CTX_FLAGS_REPLICATED,
}

/// An open key. A missing one that is opened for reading has no handle.
struct Handle(*mut RedisModuleKey);

impl Drop for Handle {
    #[inline(always)]
    fn drop(&mut self) {
        unsafe { api!(RedisModule_CloseKey(self.0)) }
    }
}

/// The key may be null. Asking for the module's type first is safe whatever types the server has.
#[inline(always)]
unsafe fn value_of<T: DataType>(key: *mut RedisModuleKey) -> Value<NonNull<T>> {
    unsafe {
        if api!(RedisModule_ModuleTypeGetType(key)) == T::registration().get() {
            return NonNull::new(api!(RedisModule_ModuleTypeGetValue(key)).cast()).map_or(Value::Other, Value::Ours);
        }
        match api!(RedisModule_KeyType(key)) as isize {
            raw::REDISMODULE_KEYTYPE_EMPTY => Value::Missing,
            raw::REDISMODULE_KEYTYPE_ZSET => Value::SortedSet(api!(RedisModule_ValueLength(key))),
            _ => Value::Other,
        }
    }
}

impl<T> Value<T> {
    #[inline(always)]
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Value<U> {
        match self {
            Self::Missing => Value::Missing,
            Self::Ours(value) => Value::Ours(convert(value)),
            Self::SortedSet(len) => Value::SortedSet(len),
            Self::Other => Value::Other,
        }
    }
}

/// The server, during one command or one turn of the timer.
pub struct Keyspace {
    pub(super) raw: *mut RedisModuleCtx,
    pub main: MainThread,
    /// Replies to our own calls, whose bytes stay in use until the command ends.
    held: RefCell<Vec<*mut RedisModuleCallReply>>,
}

impl Drop for Keyspace {
    #[inline(always)]
    fn drop(&mut self) {
        self.held.get_mut().iter().for_each(|&reply| unsafe { api!(RedisModule_FreeCallReply(reply)) });
    }
}

impl Keyspace {
    /// # Safety
    /// Once for each callback, with its context.
    #[inline(always)]
    pub(super) unsafe fn new(raw: *mut RedisModuleCtx) -> Self {
        Self { raw, main: unsafe { MainThread::new() }, held: RefCell::default() }
    }

    /// Keeps the reply of a call until the command ends, and gives its type.
    pub(super) fn hold(&self, reply: *mut RedisModuleCallReply) -> isize {
        if reply.is_null() {
            return raw::REDISMODULE_REPLY_ERROR;
        }
        self.held.borrow_mut().push(reply);
        unsafe { api!(RedisModule_CallReplyType(reply)) as isize }
    }

    pub fn is(&self, flag: Flag) -> bool {
        unsafe { api!(RedisModule_GetContextFlags(self.raw)) as u32 & flag as u32 != 0 }
    }

    /// While clients are paused, sending replicas anything crashes the server.
    pub fn is_paused(&self) -> bool {
        unsafe { api!(RedisModule_AvoidReplicaTraffic()) != 0 }
    }

    pub fn db(&self) -> c_int {
        unsafe { api!(RedisModule_GetSelectedDb(self.raw)) }
    }

    /// False if there is no such database.
    pub fn select(&mut self, db: c_int) -> bool {
        unsafe { api!(RedisModule_SelectDb(self.raw, db)) == OK }
    }

    /// In a cluster, a key can be here while its slot is still, or already, another node's.
    pub fn owns_slot_of(&mut self, name: Name) -> bool {
        let exists = || unsafe { api!(RedisModule_Call(self.raw, c"EXISTS".as_ptr(), c"s".as_ptr(), name.0)) };
        !self.is(Flag::Cluster) || self.hold(exists()) == raw::REDISMODULE_REPLY_INTEGER
    }

    #[inline(always)]
    fn open(&self, name: Name, mode: u32) -> Handle {
        Handle(unsafe { api!(RedisModule_OpenKey(self.raw, name.0, (raw::REDISMODULE_READ | mode) as c_int)) })
    }

    /// Passes the key's value to `inspect` before it closes the key, so that closing can hide a cache miss.
    #[inline(always)]
    pub fn read<'k, T: DataType, U>(&'k self, name: Name, inspect: impl FnOnce(Value<&'k T>) -> U) -> U {
        let handle = self.open(name, 0);
        // SAFETY: the server's clock stands still during a command, so a key that was found does not expire
        // in it. All else that could free or change the value takes `&mut self`.
        inspect(unsafe { value_of::<T>(handle.0).map(|value| value.as_ref()) })
    }

    /// Without `touch`, the key's LRU or LFU age stays as it is.
    #[inline(always)]
    pub fn write<'k, T: DataType>(&'k mut self, name: Name<'k>, touch: bool) -> WriteKey<'k, T> {
        let mode = raw::REDISMODULE_WRITE | if touch { 0 } else { raw::REDISMODULE_OPEN_KEY_NOTOUCH };
        let handle = self.open(name, mode);
        WriteKey { value: unsafe { value_of(handle.0) }, handle, keys: self, name }
    }

    /// Inspects the key's value, if it is ours, and leaves its age as it is.
    pub fn peek<T: DataType, U>(&mut self, name: Name, inspect: impl FnOnce(&T) -> U) -> Option<U> {
        match unsafe { value_of::<T>(self.open(name, raw::REDISMODULE_OPEN_KEY_NOTOUCH).0) } {
            Value::Ours(value) => Some(inspect(unsafe { value.as_ref() })),
            _ => None,
        }
    }

    pub fn place<'n>(&self, name: Name<'n>) -> Place<'n> {
        Place { db: self.db(), key: name.bytes() }
    }

    /// Other modules hear the event, and may do anything to any key.
    #[inline(always)]
    pub fn notify(&mut self, event: &CStr, name: Name) {
        unsafe {
            api!(RedisModule_NotifyKeyspaceEvent(self.raw, raw::REDISMODULE_NOTIFY_MODULE, event.as_ptr(), name.0))
        };
    }

    pub fn publish(&mut self, channel: Name, message: &[u8]) {
        unsafe { api!(RedisModule_PublishMessage(self.raw, channel.0, OwnedName::new(message).0)) };
    }

    /// Passes a few more of the database's values of type `T` to `visit`, with their keys. False at the end.
    pub fn scan<T: DataType, F: FnMut(&[u8], &T)>(&mut self, scan: &mut Scan, mut visit: F) -> bool {
        unsafe extern "C" fn inspect<T: DataType, F: FnMut(&[u8], &T)>(
            _ctx: *mut RedisModuleCtx,
            name: *mut RedisModuleString,
            key: *mut RedisModuleKey,
            visit: *mut c_void,
        ) {
            guarded(|| unsafe {
                if let Value::Ours(value) = value_of::<T>(key) {
                    (*visit.cast::<F>())(bytes_of(name), value.as_ref());
                }
            });
        }
        unsafe { api!(RedisModule_Scan(self.raw, scan.0, Some(inspect::<T, F>), (&raw mut visit).cast())) != 0 }
    }
}

/// How far [`Keyspace::scan`] has got.
pub struct Scan(*mut RedisModuleScanCursor);

impl Default for Scan {
    fn default() -> Self {
        Self(unsafe { api!(RedisModule_ScanCursorCreate()) })
    }
}

impl Drop for Scan {
    fn drop(&mut self) {
        unsafe { api!(RedisModule_ScanCursorDestroy(self.0)) }
    }
}

/// A key that is open for writing.
pub struct WriteKey<'k, T> {
    keys: &'k Keyspace,
    name: Name<'k>,
    handle: Handle,
    value: Value<NonNull<T>>,
}

// SAFETY, for the value's pointer: `Keyspace::write` took the only way to any value.
impl<'k, T: DataType> WriteKey<'k, T> {
    #[inline(always)]
    pub fn value(&self) -> Value<&T> {
        self.value.map(|value| unsafe { value.as_ref() })
    }

    #[inline(always)]
    pub fn value_mut(&mut self) -> Option<&mut T> {
        if let Value::Ours(value) = &mut self.value { Some(unsafe { value.as_mut() }) } else { None }
    }

    pub fn set(&mut self, value: Box<T>) {
        let value = NonNull::from(Box::leak(value));
        unsafe { api!(RedisModule_ModuleTypeSetValue(self.handle.0, T::registration().get(), value.as_ptr().cast())) };
        self.value = Value::Ours(value);
    }

    #[inline(always)]
    pub fn main(&self) -> MainThread {
        self.keys.main
    }

    pub fn place(&self) -> Place<'k> {
        self.keys.place(self.name)
    }

    /// The value, and beside it the way to pass on changes to it.
    #[inline(always)]
    pub fn split(&mut self) -> (Option<&mut T>, Replicator<'_>) {
        let replicator = Replicator { raw: self.keys.raw, name: self.name };
        (self.value_mut(), replicator)
    }

    /// Sends on the command that is running.
    pub fn replicate_verbatim(&self) {
        unsafe { api!(RedisModule_ReplicateVerbatim(self.keys.raw)) };
    }
}

pub struct Replicator<'k> {
    raw: *mut RedisModuleCtx,
    name: Name<'k>,
}

impl Replicator<'_> {
    /// Breaks `WATCH`, and invalidates clients' caches.
    #[inline(always)]
    pub fn signal(&self) {
        unsafe { api!(RedisModule_SignalModifiedKey(self.raw, self.name.0)) };
    }

    /// Sends `command key argument` to replicas and the AOF.
    #[inline(always)]
    pub fn send(&self, command: &CStr, argument: &[u8]) {
        let (command, format) = (command.as_ptr(), c"sb".as_ptr());
        unsafe {
            api!(RedisModule_Replicate(self.raw, command, format, self.name.0, argument.as_ptr(), argument.len()))
        };
    }
}
