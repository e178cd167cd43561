//! The callbacks through which the server saves, loads, copies, measures and frees a board.

use std::ffi::{c_int, c_ulong, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{
    RedisModuleDefragCtx, RedisModuleDigest, RedisModuleIO, RedisModuleKey, RedisModuleKeyOptCtx, RedisModuleType,
    RedisModuleTypeMethods,
};

use super::edit::APPLY;
use super::{RedisModuleCtx, RedisModuleString, Stored, api, bytes_of, clock, guarded, schedule, warn};
use crate::board::{Board, Result, fail};
use crate::codec::{self, Restorer, VERSION};
use crate::index::{Heap, Mover};

static TYPE: AtomicPtr<RedisModuleType> = AtomicPtr::new(null_mut());

pub(super) unsafe fn register(ctx: *mut RedisModuleCtx) -> std::result::Result<(), &'static str> {
    let mut methods = RedisModuleTypeMethods {
        version: 4,
        rdb_load: Some(rdb_load),
        rdb_save: Some(rdb_save),
        aof_rewrite: Some(aof_rewrite),
        digest: Some(digest),
        free: Some(free),
        defrag: Some(defrag),
        mem_usage2: Some(mem_usage),
        free_effort2: Some(free_effort),
        unlink2: Some(unlink),
        copy2: Some(copy),
        // SAFETY: the rest are numbers and optional functions.
        ..unsafe { std::mem::zeroed() }
    };
    let created = unsafe { api!(RedisModule_CreateDataType(ctx, c"rankboard".as_ptr(), VERSION.into(), &mut methods)) };
    TYPE.store(created, Relaxed);
    (!created.is_null()).then_some(()).ok_or("the data type 'rankboard' is taken")
}

/// The key's value, if it is a board. The key may be null.
#[inline(always)]
pub(super) unsafe fn value_of(key: *mut RedisModuleKey) -> Option<*mut Stored> {
    unsafe {
        (api!(RedisModule_ModuleTypeGetType(key)) == TYPE.load(Relaxed))
            .then(|| api!(RedisModule_ModuleTypeGetValue(key)).cast())
    }
}

/// The key must be open for writing.
pub(super) unsafe fn set_value(key: *mut RedisModuleKey, stored: Box<Stored>) -> NonNull<Stored> {
    let value = NonNull::from(Box::leak(stored));
    unsafe { api!(RedisModule_ModuleTypeSetValue(key, TYPE.load(Relaxed), value.as_ptr().cast())) };
    value
}

unsafe fn stored<'a>(value: *const c_void) -> &'a Stored {
    unsafe { &*value.cast() }
}

/// Runs `work` on the board, or on what can be salvaged from a broken one.
fn with_sound_board<T>(stored: &Stored, work: impl FnOnce(&Board) -> T) -> Option<T> {
    guarded(|| if stored.broken { work(&codec::salvage(&stored.board)) } else { work(&stored.board) })
}

/// Hands a new value to the server, which will put it under `name`.
unsafe fn adopt(board: Board, db: c_int, name: *const RedisModuleString) -> *mut c_void {
    let (stored, now) = (Stored::new(board), clock::now());
    clock::observe_stamp(stored.board.stamp(), now);
    if !name.is_null() {
        schedule::update(&stored, now, || (db, unsafe { bytes_of(name) }));
    }
    Box::into_raw(stored).cast()
}

unsafe extern "C" fn rdb_save(io: *mut RedisModuleIO, value: *mut c_void) {
    let write = |record: &[u8]| unsafe { api!(RedisModule_SaveStringBuffer(io, record.as_ptr().cast(), record.len())) };
    with_sound_board(unsafe { stored(value) }, |board| codec::save(board, write));
    write(b"");
}

unsafe extern "C" fn rdb_load(io: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    let load = || match unsafe { read_board(io, version) } {
        Ok(board) => unsafe {
            adopt(board, api!(RedisModule_GetDbIdFromIO(io)), api!(RedisModule_GetKeyNameFromIO(io)))
        },
        Err(error) => {
            warn(format_args!("cannot load a board: {}", error.0.trim_start_matches("ERR ")));
            null_mut()
        }
    };
    guarded(load).unwrap_or(null_mut())
}

/// A block that the server allocated for us.
struct Loaded(*mut c_void);

impl Drop for Loaded {
    fn drop(&mut self) {
        unsafe { api!(RedisModule_Free(self.0)) }
    }
}

