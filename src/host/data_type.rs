//! The callbacks through which the server saves, loads, copies, measures and frees a value.

use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{
    RedisModuleDefragCtx, RedisModuleDigest, RedisModuleIO, RedisModuleKeyOptCtx, RedisModuleString, RedisModuleType,
    RedisModuleTypeMethods,
};

use super::ffi::{OK, api, bytes_of, guarded};
use super::main_thread::MainThread;
use super::setup::{Outcome, Setup};

/// A key's database and name.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub db: c_int,
    pub key: &'a [u8],
}

/// A value that is stored as a series of strings. It is dropped on any thread.
pub trait DataType: Send + Sized + 'static {
    const NAME: &CStr;
    const VERSION: u8;
    /// A rewritten AOF has this command, with the key, for each string.
    const COMMAND: &CStr;

    fn registration() -> &'static Registration<Self>;

    /// No string may be empty.
    fn save(&self, write: &mut dyn FnMut(&[u8]));

    /// `strings` has an error, and then must not be read on, where the data is cut short.
    fn load(
        main: MainThread,
        version: c_int,
        strings: &mut dyn Iterator<Item = Result<Loaded, &'static str>>,
        place: Option<Place>,
    ) -> Option<Box<Self>>;

    fn copy(&self, main: MainThread, place: Option<Place>) -> Option<Box<Self>>;

    fn digest(&self) -> [u8; 16];

    fn memory(&self, exact: bool) -> usize;

    /// About how many allocations freeing it takes.
    fn free_effort(&self) -> usize;

    /// Its key no longer holds it: it is about to be freed, or was renamed or moved.
    fn unlink(&self);

    /// Returns where to resume, if it stopped early. The value itself stays where it is.
    fn defrag(&mut self, defrag: &Defrag) -> Option<u64>;
}

/// What the server calls the type `T`.
pub struct Registration<T>(AtomicPtr<RedisModuleType>, PhantomData<fn(T) -> T>);

impl<T> Registration<T> {
    pub const fn new() -> Self {
        // Not null, which is the type of every other key.
        Self(AtomicPtr::new(std::ptr::dangling_mut()), PhantomData)
    }

    #[inline(always)]
    pub(super) fn get(&self) -> *mut RedisModuleType {
        self.0.load(Relaxed)
    }
}

/// A string that the server allocated for us.
pub struct Loaded(*mut u8, usize);

impl Loaded {
    pub fn bytes(&self) -> &[u8] {
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        unsafe { api!(RedisModule_Free(self.0.cast())) }
    }
}

/// One turn of the server's defragmenter.
pub struct Defrag {
    raw: *mut RedisModuleDefragCtx,
    /// What the last turn returned, or 0. A small value gets none, and must be finished in one turn.
    pub cursor: Option<u64>,
}

impl Defrag {
    /// Null, or the block's new address.
    ///
    /// # Safety
    /// `block` must come from the global allocator with at most a word's alignment, and have no other pointer.
    pub unsafe fn relocate(&self, block: *mut u8) -> *mut u8 {
        unsafe { api!(RedisModule_DefragAlloc(self.raw, block.cast())).cast() }
    }

    pub fn should_stop(&self) -> bool {
        self.cursor.is_some() && unsafe { api!(RedisModule_DefragShouldStop(self.raw)) } != 0
    }
}

impl Setup {
    pub fn data_type<T: DataType>(&self) -> Outcome {
        let mut methods = RedisModuleTypeMethods {
            version: 4,
            rdb_load: Some(rdb_load::<T>),
            rdb_save: Some(rdb_save::<T>),
            aof_rewrite: Some(aof_rewrite::<T>),
            digest: Some(digest::<T>),
            free: Some(free::<T>),
            defrag: Some(defrag::<T>),
            mem_usage2: Some(mem_usage::<T>),
            free_effort2: Some(free_effort::<T>),
            unlink2: Some(unlink::<T>),
            copy2: Some(copy::<T>),
            // SAFETY: the rest are numbers and optional functions.
            ..unsafe { std::mem::zeroed() }
        };
        let created =
            unsafe { api!(RedisModule_CreateDataType(self.raw, T::NAME.as_ptr(), T::VERSION.into(), &mut methods)) };
        if created.is_null() {
            return Err("the name of its data type is taken");
        }
        T::registration().0.store(created, Relaxed);
        Ok(())
    }
}

/// Runs `work` on a value that the server passed, with any panic contained.
unsafe fn with<T, U>(value: *const c_void, work: impl FnOnce(&T) -> U) -> Option<U> {
    guarded(|| work(unsafe { &*value.cast() }))
}

