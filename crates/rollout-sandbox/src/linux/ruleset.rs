//! The Landlock rules: which files a child may open.

use std::os::fd::OwnedFd;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::error::IoContext;
use crate::{Error, readable};

/// What every child may read and write.
pub(super) const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// The part of Landlock that is used on this kernel. Whatever it lacks beyond version 1, the
/// seccomp filter makes up for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Landlock {
    abi: ABI,
    /// Whether it keeps signals and abstract sockets within a child.
    pub(super) is_scoped: bool,
}

impl Landlock {
    /// Gives the reason if there is none.
    #[allow(unsafe_code)]
    pub(super) fn find(newest_abi: u8) -> Result<Self, String> {
        const ASK_VERSION: u32 = 1;
        // SAFETY: with this flag, the call reads no memory.
        let version = unsafe {
            libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION)
        };
        if version < 1 {
            let error = std::io::Error::last_os_error();
            return Err(match Errno::from_io_error(&error) {
                Some(Errno::NOSYS) => "the kernel offers no Landlock (Linux 5.13 added it)".into(),
                Some(Errno::OPNOTSUPP) => {
                    "Landlock is turned off (the boot option `lsm=` lacks it)".into()
                }
                _ => format!("Landlock is forbidden, as by a container's seccomp profile: {error}"),
            });
        }
        let abi = ABI::from(version.min(newest_abi.min(6).into()) as i32);
        // RHEL 9 reports version 6, but refuses the scope for signals.
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let is_scoped = strict.scope(Scope::from_all(abi)).and_then(Ruleset::create).is_ok();
        Ok(Self { abi, is_scoped })
    }
}

pub(super) fn build<'a>(
    Landlock { abi, is_scoped }: Landlock,
    folder: &Path,
    extra: impl Iterator<Item = &'a Path>,
) -> Result<OwnedFd, Error> {
    let refused =
        |error: landlock::RulesetError| Error::Unenforceable(format!("Landlock refused: {error}"));
    let (all, read) = (AccessFs::from_all(abi), AccessFs::from_read(abi));
    let mut ruleset = Ruleset::default().handle_access(all).map_err(refused)?;
    if is_scoped {
        ruleset = ruleset.scope(Scope::from_all(abi)).map_err(refused)?;
    }
    let mut ruleset = ruleset.create().map_err(refused)?;

    let mut grant = |path: &Path, mut access: BitFlags<AccessFs>| {
        let action = format_args!("open {}", path.display());
        let fd = match rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::LOOP) => return Ok(()),
            opened => opened.doing(action)?,
        };
        if !FileType::from_raw_mode(rustix::fs::fstat(&fd).doing(action)?.st_mode).is_dir() {
            access &= AccessFs::from_file(abi);
        }
        (&mut ruleset).add_rule(PathBeneath::new(fd, access)).map(drop).map_err(refused)
    };
    readable::system().try_for_each(|path| grant(path, read))?;
    for path in extra {
        grant(path, read)?;
    }
    for device in DEVICES {
        grant(Path::new(device), all)?;
    }
    grant(folder, all & !(AccessFs::MakeChar | AccessFs::MakeBlock))?;

    Option::from(ruleset)
        .ok_or_else(|| Error::Unenforceable("the kernel does not offer Landlock".into()))
}
