//! Pairing the workbooks in a task's folder into cases.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::task::{CaseFile, Defect};

/// What a task's folder holds. With a defect there are no cases.
#[derive(Debug, Default)]
pub(super) struct Cases {
    pub(super) inputs: Vec<CaseFile>,
    pub(super) golds: Vec<CaseFile>,
    pub(super) defect: Option<Defect>,
    pub(super) irregular: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Input,
    Gold,
}

/// How closely a name follows the pattern. Of two files for one role, the closer one counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Misspelt,
    OtherId,
    Bare,
    Suffixed,
}

struct Candidate {
    role: Role,
    fit: Fit,
    name: String,
    path: PathBuf,
}

/// `.xlsm` files count only where the `.xlsx` files alone make up no cases. More cases would make
/// it another task, and a run that began without them could not resume.
pub(super) fn discover(folder: &Path, id: &str) -> Cases {
    let mut paths = match list(folder) {
        Ok(paths) => paths,
        Err(error) => {
            let defect = Some(Defect::UnreadableFolder(error.to_string()));
            return Cases { defect, ..Cases::default() };
        }
    };
    paths.retain(|path| workbook_stem(&name_of(path)).is_some());
    paths.retain(|path| !(has_macros(path) && path.with_extension("xlsx").exists()));
    let (macros, plain): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|it| has_macros(it));
    let mut cases = Cases::of(plain, id);
    if cases.defect.is_some() {
        return Cases::of(paths, id);
    }
    let ignored = |path: &PathBuf| format!("`{}` is ignored beside .xlsx cases", name_of(path));
    cases.irregular.extend(macros.iter().map(ignored));
    cases
}

impl Cases {
    fn of(paths: Vec<PathBuf>, id: &str) -> Self {
        let mut cases = Self::default();
        if let Err(defect) = cases.fill(paths, id) {
            return Self { defect: Some(defect), irregular: cases.irregular, ..Self::default() };
        }
        cases
    }

    fn fill(&mut self, paths: Vec<PathBuf>, id: &str) -> Result<(), Defect> {
        let mut by_case = BTreeMap::<u32, Vec<Candidate>>::new();
        for path in paths {
            let name = name_of(&path);
            let Some(stem) = workbook_stem(&name) else { continue };
            match classify(&name, &stem, id) {
                Some((case, role, fit)) => {
                    by_case.entry(case).or_default().push(Candidate { role, fit, name, path });
                }
                None => self.irregular.push(format!("`{name}` belongs to no case, and is ignored")),
            }
        }
        if by_case.is_empty() {
            return Err(Defect::NoCases);
        }
        if !by_case.keys().zip(1..).all(|(case, expected)| *case == expected) {
            let numbers: Vec<_> = by_case.keys().map(u32::to_string).collect();
            self.irregular.push(format!("the cases are numbered {}", numbers.join(", ")));
        }
        for (case, mut files) in by_case {
            files.sort_by_key(|file| file.fit);
            let input = self.choose(case, &files, Role::Input)?.ok_or(Defect::NoInput(case))?;
            let gold = self.choose(case, &files, Role::Gold)?.ok_or(Defect::NoGold(case))?;
            self.inputs.push(input);
            self.golds.push(gold);
        }
        Ok(())
    }

    fn choose(
        &mut self,
        case: u32,
        files: &[Candidate],
        role: Role,
    ) -> Result<Option<CaseFile>, Defect> {
        let mut files = files.iter().filter(|file| file.role == role);
        let Some(Candidate { fit, name, path, .. }) = files.next() else { return Ok(None) };
        for other in files {
            if other.fit == *fit {
                self.irregular.push(format!("`{name}` and `{}` play the same part", other.name));
                return Err(Defect::Ambiguous(case));
            }
            self.irregular.push(format!("`{}` is ignored in favour of `{name}`", other.name));
        }
        self.irregular.extend(match fit {
            Fit::Exact => None,
            Fit::Misspelt => {
                Some(format!("`{name}` has stray spaces, zeros, underscores or capitals"))
            }
            Fit::OtherId => Some(format!("`{name}` does not hold the task's id")),
            Fit::Suffixed => Some(format!("`{name}` has a stray ending")),
            Fit::Bare => Some(format!("`{name}` has no case number, and counts as case 1")),
        });
        Ok(Some(CaseFile { case, path: path.clone() }))
    }
}

/// The entries of a folder, in the order of their names.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn has_macros(path: &Path) -> bool {
    name_of(path).trim().to_lowercase().ends_with(".xlsm")
}

/// The lower-case name of an `.xlsx` or `.xlsm` file, without its extension and outer spaces.
/// `None` for other files, Excel's lock files and macOS's resource forks.
pub(crate) fn workbook_stem(name: &str) -> Option<String> {
    if name.starts_with("~$") || name.starts_with("._") {
        return None;
    }
    let name = name.trim().to_lowercase();
    Some(name.strip_suffix(".xlsx").or_else(|| name.strip_suffix(".xlsm"))?.trim().to_owned())
}

fn classify(name: &str, stem: &str, id: &str) -> Option<(u32, Role, Fit)> {
    // Typos and copied files leave endings such as `_`, ` (1)` or a second extension.
    let body = stem.trim_end_matches(".xlsx").trim_end_matches(|c: char| !c.is_alphabetic());
    let (head, word) = body.split_at(body.trim_end_matches(char::is_alphabetic).len());
    let role = role_of(word)?;
    let is_plain = body == stem;
    if head.is_empty() {
        // `initial2` may be meant as case 2.
        return is_plain.then_some((1, role, Fit::Bare));
    }
    let named = head.trim_start_matches(|c: char| c.is_ascii_digit());
    let case = head[..head.len() - named.len()].parse().ok()?;
    // Without this, `13-1_input` would be case 13.
    let named = named.trim_start().strip_prefix('_')?;
    let fit = if ["xlsx", "xlsm"].iter().any(|end| name == format!("{case}_{id}_{word}.{end}")) {
        Fit::Exact
    } else if !is_plain {
        Fit::Suffixed
    } else if named.trim_matches(['_', ' ']) == id.to_lowercase() {
        Fit::Misspelt
    } else {
        Fit::OtherId
    };
    Some((case, role, fit))
}

fn role_of(word: &str) -> Option<Role> {
    match word {
        "input" | "init" | "initial" => Some(Role::Input),
        "answer" | "golden" => Some(Role::Gold),
        _ => None,
    }
}
