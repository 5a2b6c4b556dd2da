//! Giving freed memory back to the system. It stands in this crate because it needs `unsafe`.

/// Has the C library's allocator return the memory that this process has freed.
///
/// glibc keeps what lies between live blocks, so a server would stay near its peak size after a
/// burst of episodes. From the first call on, the allocator also stops raising its own thresholds
/// for returning memory. With other C libraries this does nothing. It may block for some
/// milliseconds.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: these take no pointers, and lock the allocator's own state.
    unsafe {
        // `malloc_trim` leaves the free end of each thread's heap alone. These settings, which are
        // glibc's starting values, keep that small.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 10);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
        libc::malloc_trim(0);
    }
}
