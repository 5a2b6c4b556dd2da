//! A release, and the checks that it must pass before its cases can be read.

mod create;
mod layout;
mod manifest;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rollout_core::{Digest, Task, TaskId};
use serde_json::{Map, Value};

pub use self::create::NewRelease;
pub(crate) use self::layout::Layout;
pub(crate) use self::manifest::STAGE;
use self::manifest::{INPUTS, MANIFEST, Manifest};
use crate::{Error, files, verdict};

/// A frozen set of cases that has passed every check. It holds no gold.
#[derive(Clone, Debug)]
pub struct Release {
    pub(crate) manifest: Manifest,
    pub(crate) cases_file: PathBuf,
    /// The same for every copy of the release.
    pub(crate) digest: Digest,
    path: PathBuf,
    inputs: PathBuf,
    options: Map<String, Value>,
    pub(crate) verdict_options: verdict::ReleaseOptions,
    cases: Vec<Case>,
    /// The files that have passed their hashes, by the names that cases use for them.
    assets: HashMap<String, PathBuf>,
}

#[derive(Clone, Debug)]
struct Case {
    id: TaskId,
    line: usize,
    task: Value,
}

impl Release {
    /// Checks a release: its manifest, its cases, and the place and hash of every asset. Blocks.
    ///
    /// `path` is its folder, its `manifest.json` or its `runtime_input/cases.jsonl`.
    pub fn verify(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let root = root_of(path)?;
        let manifest = Manifest::read(&root.join(MANIFEST))?;
        let inputs = files::resolve(&root.join(INPUTS))?;
        let within_inputs = |name: &str| match name.split_once(['/', '\\']) {
            Some((INPUTS, rest)) => Ok(rest.to_owned()),
            _ => Err(Error::AssetOutside { asset: name.to_owned(), folder: inputs.clone() }),
        };
        let cases_name = within_inputs(manifest.cases.trim_start_matches("./"))?;
        let cases_file = files::locate(&inputs, &cases_name)?;
        if path.is_file() && !path.ends_with(MANIFEST) && files::resolve(path)? != cases_file {
            let problem = format!("is not the release's list of cases, {}", manifest.cases);
            return Err(Error::input(path, problem));
        }

        let mut cases = read_cases(&cases_file, &manifest.allowed_keys)?;
        let (mut assets, mut hashed) = (HashMap::new(), HashSet::new());
        let mut check = |name: String, sha256: Digest| {
            if hashed.insert((name.clone(), sha256)) {
                let path = files::check_asset(&inputs, &name, sha256)?;
                assets.insert(name, path);
            }
            Ok::<_, Error>(())
        };
        for case in &mut cases {
            if manifest.layout == Layout::Image {
                let (name, sha256) = image_of(case, &cases_file)?;
                case.task["case_id"] = case.id.as_str().into();
                check(name, sha256)?;
            } else {
                case.task = case.task["task"].take();
            }
        }
        if let Some(seal) = &manifest.seal {
            for (name, &sha256) in &seal.files {
                check(within_inputs(name)?, sha256)?;
            }
            if !assets.contains_key(&cases_name) {
                let problem = format!("`files` has no hash for {}", manifest.cases);
                return Err(Error::input(root.join(MANIFEST), problem));
            }
        }

        let mut parts = vec![Digest::of_bytes(&manifest.id), files::digest(&cases_file)?];
        parts.extend(manifest.seal.iter().flat_map(|seal| seal.files.values()));
        let digest = Digest::of_all(parts);
        let options = manifest.seal.as_ref().map(|seal| seal.options.clone()).unwrap_or_default();
        let verdict_options = verdict::ReleaseOptions::parse(manifest.env(), &options)
            .map_err(|error| Error::input(root.join(MANIFEST), error))?;
        let path = path.to_owned();
        Ok(Self {
            manifest,
            cases_file,
            digest,
            path,
            inputs,
            options,
            verdict_options,
            cases,
            assets,
        })
    }

    /// Its name.
    pub fn id(&self) -> &str {
        &self.manifest.id
    }

    /// The path that [`verify`](Self::verify) was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds its cases and their files.
    pub fn folder(&self) -> &Path {
        &self.inputs
    }

