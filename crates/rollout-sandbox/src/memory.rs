//! Giving freed memory back to the system. It stands in this crate because it needs `unsafe`.

/// Has the C library's allocator return the memory that this process has freed.
///
/// glibc keeps what lies between live blocks, so a server would stay near its peak size after a
/// burst of episodes. With other C libraries this does nothing. It may block for some milliseconds.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: takes no pointers, and locks the allocator's own state.
    unsafe {
        libc::malloc_trim(0);
    }
}
