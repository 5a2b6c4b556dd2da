use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;

use rollout_sandbox::{Command, Error};
use rollout_testkit::hosts;

use crate::support::{Bench, PYTHON, succeeded};

#[tokio::test]
async fn gold_the_run_folder_and_other_episodes_cannot_be_read() {
    for bench in Bench::confined().await {
        let outside = tempfile::tempdir().unwrap();
        let episode = bench.runner.sandbox().scratch().await.unwrap();
        for folder in [outside.path(), episode.path()] {
            fs::write(folder.join("secret"), "gold").unwrap();
        }
        let prelude = bench.prelude();
        let source = format!(
            "{prelude}
import subprocess
for folder in [{:?}, {:?}]:
    denied(os.listdir, folder)
    denied(open, folder + '/secret')
    os.symlink(folder + '/secret', 'link')
    denied(open, 'link')
    os.remove('link')
    assert subprocess.run(['cat', folder + '/secret']).returncode == 1
denied(os.listdir, '..')",
            outside.path(),
            episode.path(),
        );
        bench.passes_both_ways(&source).await;
    }
}

#[tokio::test]
async fn the_dataset_cannot_be_changed_even_where_it_is_readable() {
    for bench in Bench::confined().await {
        let dataset = tempfile::tempdir().unwrap();
        let file = dataset.path().join("input.xlsx");
        fs::write(&file, "cells").unwrap();
        let changed =
            |path: &Path| fs::metadata(path).map(|m| (m.ctime(), m.ctime_nsec())).unwrap();
        let before = (changed(&file), changed(dataset.path()));
        let prelude = bench.prelude();
        let source = format!(
            "{prelude}
file = {file:?}
def fails(action, *args):
    try:
        action(*args)
    except OSError:
        return
    sys.exit(f'allowed: {{action}}')
for mode in ('w', 'a', 'r+'):
    denied(open, file, mode)
denied(os.open, file, os.O_RDONLY | os.O_TRUNC)
denied(os.open, file, 3)
denied(open, file + '.new', 'w')
denied(os.remove, file)
fails(os.rename, file, 'mine')
fails(os.link, file, 'mine')
fails(os.setxattr, file, 'user.note', b'x')
os.symlink(file, 'link')
targets = [file, 'link', os.path.relpath(file), os.path.dirname(file)]
if sys.argv[1:]:
    fd = os.open(file, os.O_RDONLY)
    targets += [fd, f'/proc/self/fd/{{fd}}']
def does_nothing(action, *args):
    action(*args)
for target in targets:
    (denied if LISTENER or NAMESPACES else does_nothing)(os.chmod, target, 0o777)
    (denied if LISTENER or NAMESPACES else does_nothing)(os.utime, target, (1, 1))
    (denied if LISTENER else does_nothing)(os.chown, target, os.getuid(), os.getgid())
    fails(os.truncate, target, 0)
os.remove('link')"
        );
        bench.passes_both_ways(&source).await;
        let readable = Command::bash("python solution.py readable", bench.path()).readable(&file);
        succeeded(&bench.runner.slot().await.run_command(readable).await.unwrap(), &source);
        assert_eq!(fs::read(&file).unwrap(), b"cells");
        assert_eq!((changed(&file), changed(dataset.path())), before);
    }
}

#[tokio::test]
async fn files_in_its_own_folder_behave_as_usual() {
    let source = "
import os, shutil, subprocess, tempfile
with tempfile.TemporaryDirectory() as folder:
    a, b = folder + '/a', folder + '/b'
    with open(a, 'w') as file:
        file.write('#!/bin/sh\\necho ran\\n')
    os.chmod(a, 0o750)
    os.utime(a, ns=(5, 1_000_000_007))
    shutil.copy(a, b)
    shutil.copy2(a, b)
    assert (os.stat(b).st_mode & 0o777, os.stat(b).st_mtime_ns) == (0o750, 1_000_000_007)
    assert subprocess.check_output([b]) == b'ran\\n'
    os.truncate(b, 2)
    shutil.move(b, 'moved')
    assert open('moved').read() == '#!'
    subprocess.run('cp -p moved copy && touch copy && sed -i s/a/b/ copy', shell=True, check=True)";
    for bench in Bench::confined().await {
        // With Landlock alone, `chmod` and `utime` do nothing.
        if hosts::offers("listener") || bench.has_namespaces() {
            bench.passes_both_ways(source).await;
        }
    }
}

/// The interpreter and standard input were opened before the script was confined.
#[tokio::test]
async fn in_namespaces_all_that_a_script_can_name_outside_its_folder_is_read_only() {
    let source = "
import os, sys
for path in ('/', '/proc', '/proc/1', '/proc/self/exe', '/proc/self/fd/0', '/usr/bin', sys.path[1], os.__file__):
    assert os.statvfs(path).f_flag & os.ST_RDONLY, path";
    for bench in Bench::confined().await.iter().filter(|bench| bench.has_namespaces()) {
        bench.output(source).await;
    }
}