    /// The name of the env that it is for.
    pub fn env(&self) -> &str {
        self.manifest.env()
    }

    /// The benchmark's options with which its dataset was loaded. An existing image release has none.
    pub fn options(&self) -> &Map<String, Value> {
        &self.options
    }

    /// Its cases' ids, in order.
    pub fn case_ids(&self) -> impl ExactSizeIterator<Item = &TaskId> {
        self.cases.iter().map(|case| &case.id)
    }

    /// Its cases as the tasks of its env, in order. Every path in them is a verified asset's.
    pub fn tasks<T: Task>(&self) -> Result<Vec<T>, Error> {
        let task = |case: &Case| {
            let bad =
                |problem| Error::input(&self.cases_file, format!("line {}: {problem}", case.line));
            let mut task = T::deserialize(&case.task)
                .map_err(|error| bad(format!("not a task of `{}`: {error}", self.env())))?;
            if *task.id() != case.id {
                return Err(bad(format!("case `{}` holds the task `{}`", case.id, task.id())));
            }
            for path in task.files() {
                let name = path.to_string_lossy().into_owned();
                let Some(verified) = self.assets.get(&name) else {
                    files::locate(&self.inputs, &name)?;
                    return Err(bad(format!("the manifest has no hash for `{name}`")));
                };
                path.clone_from(verified);
            }
            Ok(task)
        };
        self.cases.iter().map(task).collect()
    }
}

/// Whether `path` would be shared along with a release in `folder`. An existing image release may
/// have other things in its folder, so there only `runtime_input` counts.
pub(crate) fn holds(folder: &Path, path: &Path) -> bool {
    folder.join(INPUTS).is_dir()
        && Manifest::read(&folder.join(MANIFEST))
            .is_ok_and(|manifest| manifest.seal.is_some() || path.starts_with(folder.join(INPUTS)))
}

fn root_of(path: &Path) -> Result<PathBuf, Error> {
    path.metadata().map_err(|error| Error::io(path, error))?;
    // Links are not followed: a linked list of cases belongs to the release that holds the link.
    let whole = std::path::absolute(path).map_err(|error| Error::io(path, error))?;
    let inputs = whole.ancestors().find(|folder| folder.ends_with(INPUTS));
    let own = if path.is_dir() { Some(whole.as_path()) } else { whole.parent() };
    let root = [own, inputs.and_then(Path::parent)].into_iter().flatten();
    (root.into_iter().find(|root| root.join(MANIFEST).is_file()).map(Path::to_owned))
        .ok_or_else(|| Error::input(path, format!("belongs to no release: {MANIFEST} is missing")))
}

fn read_cases(file: &Path, allowed_keys: &[String]) -> Result<Vec<Case>, Error> {
    let (path, mut seen, mut cases) = (|| file.to_owned(), HashSet::new(), Vec::new());
    for (line, row) in files::read_lines::<Map<String, Value>>(file)? {
        let id: TaskId = match row.get("case_id") {
            Some(Value::String(id)) if !id.trim().is_empty() => id.trim().into(),
            Some(Value::Number(id)) => id.to_string().into(),
            _ => return Err(Error::EmptyCaseId { path: path(), line }),
        };
        if !seen.insert(id.clone()) {
            return Err(Error::RepeatedCaseId { path: path(), line, case: id });
        }
        if let Some(key) = row.keys().find(|key| !allowed_keys.contains(key)) {
            return Err(Error::ForbiddenKey { path: path(), line, key: key.clone() });
        }
        cases.push(Case { id, line, task: row.into() });
    }
    if cases.is_empty() { Err(Error::NoCases { path: path() }) } else { Ok(cases) }
}

fn image_of(case: &Case, file: &Path) -> Result<(String, Digest), Error> {
    let bad = |problem| Error::input(file, format!("line {}: {problem}", case.line));
    let name = case.task["image_path"].as_str().filter(|name| !name.is_empty());
    let sha256 = case.task["image_sha256"].as_str().and_then(Digest::from_hex);
    Ok((
        name.ok_or_else(|| bad("image_path is missing or empty"))?.to_owned(),
        sha256.ok_or_else(|| bad("image_sha256 is not a SHA-256 hash of 64 hex digits"))?,
    ))
}
