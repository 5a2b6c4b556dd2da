//! The seccomp filter. It is assembled here because it needs user notification and a different
//! answer for each call, which the filter libraries do not offer.

use libc::*;

use super::Method;

#[cfg(target_arch = "x86_64")]
mod arch {
    use libc::*;
    pub(super) const AUDIT: u32 = 0xc000_003e;
    pub(super) const FORK: &[c_long] = &[SYS_fork, SYS_vfork];
    pub(super) const METADATA: &[c_long] = &[SYS_chmod, SYS_utime, SYS_utimes, SYS_futimesat];
    pub(super) const OWNER: &[c_long] = &[SYS_chown, SYS_lchown];
    /// Each call that opens a file, with the position of its flags.
    pub(super) const OPEN: &[(c_long, u32)] = &[(SYS_open, 1), (SYS_openat, 2)];
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use libc::*;
    pub(super) const AUDIT: u32 = 0xc000_00b7;
    pub(super) const FORK: &[c_long] = &[];
    pub(super) const METADATA: &[c_long] = &[];
    pub(super) const OWNER: &[c_long] = &[];
    pub(super) const OPEN: &[(c_long, u32)] = &[(SYS_openat, 2)];
}

const ALLOW: u32 = SECCOMP_RET_ALLOW;
const ASK: u32 = SECCOMP_RET_USER_NOTIF;
/// Reports success and does nothing.
const PRETEND: u32 = SECCOMP_RET_ERRNO;

const fn fail(errno: c_int) -> u32 {
    SECCOMP_RET_ERRNO | errno as u32
}

/// From here on, numbers are the same on all architectures. These calls, and all future ones, are
/// hidden unless listed in `NEWER_ALLOWED`; C libraries then fall back on the older ones.
const FIRST_NEWER: u32 = 424;
const NEWER_ALLOWED: &[c_long] = &[
    SYS_pidfd_open,
    SYS_close_range,
    SYS_faccessat2,
    SYS_epoll_pwait2,
    SYS_landlock_create_ruleset,
    SYS_landlock_add_rule,
    SYS_landlock_restrict_self,
];

pub(super) const SIGNALS: &[c_long] =
    &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];

/// Calls that change the process named by their first argument, where 0 is the caller.
pub(super) const TUNING: &[c_long] = &[
    SYS_prlimit64,
    SYS_sched_setaffinity,
    SYS_sched_setscheduler,
    SYS_sched_setparam,
    SYS_sched_setattr,
];

#[rustfmt::skip]
const FORBIDDEN: &[c_long] = &[
    // Other processes.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_kcmp, SYS_migrate_pages,
    SYS_move_pages, SYS_ioprio_set, SYS_perf_event_open,
    // State that is shared by all of a user's processes, or outlives them.
    SYS_keyctl, SYS_add_key, SYS_request_key, SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget,
    SYS_semop, SYS_semtimedop, SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    SYS_mq_open, SYS_mq_unlink, SYS_syslog, SYS_fanotify_init,
    // Kernel features that no script needs.
    SYS_unshare, SYS_setns, SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_bpf,
    SYS_userfaultfd, SYS_open_by_handle_at,
];

#[rustfmt::skip]
const UNSUPPORTED: &[c_long] = &[
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr,
    SYS_fremovexattr,
    // It can reserve space beyond the file size limit.
    SYS_fallocate,
];

/// Calls that Landlock does not cover on any kernel.
const METADATA: &[c_long] = &[SYS_fchmod, SYS_fchmodat, SYS_utimensat];
const OWNER: &[c_long] = &[SYS_fchown, SYS_fchownat];

/// If the low half of argument `.0`, masked with `.1`, equals `.2`, the answer is `.3`.
struct Case(u32, u32, u32, u32);

fn equals(argument: u32, value: c_int, answer: u32) -> Case {
    Case(argument, !0, value as u32, answer)
}

/// Passes a call to the supervisor, or gives `otherwise` where there is no listener.
fn ask(method: Method, otherwise: u32) -> u32 {
    if method.listener { ASK } else { otherwise }
}

/// The answer to a call that changes a process which it names. A PID namespace hides all others.
fn ask_whose(method: Method) -> u32 {
    ask(method, if method.namespaces { ALLOW } else { fail(EPERM) })
}