#[tokio::test]
async fn no_server_can_be_reached() {
    let folder = tempfile::tempdir().unwrap();
    let (stream_path, datagram_path) = (folder.path().join("s"), folder.path().join("d"));
    let name = folder.path().to_str().unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _stream = UnixListener::bind(&stream_path).unwrap();
    let _datagram = UnixDatagram::bind(&datagram_path).unwrap();
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let prelude = Bench::new().await.prelude();
    let source = format!(
        "{prelude}
from socket import *
check = (lambda action: action()) if 'open' in sys.argv else denied
check_ip = (lambda action: action()) if sys.argv[1:] else denied
check_ip(lambda: socket().connect(('127.0.0.1', {})))
check_ip(lambda: socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {})))
check(lambda: socket(AF_UNIX).connect({stream_path:?}))
check(lambda: socket(AF_UNIX).connect('\\0' + {name:?}))
check(lambda: socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', {datagram_path:?}))
check(lambda: socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', {datagram_path:?}))",
        tcp.local_addr().unwrap().port(),
        udp.local_addr().unwrap().port(),
    );
    for bench in Bench::confined().await {
        bench.passes_both_ways(&source).await;
        let online = Command::bash("python solution.py ip", bench.path()).allow_network();
        succeeded(&bench.runner.slot().await.run_command(online).await.unwrap(), &source);
    }
    // The servers are real: an unconfined child reaches each.
    let bench = Bench::unconfined().await;
    bench.folder.write("solution.py", source.as_str()).await.unwrap();
    succeeded(&bench.bash("python solution.py open").await, &source);
}

#[tokio::test]
async fn other_processes_cannot_be_signalled_traced_or_inspected() {
    for (age, bench) in Bench::confined().await.iter().enumerate() {
        // Landlock alone, without its scope for signals, spares only the harness and the parent.
        let has_scope = age == 0 && hosts::offers("signal-scope");
        let guards_all = u8::from(has_scope || bench.has_namespaces() || hosts::offers("listener"));
        let sandbox = bench.runner.sandbox();
        let folder = sandbox.scratch().await.unwrap();
        let sibling = sandbox.spawn(Command::new("cat", folder.path())).await.unwrap();
        let prelude = bench.prelude();
        let source = format!(
            "{prelude}
import contextlib, ctypes, fcntl, resource, signal, subprocess
libc = ctypes.CDLL(None, use_errno=True)
PTRACE_SEIZE = 0x4206
# With no listener, a warm shell's server is one of the command's own processes.
parent = [os.getppid()] if LISTENER or os.getppid() != os.getsid(0) else []
for pid in ({}, {sibling}, *parent):
    if pid == 1 and not LISTENER:
        # The namespace's own first process, which ignores signals.
        with contextlib.suppress(PermissionError):
            os.kill(pid, signal.SIGKILL)
    else:
        if {guards_all} or pid != {sibling}:
            denied(os.kill, pid, signal.SIGCONT)
        denied(resource.prlimit, pid, resource.RLIMIT_CORE)
        denied(os.sched_setaffinity, pid, os.sched_getaffinity(0))
    denied(fcntl.fcntl, 1, fcntl.F_SETOWN, pid)
    # A warm shell's server has the script's own command line.
    is_server = NAMESPACES and pid == os.getsid(0)
    for entry in ('environ', 'mem') if is_server else ('environ', 'cmdline', 'mem'):
        denied(open, f'/proc/{{pid}}/{{entry}}')
    assert libc.ptrace(PTRACE_SEIZE, pid, 0, 0) == -1
if {guards_all}:
    denied(os.killpg, {sibling}, signal.SIGCONT)
for new_session in (False, LISTENER):
    own = subprocess.Popen(['sleep', '100'], start_new_session=new_session)
    (os.killpg if new_session else os.kill)(own.pid, signal.SIGTERM)
    assert own.wait() == -signal.SIGTERM",
            std::process::id(),
            sibling = sibling.id(),
        );
        bench.passes_both_ways(&source).await;
        assert!(sibling.wait().await.unwrap().exit.success());
    }
}

#[tokio::test]
async fn a_child_has_no_capabilities() {
    let source = "
import ctypes, struct
sets = ctypes.create_string_buffer(b'x' * 24, 24)
assert ctypes.CDLL(None).capget(struct.pack('Ii', 0x20080522, 0), sets) == 0
assert sets.raw == bytes(24), sets.raw";
    for bench in Bench::confined().await {
        bench.passes_both_ways(source).await;
    }
}

#[tokio::test]
async fn a_protected_path_beneath_a_readable_one_is_reported() {
    let Some(bench) = Bench::confined().await.into_iter().next() else { return };
    let packages = bench.output("import pandas; print(pandas.__path__[0], end='')").await;
    std::os::unix::fs::symlink("/usr/share", bench.path().join("link")).unwrap();
    for path in [Path::new(&packages).join("data"), bench.path().join("link/new/../run")] {
        let error = bench.runner.check_hidden(&path).unwrap_err();
        assert!(matches!(error, Error::Exposed { .. }));
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
    let beside_python = PYTHON.executable().parent().unwrap().join("../data");
    for path in [Path::new("."), Path::new("/usr/src/app"), &beside_python] {
        bench.runner.check_hidden(path).unwrap();
    }
}
