//! The steps that give a child its namespaces, and a root that holds only what it may read.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use libc::*;
use rustix::fs::StatVfsMountFlags;
use serde::Serialize;

use super::ruleset::DEVICES;
use super::steps::{Arg, Step};
use super::view::{View, mount_points};
use crate::error::IoContext;
use crate::{Error, readable};

/// Where the host's files are while the root is built.
const HOST: &str = "/.host";
/// A folder and a file that nobody may open, to be mounted over others.
const CLOSED_FOLDER: &str = "/dev/.closed-folder";
const CLOSED_FILE: &str = "/dev/.closed-file";
/// As under Landlock, a folder on the way to a readable one cannot be listed.
const PASSABLE: c_int = 0o111;
/// A path may vanish, or be open to root only on the host.
const OUT_OF_REACH: &[c_int] = &[ENOENT, EACCES];
const STREAMS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

#[derive(Debug, Serialize)]
pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    /// The steps from this one on are for a process in the new PID namespace.
    pub(super) inside: usize,
}

impl Plan {
    pub(super) fn for_child<'a>(
        folder: &'a Path,
        extra: impl Iterator<Item = &'a Path>,
        network: bool,
    ) -> Result<Self, Error> {
        let devices = DEVICES.into_iter().map(Path::new);
        let view = View::of(readable::system().chain(devices).chain(extra).chain([folder]));
        let mounted = mount_points().doing("read /proc/self/mountinfo")?;

        let mut steps = unshare(CLONE_NEWPID | if network { 0 } else { CLONE_NEWNET });
        let inside = steps.len();
        steps.extend(new_root(folder));
        steps.extend(skeleton(&view));
        // The covers that are mounted from it are then read-only too.
        steps.push(remount_read_only("/".as_ref(), MS_NODEV));
        steps.extend(proc());
        for path in view.shown.keys().filter(|path| *path != folder) {
            steps.extend(bind_read_only(&on_host(path), path, &mounted));
        }
        steps.push(mount(&on_host(folder), folder, "", MS_BIND, ""));
        let host = Path::new(HOST);
        steps.extend([
            step("unmount", host, SYS_umount2, [host.into(), MNT_DETACH.into()]),
            step("enter", folder, SYS_chdir, [folder.into()]),
            drop_capabilities(),
        ]);
        Ok(Self { steps, inside })
    }

    /// For the warm interpreter. A script never calls `exec`, so its `/proc/self/exe` leads to the
    /// mount that the interpreter was started from, which must be read-only too.
    pub(super) fn for_interpreter(executable: &Path) -> Result<Self, Error> {
        let real = executable.canonicalize().doing(format_args!("use {}", executable.display()))?;
        let mut steps = unshare(0);
        steps.extend(bind_read_only(&real, &real, &BTreeSet::new()));
        Ok(Self { inside: steps.len(), steps })
    }
}

/// The child keeps its user and group, so that its files are ours.
fn unshare(others: c_int) -> Vec<Step> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let kinds = CLONE_NEWUSER | CLONE_NEWNS | others;
    vec![
        Step::call("create namespaces".into(), SYS_unshare, [kinds.into()]),
        Step::write("/proc/self/setgroups", "deny").tolerating(&[ENOENT]),
        Step::write("/proc/self/uid_map", &format!("{user} {user} 1\n")),
        Step::write("/proc/self/gid_map", &format!("{group} {group} 1\n")),
    ]
}

/// Makes an empty file system the root. It is first mounted on `place`, which then is free again.
fn new_root(place: &Path) -> [Step; 5] {
    let (root, host) = (Path::new("/"), place.join(&HOST[1..]));
    [
        mount("none".as_ref(), root, "", MS_REC | MS_PRIVATE, ""),
        mount("tmpfs".as_ref(), place, "tmpfs", MS_NOSUID | MS_NODEV, "mode=111"),
        make_folder(&host, PASSABLE),
        step("move the root to", place, SYS_pivot_root, [place.into(), host.as_path().into()]),
        step("enter", root, SYS_chdir, [root.into()]),
    ]
}

