//! Installs the seccomp filter, with or without a listener: the descriptor on which the supervisor
//! receives the calls that the filter passes on.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use libc::{SECCOMP_FILTER_FLAG_NEW_LISTENER, c_ulong, sock_filter};

/// The sets of flags to try in turn. The second flag, which keeps signals from interrupting a call
/// that is being answered, needs Linux 5.19.
pub(super) fn flags(listener: bool) -> &'static [c_ulong] {
    const LISTEN: c_ulong = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    if listener { &[LISTEN | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, LISTEN] } else { &[0] }
}

/// Filters the calling thread. It does not allocate.
pub(super) fn install(filter: &[sock_filter], listener: bool) -> io::Result<Option<OwnedFd>> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    for &flags in flags(listener) {
        // SAFETY: `program` points at `len` instructions, which the kernel only reads.
        let fd = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
        };
        if fd >= 0 {
            // SAFETY: the kernel has just opened this descriptor for us.
            return Ok(listener.then(|| unsafe { OwnedFd::from_raw_fd(fd as i32) }));
        }
    }
    Err(io::Error::last_os_error())
}

/// A process can have only one listener, and WSL 2 and some containers take it. gVisor has none, and
/// before Linux 5.5 a listener cannot let a call proceed. A thread that ends at once finds out.
pub(super) fn is_available() -> bool {
    let trial = || {
        let code = (libc::BPF_RET | libc::BPF_K) as u16;
        let allow = sock_filter { code, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW };
        rustix::thread::set_no_new_privs(true).ok()?;
        let listener = install(&[allow], true).ok()??;
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: 0, val: 0, error: 0, flags };
        // SAFETY: the request takes such a record.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
        // No call waits for this answer. A kernel that does not know the flag says EINVAL.
        io::Error::last_os_error().raw_os_error().filter(|&errno| errno == libc::ENOENT)
    };
    // With no thread to spare, the proof that follows fails too, and says why.
    let thread = std::thread::Builder::new().spawn(trial);
    thread.map_or(true, |thread| matches!(thread.join(), Ok(Some(_))))
}
