//! What a fork of the warm interpreter is to do: run a script, or start a shell.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::Path;

use serde_json::{Value, json};

use super::session::Role;
use super::supervisor::Supervised;
use super::{Engine, files, pause};
use crate::preload::Preload;
use crate::unix::start;
use crate::{Command, Error, Python, Script, scratch};

/// Below the kernel's limit on one argument, so that a command which meets that limit starts cold
/// and gets the usual error.
const MAX_COMMAND_BYTES: usize = 100_000;

pub(super) struct Job {
    pub(super) preload: Preload,
    /// The JSON that the fork reads.
    pub(super) message: Vec<u8>,
    pub(super) ruleset: Option<OwnedFd>,
    pub(super) supervised: Supervised,
}

impl Job {
    /// Also writes the script into its folder.
    pub(super) fn script(script: Script, engine: &Engine, python: &Python) -> Result<Self, Error> {
        script.check_globals()?;
        let Script { source, folder, globals, limits, episode, give_way } = script;
        let folder = files::real_folder(&folder)?;
        scratch::write(&folder, Script::FILE_NAME.as_ref(), source.as_bytes())?;
        let message = json!({ "script": Script::FILE_NAME, "globals": globals });
        let give_way = give_way.filter(|_| !pause::may_watch_the_clock(&source));
        let supervised = Supervised { folder, limits, episode, give_way, leader: Role::Works };
        let readable = Vec::from_iter(python.readable());
        Self::new(Preload::for_script(&source), message, supervised, engine, &readable)
    }

    /// Whether `command` is a [`Command::bash`] that the interpreter's filter and JSON can express.
    pub(super) fn can_hold(command: &Command) -> bool {
        let environment = command.environment();
        let texts = command.args.iter().chain(environment.keys()).chain(environment.values());
        let length = |text: &OsStr| text.to_str().filter(|it| !it.contains('\0')).map(str::len);
        let bytes = texts.map(|text| length(text)).sum::<Option<usize>>();
        command.merge_output && !command.network && bytes.is_some_and(|n| n <= MAX_COMMAND_BYTES)
    }

    pub(super) fn shell(mut command: Command, engine: &Engine) -> Result<Self, Error> {
        command.folder = files::real_folder(&command.folder)?;
        let words = [&command.program].into_iter().chain(&command.args);
        let environment = command.environment();
        let environment = environment
            .iter()
            .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
        let message = json!({
            "shell": Vec::from_iter(words.map(|word| word.to_string_lossy())),
            "environment": BTreeMap::from_iter(environment),
        });
        let supervised = Supervised { leader: Role::Relays, ..Supervised::of(&command) };
        let readable = Vec::from_iter(command.readable_paths());
        Self::new(Preload::FOR_SHELL, message, supervised, engine, &readable)
    }

    fn new(
        preload: Preload,
        mut message: Value,
        supervised: Supervised,
        engine: &Engine,
        readable: &[&Path],
    ) -> Result<Self, Error> {
        let Supervised { folder, limits, .. } = &supervised;
        let not_text = || Error::Invalid(format!("{} is not UTF-8", folder.display()));
        message["folder"] = folder.to_str().ok_or_else(not_text)?.into();
        message["rlimits"] =
            json!(start::rlimits(limits).map(|(kind, value)| (kind as u32, value)));
        message["namespaces"] =
            json!(engine.namespaces(folder, readable.iter().copied(), false)?);
        let ruleset = engine.ruleset(folder, readable.iter().copied())?;
        Ok(Self { preload, message: message.to_string().into(), ruleset, supervised })
    }
}
