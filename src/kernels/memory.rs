//! Buffers that are aligned for SIMD, and for huge pages when they are large.

pub const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// Zeros that start on a cache line and never move. They are reached only through `start`.
pub struct Buffer {
    _owner: Vec<f64>,
    start: *mut f64,
}

impl Buffer {
    pub fn new(len: usize) -> Buffer {
        let alignment = if len * size_of::<f64>() >= HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE };
        let mut owner = vec![0.0; if len == 0 { 0 } else { len + alignment / size_of::<f64>() }];
        let start = owner.as_mut_ptr();
        Buffer { start: start.wrapping_add(start.align_offset(alignment)), _owner: owner }
    }

    #[inline(always)]
    pub fn start(&self) -> *mut f64 {
        self.start
    }
}