/// The filter for a child of the process `parent`. An unconfined child gets only what counting and
/// ending its processes needs.
pub(super) fn build(method: Method, network: bool, parent: u32) -> Vec<sock_filter> {
    let mut program = Program(Vec::new());
    program.load(4);
    program.jump(BPF_JEQ, arch::AUDIT, 1, 0);
    program.answer(fail(ENOSYS));
    program.load(0);

    signals(&mut program, method, parent);
    supervise(&mut program, method);
    if method.is_confined() {
        confine(&mut program, method);
        sockets(&mut program, method, network);
        program.always(NEWER_ALLOWED, ALLOW);
        program.jump(BPF_JGE, FIRST_NEWER, 0, 1);
        program.answer(fail(ENOSYS));
    }
    program.answer(ALLOW);
    program.0
}

fn signals(program: &mut Program, method: Method, parent: u32) {
    let is_scoped = method.namespaces || method.landlock.is_none_or(|landlock| landlock.is_scoped);
    if method.listener || is_scoped {
        return program.always(SIGNALS, ask(method, ALLOW));
    }
    // Nothing here can tell whose a process is. So spare those that are known not to be the child's.
    let (harness, parent) = (std::process::id() as c_int, parent as c_int);
    let group = rustix::process::getpgrp().as_raw_pid();
    let spared = [-1, harness, -group, parent, -parent].map(|id| equals(0, id, fail(EPERM)));
    SIGNALS.iter().for_each(|&call| program.cases(call, &spared, ALLOW));
}

/// Keeps every process countable, in the session, and away from its supervisors.
fn supervise(program: &mut Program, method: Method) {
    let (note, whose) = (ask(method, ALLOW), ask_whose(method));
    program.always(&[SYS_setsid], PRETEND);
    program.always(&[SYS_clone3, SYS_pidfd_send_signal], fail(ENOSYS));
    program.always(arch::FORK, note);
    // These have the kernel send a signal later, which must not pass for one from outside.
    let processor_time = RLIMIT_CPU as c_int;
    program.always(&[SYS_timer_create], note);
    program.cases(SYS_prctl, &[equals(0, PR_SET_PDEATHSIG, note)], ALLOW);
    program.cases(SYS_setrlimit, &[equals(0, processor_time, note)], ALLOW);
    let confined = |answer| if method.is_confined() { answer } else { ALLOW };
    let cases = [equals(1, processor_time, ASK), equals(0, 0, ALLOW)];
    program.cases(SYS_prlimit64, &cases[usize::from(!method.listener)..], confined(whose));
    // Time spent waiting for a core is not charged, so a child that always yielded would never
    // reach its time limit.
    program.always(&[SYS_sched_yield], PRETEND);
    for call in [SYS_sched_setscheduler, SYS_sched_setattr] {
        program.cases(call, &[equals(0, 0, PRETEND)], confined(whose));
    }
    let refused = confined(fail(EPERM));
    let cases = [equals(0, 1, refused), equals(0, 2, refused), equals(1, 0, PRETEND)];
    program.cases(SYS_setpriority, &cases, refused);
    // Without a new user namespace, the other kinds need capabilities.
    let refused = [CLONE_NEWUSER, CLONE_PARENT].map(|flag| flag as u32);
    let refused = refused.map(|flag| Case(0, flag, flag, fail(EPERM)));
    program.cases(SYS_clone, if method.is_confined() { &refused } else { &[] }, note);
    program.cases(SYS_rt_sigaction, &[equals(0, SIGCHLD, note)], ALLOW);
    let listener = SECCOMP_FILTER_FLAG_NEW_LISTENER as u32;
    program.cases(SYS_seccomp, &[Case(1, listener, listener, fail(EPERM))], ALLOW);
}