unsafe fn place<'a>(db: c_int, name: *const RedisModuleString) -> Option<Place<'a>> {
    (!name.is_null()).then(|| Place { db, key: unsafe { bytes_of(name) } })
}

fn hand_over<T>(value: Option<Option<Box<T>>>) -> *mut c_void {
    value.flatten().map_or(null_mut(), |value| Box::into_raw(value).cast())
}

unsafe extern "C" fn rdb_save<T: DataType>(io: *mut RedisModuleIO, value: *mut c_void) {
    let mut write =
        |bytes: &[u8]| unsafe { api!(RedisModule_SaveStringBuffer(io, bytes.as_ptr().cast(), bytes.len())) };
    unsafe { with(value, |value: &T| value.save(&mut write)) };
    write(b"");
}

unsafe extern "C" fn rdb_load<T: DataType>(io: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    let mut strings = std::iter::from_fn(|| unsafe {
        let mut len = 0;
        let string = Loaded(api!(RedisModule_LoadStringBuffer(io, &mut len)).cast(), len);
        let is_cut = string.0.is_null() || api!(RedisModule_IsIOError(io)) != 0;
        if is_cut { Some(Err("its data is cut short")) } else { (len > 0).then_some(Ok(string)) }
    });
    let place = unsafe { place(api!(RedisModule_GetDbIdFromIO(io)), api!(RedisModule_GetKeyNameFromIO(io))) };
    hand_over(guarded(|| T::load(unsafe { MainThread::new() }, version, &mut strings, place)))
}

unsafe extern "C" fn aof_rewrite<T: DataType>(io: *mut RedisModuleIO, key: *mut RedisModuleString, value: *mut c_void) {
    let mut write = |bytes: &[u8]| unsafe {
        api!(RedisModule_EmitAOF(io, T::COMMAND.as_ptr(), c"sb".as_ptr(), key, bytes.as_ptr(), bytes.len()))
    };
    unsafe { with(value, |value: &T| value.save(&mut write)) };
}

unsafe extern "C" fn digest<T: DataType>(digest: *mut RedisModuleDigest, value: *mut c_void) {
    unsafe {
        let sum = with(value, T::digest).unwrap_or_default();
        api!(RedisModule_DigestAddStringBuffer(digest, sum.as_ptr().cast(), sum.len()));
        api!(RedisModule_DigestEndSequence(digest));
    }
}

unsafe extern "C" fn copy<T: DataType>(ctx: *mut RedisModuleKeyOptCtx, value: *const c_void) -> *mut c_void {
    unsafe {
        let place = place(api!(RedisModule_GetToDbIdFromOptCtx(ctx)), api!(RedisModule_GetToKeyNameFromOptCtx(ctx)));
        hand_over(with(value, |value: &T| value.copy(MainThread::new(), place)))
    }
}

unsafe extern "C" fn mem_usage<T: DataType>(
    _: *mut RedisModuleKeyOptCtx,
    value: *const c_void,
    samples: usize,
) -> usize {
    // `SAMPLES 0` arrives as the largest number.
    unsafe { with(value, |value: &T| value.memory(samples >= isize::MAX as usize)) }.unwrap_or(0)
}

unsafe extern "C" fn free_effort<T: DataType>(_ctx: *mut RedisModuleKeyOptCtx, value: *const c_void) -> usize {
    unsafe { with(value, T::free_effort) }.unwrap_or(1)
}

unsafe extern "C" fn unlink<T: DataType>(_ctx: *mut RedisModuleKeyOptCtx, value: *const c_void) {
    unsafe { with(value, T::unlink) };
}

unsafe extern "C" fn free<T: DataType>(value: *mut c_void) {
    guarded(|| drop(unsafe { Box::from_raw(value.cast::<T>()) }));
}

unsafe extern "C" fn defrag<T: DataType>(
    raw: *mut RedisModuleDefragCtx,
    _key: *mut RedisModuleString,
    value: *mut *mut c_void,
) -> c_int {
    let mut cursor: c_ulong = 0;
    unsafe {
        let defrag =
            Defrag { raw, cursor: (api!(RedisModule_DefragCursorGet(raw, &mut cursor)) == OK).then_some(cursor as _) };
        let unfinished = guarded(|| (*(*value).cast::<T>()).defrag(&defrag)).flatten();
        if defrag.cursor.is_some() {
            api!(RedisModule_DefragCursorSet(raw, unfinished.unwrap_or(0) as c_ulong));
        }
        unfinished.is_some().into()
    }
}