/// The folders, links and empty files on which the rest is mounted.
fn skeleton(view: &View) -> Vec<Step> {
    let usual = ["/dev", "/dev/shm", "/proc", "/tmp", "/var", "/var/tmp"].map(Path::new);
    let usual = usual.into_iter().filter(|path| path.ancestors().all(|up| !up.is_symlink()));
    let folders = BTreeSet::from_iter(view.folders.iter().map(PathBuf::as_path).chain(usual));
    let mut steps = Vec::from_iter(folders.iter().map(|path| make_folder(path, PASSABLE)));
    steps.extend([make_folder(CLOSED_FOLDER.as_ref(), 0), make_file(CLOSED_FILE.as_ref())]);
    steps.extend(view.shown.iter().filter(|(_, is_folder)| !**is_folder).map(|f| make_file(f.0)));

    let streams = STREAMS.map(|(link, target)| (Path::new(link), Path::new(target)));
    let links = view.links.iter().map(|(link, target)| (link.as_path(), target.as_path()));
    for (link, target) in links.chain(streams) {
        let args = [target.into(), AT_FDCWD.into(), link.into()];
        steps.push(step("make", link, SYS_symlinkat, args).tolerating(&[EEXIST]));
    }

    // LibreOffice will not start unless `access` calls one of these writable. Without the right to
    // search it, nothing can be written there all the same.
    let is_spare = |path: &&Path| folders.contains(path) && !view.folders.contains(*path);
    if let Some(spare) = ["/var/tmp", "/tmp"].map(Path::new).into_iter().find(is_spare) {
        steps.push(mount("tmpfs".as_ref(), spare, "tmpfs", MS_NOSUID, "mode=200,size=4k"));
    }
    steps
}

/// A `/proc` with only the child's own processes. Process 1 is a copy of its parent, and is
/// covered like all that describes the host. Some containers allow no `/proc`, and then there is
/// none.
fn proc() -> impl Iterator<Item = Step> {
    let (proc, closed_folder) = (Path::new("/proc"), Path::new(CLOSED_FOLDER));
    let mut covers = vec![mount(closed_folder, &proc.join("1"), "", MS_BIND, "")];
    for entry in fs::read_dir(proc).into_iter().flatten().flatten() {
        let is_process = entry.file_name().as_encoded_bytes()[0].is_ascii_digit();
        if let Some(kind) = entry.file_type().ok().filter(|kind| !is_process && !kind.is_symlink())
        {
            let cover = if kind.is_dir() { closed_folder } else { CLOSED_FILE.as_ref() };
            covers.push(mount(cover, &entry.path(), "", MS_BIND, "").tolerating(&[ENOENT]));
        }
    }
    let flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
    mount("proc".as_ref(), proc, "proc", flags, "").tolerating(&[EPERM]).then(covers)
}

/// `mounted` are the host's mount points. Each beneath `path` comes along, and has its own flags.
fn bind_read_only(
    source: &Path,
    path: &Path,
    mounted: &BTreeSet<PathBuf>,
) -> impl Iterator<Item = Step> + use<> {
    let mut remounts = vec![remount_read_only(path, locked_flags(path))];
    for inner in mounted.iter().filter(|inner| inner.starts_with(path) && *inner != path) {
        // The table also lists mounts that others hide.
        let remount = remount_read_only(inner, locked_flags(inner));
        remounts.push(remount.tolerating(&[ENOENT, EACCES, EINVAL]));
    }
    mount(source, path, "", MS_BIND | MS_REC, "").tolerating(OUT_OF_REACH).then(remounts)
}

/// The flags of a host's mount that a user namespace may not drop.
fn locked_flags(path: &Path) -> c_ulong {
    let has = |flag| rustix::fs::statvfs(path).is_ok_and(|found| found.f_flag.contains(flag));
    let flags = [(StatVfsMountFlags::NODEV, MS_NODEV), (StatVfsMountFlags::NOEXEC, MS_NOEXEC)];
    flags.into_iter().filter(|(flag, _)| has(*flag)).map(|(_, flag)| flag).sum()
}

fn remount_read_only(path: &Path, flags: c_ulong) -> Step {
    mount("none".as_ref(), path, "", MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | flags, "")
}

fn drop_capabilities() -> Step {
    const VERSION_3: u32 = 0x2008_0522;
    let (header, sets) = ([VERSION_3.to_ne_bytes(), [0; 4]].concat(), [0_u8; 24]);
    Step::call("drop capabilities".into(), SYS_capset, [header[..].into(), sets[..].into()])
}

fn on_host(path: &Path) -> PathBuf {
    Path::new(HOST).join(path.strip_prefix("/").unwrap_or(path))
}

fn mount(source: &Path, path: &Path, kind: &str, flags: c_ulong, options: &str) -> Step {
    let args = [source.into(), path.into(), kind.into(), flags.into(), options.into()];
    step("mount", path, SYS_mount, args)
}

fn make_folder(path: &Path, mode: c_int) -> Step {
    step("make", path, SYS_mkdirat, [AT_FDCWD.into(), path.into(), mode.into()])
        .tolerating(&[EEXIST])
}

fn make_file(path: &Path) -> Step {
    step("make", path, SYS_mknodat, [AT_FDCWD.into(), path.into(), (S_IFREG as c_int).into()])
}

fn step<const N: usize>(verb: &str, path: &Path, call: c_long, args: [Arg; N]) -> Step {
    Step::call(format!("{verb} {} in a namespace", path.display()), call, args)
}