fn confine(program: &mut Program, method: Method) {
    program.always(FORBIDDEN, fail(EPERM));
    program.always(UNSUPPORTED, fail(EOPNOTSUPP));
    // Such memory would belong to no process, and so escape the limit.
    program.always(&[SYS_memfd_create], fail(ENOSYS));
    // In a mount namespace, all but the child's own folder is read-only.
    let change = |unguarded| ask(method, if method.namespaces { ALLOW } else { unguarded });
    program.always(&[METADATA, arch::METADATA].concat(), change(PRETEND));
    program.always(&[OWNER, arch::OWNER].concat(), ask(method, PRETEND));
    // Landlock covers this only from version 3 on.
    program.always(&[SYS_truncate], change(fail(EPERM)));
    for call in [SYS_sched_setaffinity, SYS_sched_setparam] {
        program.cases(call, &[equals(0, 0, ALLOW)], ask_whose(method));
    }

    // Landlock does not check opening with access mode 3, nor, before version 3, truncating while
    // opening to read.
    for &(call, flags) in arch::OPEN {
        let truncate = O_TRUNC as u32;
        let denied = fail(EACCES);
        let cases = [Case(flags, 3, 3, denied), Case(flags, 3 | truncate, truncate, denied)];
        program.cases(call, &cases, ALLOW);
    }

    // The kernel sends signals to a descriptor's owner, so setting one could signal another
    // process.
    const F_SETOWN_EX: c_int = 15;
    let owners = [F_SETOWN, F_SETOWN_EX, F_SETLEASE].map(|name| equals(1, name, fail(EPERM)));
    program.cases(SYS_fcntl, &owners, ALLOW);

    // Only terminal and descriptor requests (type 'T'); others can change a file's attributes.
    let typing = equals(1, TIOCSTI as c_int, fail(EPERM));
    program.cases(SYS_ioctl, &[typing, Case(1, 0xff00, 0x5400, ALLOW)], fail(ENOTTY));
}

fn sockets(program: &mut Program, method: Method, network: bool) {
    let denied = fail(EACCES);
    // Datagram sockets can send to any address without connecting.
    let connected = [SOCK_STREAM, SOCK_SEQPACKET].map(|kind| Case(1, 0xf, kind as u32, ALLOW));
    program.cases(SYS_socketpair, &connected, denied);
    if network {
        program.cases(SYS_socket, &[equals(0, AF_INET, ALLOW), equals(0, AF_INET6, ALLOW)], denied);
        return;
    }
    // LibreOffice will not start unless it can listen on a Unix socket. So one can be made, but
    // it never gets an address, and `accept` waits as if no client came, or with no listener fails.
    let [datagram, raw] = [SOCK_DGRAM, SOCK_RAW].map(|kind| Case(1, 0xf, kind as u32, denied));
    program.cases(SYS_socket, &[datagram, raw, equals(0, AF_UNIX, ALLOW)], denied);
    program.always(&[SYS_connect], denied);
    program.always(&[SYS_bind, SYS_listen], PRETEND);
    program.always(&[SYS_accept, SYS_accept4, SYS_shutdown], ask(method, ALLOW));
}

/// Between rules, the accumulator holds the call's number.
struct Program(Vec<sock_filter>);

impl Program {
    fn push(&mut self, code: u32, k: u32, jt: u8, jf: u8) {
        self.0.push(sock_filter { code: code as u16, jt, jf, k });
    }

    fn load(&mut self, offset: u32) {
        self.push(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    }

    fn jump(&mut self, test: u32, value: u32, if_true: u8, if_false: u8) {
        self.push(BPF_JMP | test | BPF_K, value, if_true, if_false);
    }

    fn answer(&mut self, answer: u32) {
        self.push(BPF_RET | BPF_K, answer, 0, 0);
    }

    fn always(&mut self, calls: &[c_long], answer: u32) {
        for (index, &call) in calls.iter().enumerate() {
            let later = (calls.len() - index - 1) as u8;
            self.jump(BPF_JEQ, call as u32, later, u8::from(later == 0));
        }
        if !calls.is_empty() {
            self.answer(answer);
        }
    }

    fn cases(&mut self, call: c_long, cases: &[Case], otherwise: u32) {
        self.jump(BPF_JEQ, call as u32, 0, (cases.len() * 4 + 1) as u8);
        for &Case(argument, mask, value, answer) in cases {
            self.load(16 + 8 * argument);
            self.push(BPF_ALU | BPF_AND | BPF_K, mask, 0, 0);
            self.jump(BPF_JEQ, value, 0, 1);
            self.answer(answer);
        }
        self.answer(otherwise);
    }
}
