//! Sending a reply.

use std::cell::Cell;
use std::ffi::c_long;

use redis_module::raw::RedisModuleCtx;

use super::ffi::{api, c_string};
use super::protocol::{Element, Protocol, Space};
use super::raw_reply;

pub struct Reply<'a> {
    ctx: *mut RedisModuleCtx,
    /// How many values the client still expects.
    owed: Cell<usize>,
    waiting: Protocol<'a>,
    /// The last array or integer. Alone, it can be too short to be sent as protocol.
    last: Cell<Element<'static>>,
}

impl<'a> Reply<'a> {
    #[inline(always)]
    pub(super) fn new(ctx: *mut RedisModuleCtx, space: &'a Space) -> Self {
        let waiting = Protocol::new(space, raw_reply::raw_replies_in_use());
        Self { ctx, owed: Cell::new(1), waiting, last: Cell::new(Element::Array(0)) }
    }

    /// Notes one value, which has `children` still to come.
    #[inline(always)]
    fn count(&self, children: usize) {
        self.owed.set((self.owed.get() + children).wrapping_sub(1));
    }

    #[inline(always)]
    fn push(&self, element: Element) {
        // SAFETY: it adds that one element.
        if !unsafe {
            self.waiting.push(
                1,
                element.text_bytes(),
                #[inline(always)]
                |cursor| cursor.add(element),
            )
        } {
            std::hint::cold_path();
            return self.overflow(element);
        }
        match element {
            Element::Array(len) => self.last.set(Element::Array(len)),
            Element::Integer(value) => self.last.set(Element::Integer(value)),
            Element::Bulk(_) | Element::Digits(_) => {}
        }
    }

    #[inline(never)]
    fn overflow(&self, element: Element) {
        self.flush();
        self.send(element);
    }

    /// Passes on the values that wait.
    #[inline(always)]
    pub fn flush(&self) {
        if !self.waiting.is_empty() {
            self.send_waiting();
        }
    }

    #[inline(never)]
    fn send_waiting(&self) {
        let send = |protocol: &[u8]| {
            if !raw_reply::send(self.ctx, protocol) {
                self.send(self.last.get());
            }
        };
        // SAFETY: both ways go straight to the server.
        unsafe { self.waiting.drain(send) };
    }

    #[inline(always)]
    fn send(&self, element: Element) {
        let bulk = |text: &[u8]| unsafe {
            api!(RedisModule_ReplyWithStringBuffer(self.ctx, text.as_ptr().cast(), text.len()))
        };
        match element {
            Element::Array(len) => unsafe { api!(RedisModule_ReplyWithArray(self.ctx, len as c_long)) },
            Element::Integer(value) => unsafe { api!(RedisModule_ReplyWithLongLong(self.ctx, value)) },
            Element::Bulk(text) => bulk(text),
            Element::Digits(value) => bulk(itoa::Buffer::new().format(value).as_bytes()),
        };
    }

    #[inline(always)]
    pub fn array(&self, len: usize) {
        self.push(Element::Array(len as i64));
        self.count(len);
    }

    /// In RESP2, a flat array of names and values.
    #[inline(always)]
    pub fn map(&self, pairs: usize) {
        self.flush();
        self.count(2 * pairs);
        unsafe { api!(RedisModule_ReplyWithMap(self.ctx, pairs as c_long)) };
    }

    #[inline(always)]
    pub fn bulk(&self, bytes: impl AsRef<[u8]>) {
        self.push(Element::Bulk(bytes.as_ref()));
        self.count(0);
    }

    #[inline(always)]
    pub fn integer(&self, value: impl TryInto<i64>) {
        self.push(Element::Integer(value.try_into().unwrap_or(i64::MAX)));
        self.count(0);
    }

    /// An integer as a bulk string.
    #[inline(always)]
    pub fn digits(&self, value: i64) {
        self.push(Element::Digits(value));
        self.count(0);
    }

    /// Several elements, more quickly than one by one.
    #[inline(always)]
    pub fn all<const N: usize>(&self, elements: [Element; N]) {
        const { assert!(N > 1) };
        let text_bytes = elements.iter().map(|element| element.text_bytes()).sum();
        // SAFETY: it adds those elements.
        let fits = unsafe {
            self.waiting.push(
                N,
                text_bytes,
                #[inline(always)]
                |cursor| cursor.add_all(elements),
            )
        };
        if !fits {
            std::hint::cold_path();
            self.overflow_all(&{ elements });
        }
        elements.iter().for_each(|element| self.count(element.children()));
    }

    #[inline(never)]
    fn overflow_all(&self, elements: &[Element]) {
        self.flush();
        elements.iter().for_each(|&element| self.push(element));
    }

    #[inline(never)]
    pub fn nil(&self) {
        self.flush();
        self.count(0);
        unsafe { api!(RedisModule_ReplyWithNull(self.ctx)) };
    }

    pub fn ok(&self) {
        self.flush();
        self.count(0);
        unsafe { api!(RedisModule_ReplyWithSimpleString(self.ctx, c"OK".as_ptr())) };
    }

    pub fn bulks(&self, items: &[impl AsRef<[u8]>]) {
        self.array(items.len());
        items.iter().for_each(|item| self.bulk(item));
    }

    pub fn bulk_or_nil(&self, bytes: Option<impl AsRef<[u8]>>) {
        bytes.map_or_else(|| self.nil(), |bytes| self.bulk(bytes));
    }

    #[inline(always)]
    pub fn integer_or_nil(&self, value: Option<usize>) {
        match value {
            Some(value) => self.integer(value),
            None => self.nil(),
        }
    }

    /// Sends a name of a map, and is then ready for its value.
    #[inline(always)]
    pub fn name(&self, name: &str) -> &Self {
        self.bulk(name);
        self
    }

    /// Sends the error in place of every value still owed. A reply that had begun must be made
    /// whole, or the client would take later replies for its rest.
    #[cold]
    pub(super) fn fail(&self, error: &str) {
        self.flush();
        let text = c_string(error);
        for _ in 0..self.owed.replace(0) {
            unsafe { api!(RedisModule_ReplyWithError(self.ctx, text.as_ptr())) };
        }
    }
}