unsafe fn read_board(io: *mut RedisModuleIO, version: c_int) -> Result<Board> {
    if version != c_int::from(VERSION) {
        fail!("it has format version {version}, from a newer release; this module reads up to {VERSION}: upgrade it");
    }
    let mut restorer = Restorer::default();
    loop {
        let mut len = 0;
        let record = Loaded(unsafe { api!(RedisModule_LoadStringBuffer(io, &mut len)) }.cast());
        if record.0.is_null() || unsafe { api!(RedisModule_IsIOError(io)) } != 0 {
            fail!("its data is cut short");
        }
        if len == 0 {
            return restorer.finish();
        }
        restorer.apply(unsafe { std::slice::from_raw_parts(record.0.cast(), len) })?;
    }
}

unsafe extern "C" fn aof_rewrite(io: *mut RedisModuleIO, key: *mut RedisModuleString, value: *mut c_void) {
    let write = |record: &[u8]| unsafe {
        api!(RedisModule_EmitAOF(io, APPLY.as_ptr(), c"sb".as_ptr(), key, record.as_ptr(), record.len()))
    };
    with_sound_board(unsafe { stored(value) }, |board| codec::save(board, write));
}

unsafe extern "C" fn digest(digest: *mut RedisModuleDigest, value: *mut c_void) {
    let sum = with_sound_board(unsafe { stored(value) }, codec::digest).unwrap_or_default();
    unsafe {
        api!(RedisModule_DigestAddStringBuffer(digest, sum.as_ptr().cast(), sum.len()));
        api!(RedisModule_DigestEndSequence(digest));
    }
}

unsafe extern "C" fn copy(ctx: *mut RedisModuleKeyOptCtx, value: *const c_void) -> *mut c_void {
    let source = unsafe { stored(value) };
    // A replica's copy of a broken board would be a different one.
    let copied = guarded(|| {
        let (db, name) =
            unsafe { (api!(RedisModule_GetToDbIdFromOptCtx(ctx)), api!(RedisModule_GetToKeyNameFromOptCtx(ctx))) };
        (!source.broken).then(|| unsafe { adopt(source.board.clone(), db, name) })
    });
    copied.flatten().unwrap_or(null_mut())
}

unsafe extern "C" fn mem_usage(_ctx: *mut RedisModuleKeyOptCtx, value: *const c_void, samples: usize) -> usize {
    // `SAMPLES 0` arrives as the largest number.
    guarded(|| unsafe { stored(value) }.memory(samples >= isize::MAX as usize)).unwrap_or(0)
}

unsafe extern "C" fn free_effort(_ctx: *mut RedisModuleKeyOptCtx, value: *const c_void) -> usize {
    guarded(|| unsafe { stored(value) }.board.free_effort()).unwrap_or(1)
}

/// The key no longer holds the value: it is about to be freed, or was renamed or moved.
unsafe extern "C" fn unlink(_ctx: *mut RedisModuleKeyOptCtx, value: *const c_void) {
    guarded(|| schedule::lose(unsafe { stored(value) }));
}

/// Runs on any thread.
unsafe extern "C" fn free(value: *mut c_void) {
    guarded(|| drop(unsafe { Box::from_raw(value.cast::<Stored>()) }));
}

/// Moves the board's blocks but not the value itself, whose address the schedule knows it by.
unsafe extern "C" fn defrag(
    ctx: *mut RedisModuleDefragCtx,
    _key: *mut RedisModuleString,
    value: *mut *mut c_void,
) -> c_int {
    let pass = || unsafe {
        let mut cursor: c_ulong = 0;
        // A small value gets no cursor, and must be finished in one call.
        let is_resumable = api!(RedisModule_DefragCursorGet(ctx, &mut cursor)) == super::OK;
        let mut relocate = |block: *mut u8| api!(RedisModule_DefragAlloc(ctx, block.cast())).cast();
        let mut should_stop = || is_resumable && api!(RedisModule_DefragShouldStop(ctx)) != 0;
        // SAFETY: every block comes from the server's allocator, which is what moves it.
        let mut mover = Mover::new(cursor as _, &mut relocate, &mut should_stop);
        (*(*value).cast::<Stored>()).board.relocate(&mut mover);
        if is_resumable {
            api!(RedisModule_DefragCursorSet(ctx, mover.unfinished().unwrap_or(0) as c_ulong));
        }
        mover.unfinished().is_some()
    };
    guarded(pass).unwrap_or(false).into()
}
