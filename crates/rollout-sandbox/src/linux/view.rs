//! Which of the host's paths a child in a mount namespace sees.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

/// As many links in one path as the kernel follows.
const MAX_LINKS: usize = 40;

#[derive(Default)]
pub(super) struct View {
    /// Real paths, each with whether it is a folder. None is beneath another.
    pub(super) shown: BTreeMap<PathBuf, bool>,
    /// The links on the way to them, with their targets.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// The folders on the way to them, which hold nothing else. Parents sort first.
    pub(super) folders: BTreeSet<PathBuf>,
}

impl View {
    /// A view of those of `paths` that exist, each reachable as it is spelt.
    pub(super) fn of<'a>(paths: impl Iterator<Item = &'a Path>) -> Self {
        let mut view = Self::default();
        let found = BTreeMap::from_iter(paths.filter_map(|path| view.follow(path)));
        for (path, is_folder) in found {
            if !view.shows(&path) {
                view.shown.insert(path, is_folder);
            }
        }
        let Self { shown, links, folders } = &mut view;
        let is_covered = |path: &Path| path.ancestors().skip(1).any(|up| shown.contains_key(up));
        links.retain(|path, _| !is_covered(path));
        folders.retain(|path| !is_covered(path));
        view
    }

    pub(super) fn shows(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.shown.contains_key(above))
    }

    /// Resolves `path`, and keeps the links and folders that it leads through.
    fn follow(&mut self, path: &Path) -> Option<(PathBuf, bool)> {
        let (mut real, mut rest) = (PathBuf::new(), std::path::absolute(path).ok()?);
        let (mut links, mut folders, mut is_folder) = (Vec::new(), Vec::new(), true);
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { break };
            let mut after = parts.as_path().to_owned();
            match part {
                Component::ParentDir => drop(real.pop()),
                Component::CurDir => {}
                part => real.push(part),
            }
            if !self.folders.contains(&real) {
                let found = fs::symlink_metadata(&real).ok().filter(|_| links.len() < MAX_LINKS)?;
                is_folder = found.is_dir() || found.is_symlink();
                if found.is_symlink() {
                    let target = fs::read_link(&real).ok()?;
                    after = target.join(after);
                    links.push((real.clone(), target));
                    real.pop();
                } else if is_folder {
                    folders.push(real.clone());
                }
            }
            rest = after;
        }
        self.links.extend(links);
        self.folders.extend(folders);
        Some((real, is_folder))
    }
}

/// Where file systems are mounted on the host.
pub(super) fn mount_points() -> std::io::Result<BTreeSet<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let lines = table.split(|&byte| byte == b'\n');
    Ok(lines.filter_map(|line| line.split(|&byte| byte == b' ').nth(4)).map(unescape).collect())
}

/// The table writes a space, a tab, a line break or a backslash as `\` and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte: u8, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}
