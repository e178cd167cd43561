//! Handing the server many values of a reply in one piece.
//!
//! The server spends far longer on each value that a module sends than a board takes to find it, and
//! the API has no call that takes ready protocol. But `ReplyWithCallReply` copies out the protocol
//! of an earlier call. So the module keeps replies to `ECHO` in a range of lengths, the *carriers*,
//! and writes its own protocol over theirs.
//!
//! The API lends those bytes for reading only. They are a heap block that lives until we free the
//! reply, which we never do, and that the server never parses again. To rely on no more than that, a
//! carrier is used only once a trial reply has come out exactly as it does value by value, and unless
//! the operator insists, only on a server that the tests run on.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use redis_module::raw::{RedisModuleCallReply, RedisModuleCtx};

use super::config::Setting;
use super::ffi::{api, warn};
use super::info::Release;
use super::keyspace::OwnedName;
use super::protocol::MAX_BYTES;
use super::setup::Setup;
use super::timer::Timer;

/// Those of an empty bulk string. Only an array's header or an integer, alone, has fewer.
const MIN_BYTES: usize = 6;
/// There is a carrier for each multiple of this, and for each length in the step above `MIN_BYTES`.
const STEP: usize = 128;

#[derive(Clone, Copy)]
struct Carrier {
    reply: *mut RedisModuleCallReply,
    bytes: *mut u8,
}

struct Carriers {
    /// By length less `MIN_BYTES`. No bulk string has 16 or 107 bytes of protocol, so those are missing.
    short: [Option<Carrier>; STEP],
    /// By length in steps, less one.
    long: [Carrier; MAX_BYTES / STEP - 1],
}

// SAFETY: they are used only in commands, which the server runs one at a time.
unsafe impl Send for Carriers {}
unsafe impl Sync for Carriers {}

static CARRIERS: OnceLock<Carriers> = OnceLock::new();
/// The releases that the tests run on, with and without I/O threads.
const TESTED: [Release; 3] = [Release::Redis(7, 0), Release::Redis(8, 8), Release::Valkey(9, 1)];
const AUTO: i64 = 0;
const YES: i64 = 1;

static SETTING: Setting = Setting::new(c"fast-replies", AUTO);
/// A bit for each value of the setting: whether it has been looked into, and whether it then means yes.
static SETTLED: AtomicU8 = AtomicU8::new(0);
static ENABLED: AtomicU8 = AtomicU8::new(0);

impl Setup {
    pub fn raw_replies(&self) {
        self.choice(&SETTING, [c"auto", c"yes", c"no"]);
    }
}

#[inline(always)]
pub fn raw_replies_in_use() -> bool {
    ENABLED.load(Relaxed) >> (SETTING.get() & 7) & 1 == 1
}

/// Adds up to `MAX_BYTES` of protocol to a reply that began while raw replies were in use. False, with
/// nothing sent, if it is too short.
#[inline(always)]
pub(super) fn send(ctx: *mut RedisModuleCtx, protocol: &[u8]) -> bool {
    let Some(carriers) = CARRIERS.get().filter(|_| protocol.len() >= MIN_BYTES) else { return false };
    let steps = (protocol.len() - MIN_BYTES) / STEP;
    let (long, mut short) = protocol.split_at(steps * STEP);
    // SAFETY: each carrier is picked by the length of what it gets.
    unsafe {
        if steps > 0 {
            carriers.long[steps - 1].send(ctx, long);
        }
        let of_length = |length: usize| carriers.short[length - MIN_BYTES];
        if of_length(short.len()).is_none() {
            let first = short.split_off(..MIN_BYTES).expect("a length that has no carrier");
            of_length(MIN_BYTES).expect("the shortest carrier").send(ctx, first);
        }
        of_length(short.len()).expect("a carrier").send(ctx, short);
    }
    true
}

impl Carrier {
    /// # Safety
    /// `protocol` must be as long as the carrier.
    #[inline(always)]
    unsafe fn send(self, ctx: *mut RedisModuleCtx, protocol: &[u8]) {
        unsafe {
            self.bytes.copy_from_nonoverlapping(protocol.as_ptr(), protocol.len());
            api!(RedisModule_ReplyWithCallReply(ctx, self.reply));
        }
    }

