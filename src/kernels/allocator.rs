//! The system's allocator, with a say in what happens when memory runs out.

use std::alloc::{GlobalAlloc, Layout, System};

/// Calls its function when the system refuses memory, where Rust would abort. The function must not allocate.
pub struct Allocator(pub fn() -> !);

impl Allocator {
    #[inline]
    fn granted(&self, block: *mut u8) -> *mut u8 {
        if block.is_null() { (self.0)() } else { block }
    }
}

// SAFETY: every call goes to `System` unchanged, so its callers' promises are the ones that `System` needs.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.granted(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.granted(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.granted(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
