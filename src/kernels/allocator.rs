//! The system's allocator, with huge pages for large blocks and a say in what happens when memory runs out.

use std::alloc::{GlobalAlloc, Layout, System};

use super::memory::HUGE_PAGE;

/// Calls its function when the system refuses memory, where Rust would abort. The function must not allocate.
pub struct Allocator(pub fn() -> !);

impl Allocator {
    #[inline]
    fn granted(&self, block: *mut u8, bytes: usize) -> *mut u8 {
        if block.is_null() {
            (self.0)()
        }
        if bytes >= HUGE_PAGE {
            advise(block, bytes);
        }
        block
    }
}

/// Asks for huge pages, which spare a large array most of its page faults and TLB misses.
#[cold]
fn advise(_block: *mut u8, _bytes: usize) {
    // SAFETY: the pages are mapped, and the advice leaves their contents alone. A refusal only costs speed.
    #[cfg(target_os = "linux")]
    unsafe {
        let before = _block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(_block.wrapping_sub(before).cast(), before + _bytes, libc::MADV_HUGEPAGE);
    }
}

// SAFETY: every call goes to `System` unchanged, so its callers' promises are the ones that `System` needs.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.granted(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