    /// `None` unless the server answers `ECHO` with the expected protocol.
    unsafe fn new(ctx: *mut RedisModuleCtx, expected: &[u8], text: &[u8]) -> Option<Self> {
        let reply = unsafe { call(ctx, c"ECHO", &[text])? };
        let (bytes, len) = unsafe { protocol_of(reply) };
        (unsafe { std::slice::from_raw_parts(bytes, len) } == expected).then_some(Self { reply, bytes })
    }
}

/// The text whose bulk string is `length` bytes of protocol, and that protocol.
fn filler(length: usize) -> Option<(Vec<u8>, Vec<u8>)> {
    let mut texts = (length.saturating_sub(9)..length).map(|len| "-".repeat(len));
    texts.find_map(|text| {
        let protocol = format!("${}\r\n{text}\r\n", text.len());
        (protocol.len() == length).then(|| (text.into_bytes(), protocol.into_bytes()))
    })
}

unsafe fn call(ctx: *mut RedisModuleCtx, command: &CStr, arguments: &[&[u8]]) -> Option<*mut RedisModuleCallReply> {
    let owned: Vec<_> = arguments.iter().map(|argument| OwnedName::new(argument)).collect();
    let strings: Vec<_> = owned.iter().map(|string| string.get().0).collect();
    let reply =
        unsafe { api!(RedisModule_Call(ctx, command.as_ptr(), c"v".as_ptr(), strings.as_ptr(), strings.len())) };
    (!reply.is_null()).then_some(reply)
}

unsafe fn protocol_of(reply: *mut RedisModuleCallReply) -> (*mut u8, usize) {
    let mut len = 0;
    (unsafe { api!(RedisModule_CallReplyProto(reply, &mut len)) }.cast_mut().cast(), len)
}

unsafe fn make(ctx: *mut RedisModuleCtx) -> Option<Carriers> {
    let of = |(text, protocol): (Vec<u8>, Vec<u8>)| unsafe { Carrier::new(ctx, &protocol, &text) };
    let mut short = [None; STEP];
    for (carrier, length) in short.iter_mut().zip(MIN_BYTES..) {
        if let Some(filler) = filler(length) {
            *carrier = Some(of(filler)?);
        }
    }
    let long = (1..MAX_BYTES / STEP).map(|steps| of(filler(steps * STEP)?)).collect::<Option<Vec<_>>>()?;
    Some(Carriers { short, long: long.try_into().ok()? })
}

/// The protocol of a reply that is long enough to pass through the same carriers several times.
unsafe fn trial(ctx: *mut RedisModuleCtx) -> Option<Vec<u8>> {
    let words: Vec<_> = (0..500).map(|number| format!("{number:08}\r\n")).collect();
    let arguments: Vec<_> = ["ECHO"].into_iter().chain(words.iter().map(String::as_str)).map(str::as_bytes).collect();
    unsafe {
        let reply = call(ctx, c"RANK.DEBUG", &arguments)?;
        let (bytes, len) = protocol_of(reply);
        let protocol = std::slice::from_raw_parts(bytes, len).to_vec();
        api!(RedisModule_FreeCallReply(reply));
        (len > 3 * MAX_BYTES).then_some(protocol)
    }
}

/// Makes the carriers and tries them, the first time that the setting wants them. That happens in the
/// timer's context, which outlives them. The server must be able to run commands.
pub fn prepare_raw_replies(timer: Timer) {
    static PASSED: OnceLock<bool> = OnceLock::new();
    let (choice, bit) = (SETTING.get(), 1 << SETTING.get());
    let is_tested = || timer.release().is_some_and(|release| TESTED.contains(&release));
    if SETTLED.fetch_or(bit, Relaxed) & bit != 0 || !(choice == YES || (choice == AUTO && is_tested())) {
        return;
    }
    let passes = || unsafe {
        let expected = trial(timer.raw)?;
        CARRIERS.set(make(timer.raw)?).ok()?;
        ENABLED.store(bit, Relaxed);
        let is_same = trial(timer.raw).is_some_and(|protocol| protocol == expected);
        ENABLED.store(0, Relaxed);
        is_same.then_some(())
    };
    if *PASSED.get_or_init(|| passes().is_some()) {
        ENABLED.fetch_or(bit, Relaxed);
    } else {
        warn("rank.fast-replies does not work on this server, so replies go value by value, which is slower");
    }
}
