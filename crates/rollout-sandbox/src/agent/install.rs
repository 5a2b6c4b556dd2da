//! Finding a program, and the least that it must be able to read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rollout_core::Error;

use super::Program;
use super::access::invalid;
use crate::Command;

pub(super) struct Install {
    executable: PathBuf,
    /// The Node that runs it, if it is a script for Node.
    node: Option<PathBuf>,
    readable: Vec<PathBuf>,
    /// As its npm package states it.
    pub(super) version: Option<String>,
}

impl Install {
    /// Blocks.
    pub(super) fn find(program: Program, explicit: Option<&Path>) -> Result<Self, Error> {
        let name = explicit.unwrap_or(Path::new(program.name()));
        let is_here = explicit.is_some() && (name.components().count() > 1 || name.exists());
        let found = if is_here { Some(name.to_owned()) } else { on_path(name) };
        let advice = format!(
            "Install it with `npm install -g {}`, or name it with --agent-program",
            program.package()
        );
        let problem =
            |what| invalid(format!("the agent program `{}` {what}. {advice}", name.display()));
        let executable = found.ok_or_else(|| problem("is not on PATH"))?.canonicalize();
        let executable = executable.map_err(|_| problem("does not exist"))?;
        if !is_executable(&executable) {
            return Err(problem("is not an executable file"));
        }

        // Never allow the whole folder of a standalone file, which may be the user's home or
        // project.
        let mut readable = vec![executable.clone()];
        let package = package_of(&executable);
        readable.extend(package.map(with_companions).unwrap_or_default());
        let mut node = None;
        let interpreter = match interpreter_of(&executable) {
            Some(name) if name == Path::new("node") => {
                let found =
                    find_node().ok_or_else(|| problem("needs `node`, which is not on PATH"));
                Some(node.insert(found?).clone())
            }
            Some(path) if path.is_absolute() => {
                readable.extend(virtual_environment(&path).into_iter().chain([path.clone()]));
                path.canonicalize().ok()
            }
            _ => None,
        };
        if let Some(interpreter) = interpreter {
            readable.extend(interpreter.ancestors().nth(2).map(|prefix| prefix.join("lib")));
            readable.push(interpreter);
        }
        Ok(Self { version: package.and_then(version_of), executable, node, readable })
    }

    pub(super) fn readable(&self) -> impl Iterator<Item = &Path> {
        self.readable.iter().map(PathBuf::as_path)
    }

    pub(super) fn command(&self, folder: &Path) -> Command {
        let command = match &self.node {
            Some(node) => Command::new(node, folder).arg(&self.executable),
            None => Command::new(&self.executable, folder),
        };
        self.readable().fold(command, Command::readable)
    }
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|file| is_executable(file))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| {
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&found) & 0o111 == 0 {
            return false;
        }
        found.is_file()
    })
}

/// What a script's first line names, directly or through `env`.
fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut head = Vec::new();
    File::open(script).ok()?.take(256).read_to_end(&mut head).ok()?;
    let line = head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    let mut words = str::from_utf8(line).ok()?.split_whitespace();
    words.find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(PathBuf::from)
}

/// What a Python needs of its virtual environment, if it is in one.
fn virtual_environment(python: &Path) -> Vec<PathBuf> {
    let prefix = python.ancestors().nth(2).filter(|prefix| prefix.join("pyvenv.cfg").is_file());
    prefix
        .into_iter()
        .flat_map(|prefix| ["pyvenv.cfg", "lib"].map(|part| prefix.join(part)))
        .collect()
}

/// Node itself, where `PATH` may have only a version manager's shim.
fn find_node() -> Option<PathBuf> {
    let mut node = std::process::Command::new(on_path(Path::new("node"))?);
    let said = node.args(["-p", "process.execPath"]).stdin(Stdio::null()).output().ok()?;
    Path::new(str::from_utf8(&said.stdout).ok()?.trim()).canonicalize().ok()
}

/// The npm package that holds `file`.
fn package_of(file: &Path) -> Option<&Path> {
    fn name(folder: Option<&Path>) -> &str {
        folder.and_then(Path::file_name).and_then(OsStr::to_str).unwrap_or_default()
    }
    file.ancestors().skip(1).find(|folder| {
        let holder = folder.parent().filter(|parent| !name(Some(parent)).starts_with('@'));
        name(holder.or(folder.ancestors().nth(2))) == "node_modules"
            && folder.join("package.json").is_file()
    })
}

/// A package, and those beside it that hold its native code, such as `codex-linux-x64`.
fn with_companions(package: &Path) -> Vec<PathBuf> {
    let prefix = format!("{}-", package.file_name().unwrap_or_default().display());
    let siblings = package.parent().and_then(|parent| fs::read_dir(parent).ok());
    let siblings = siblings.into_iter().flatten().flatten();
    let companions =
        siblings.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    companions.map(|entry| entry.path()).chain([package.to_owned()]).collect()
}

fn version_of(package: &Path) -> Option<String> {
    let manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(package.join("package.json")).ok()?).ok()?;
    manifest["version"].as_str().map(str::to_owned)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::{Python, Sandbox, platform};

    #[tokio::test]
    async fn a_program_in_a_virtual_environment_starts() {
        if rollout_testkit::hosts::lacks_confinement() {
            return;
        }
        let (python, project) = (Python::find(None).await.unwrap(), tempfile::tempdir().unwrap());
        let mut venv = std::process::Command::new(python.executable());
        venv.args(["-m", "venv", "--without-pip"]).arg(project.path());
        assert!(venv.status().unwrap().success());
        let program = project.path().join("agent");
        let source = format!("#!{}/bin/python\nprint('ran')", project.path().display());
        platform::write_program(&program, &source).unwrap();

        let install = Install::find(Program::Codex, Some(&program)).unwrap();
        let sandbox = Sandbox::confined().await.unwrap();
        let folder = sandbox.scratch().await.unwrap();
        let finished = sandbox.run(install.command(folder.path())).await.unwrap();
        assert_eq!(finished.stdout.to_string(), "ran\n", "{finished:?}");
    }
}
