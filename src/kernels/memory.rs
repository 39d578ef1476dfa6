//! Buffers: aligned for SIMD, and on huge pages when they are large.

const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// Asks for huge pages, which spare a large array most of its page faults and TLB misses. It helps
/// only before the memory is first touched.
fn advise(values: &mut Vec<f64>) {
    let bytes = values.capacity() * size_of::<f64>();
    if bytes < HUGE_PAGE {
        return;
    }
    #[cfg(target_os = "linux")]
    {
        let start = values.as_mut_ptr().cast::<u8>();
        let skip = start.align_offset(HUGE_PAGE);
        let whole_pages = (bytes - skip) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies in the vector, and the advice leaves its contents alone. A refusal
        // only costs speed.
        unsafe { libc::madvise(start.add(skip).cast(), whole_pages, libc::MADV_HUGEPAGE) };
    }
}

/// An empty vector with room for `len` elements.
pub fn reserve(len: usize) -> Vec<f64> {
    let mut values = Vec::with_capacity(len);
    advise(&mut values);
    values
}

/// Zeros that start on a cache line and never move. They are reached only through `start`.
pub struct Buffer {
    _owner: Vec<f64>,
    start: *mut f64,
}

impl Buffer {
    pub fn new(len: usize) -> Buffer {
        let alignment = if len * size_of::<f64>() >= HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE };
        let mut owner = vec![0.0; if len == 0 { 0 } else { len + alignment / size_of::<f64>() }];
        advise(&mut owner);
        let start = owner.as_mut_ptr();
        Buffer { start: start.wrapping_add(start.align_offset(alignment)), _owner: owner }
    }

    #[inline(always)]
    pub fn start(&self) -> *mut f64 {
        self.start
    }
}
