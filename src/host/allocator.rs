//! Allocating from the server, so that `used_memory` and `maxmemory` count boards.

use std::alloc::{GlobalAlloc, Layout, System};

use redis_module::raw;

/// All that every build of the server gives: some keep a word of their own in front of each block.
const ALIGNMENT: usize = align_of::<usize>();

/// Outside a server, as in unit tests, it is the system's allocator.
struct ServerAllocator;

#[global_allocator]
static ALLOCATOR: ServerAllocator = ServerAllocator;

// SAFETY: the server's functions are safe on any thread, and are set once, before the module's
// first allocation. A block with a stricter alignment keeps its true address in the word before it.
unsafe impl GlobalAlloc for ServerAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe {
            let Some(alloc) = raw::RedisModule_Alloc else { return System.alloc(layout) };
            if layout.align() <= ALIGNMENT {
                return alloc(layout.pad_to_align().size()).cast();
            }
            let start = alloc(layout.size() + layout.align()).cast::<u8>();
            let block = start.add(layout.align() - start.addr() % layout.align());
            block.cast::<*mut u8>().sub(1).write(start);
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            let Some(free) = raw::RedisModule_Free else { return System.dealloc(block, layout) };
            let start = if layout.align() <= ALIGNMENT { block } else { block.cast::<*mut u8>().sub(1).read() };
            free(start.cast());
        }
    }
}
