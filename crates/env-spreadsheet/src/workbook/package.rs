//! Finds a workbook's parts and reads its list of sheets.

use std::collections::HashMap;

use super::archive::Archive;
use super::budget::Budget;
use super::dates::Epoch;
use super::error::{Result, WorkbookError};
use super::xml::Xml;

const CONTENT_TYPES: &str = "[Content_Types].xml";
const WORKBOOK_TYPES: [&str; 4] = [
    "spreadsheetml.sheet.main+xml",
    "spreadsheetml.template.main+xml",
    "sheet.macroEnabled.main+xml",
    "template.macroEnabled.main+xml",
];

#[derive(Debug)]
pub(crate) struct Sheet {
    pub(crate) name: String,
    /// A chart sheet has a name but no cells.
    pub(crate) is_chart: bool,
    pub(super) part: String,
}

pub(super) struct Package {
    pub(super) sheets: Vec<Sheet>,
    pub(super) shared_strings: Option<String>,
    pub(super) epoch: Epoch,
    /// The writer left calculation to whoever opens the file, so a stored 0 is a placeholder.
    pub(super) never_calculated: bool,
}

pub(super) struct Relationship {
    pub(super) target: String,
    is_chart: bool,
}

impl Package {
    pub(super) fn read(archive: &Archive, budget: &mut Budget) -> Result<Self> {
        let (workbook, shared_strings) = find_parts(archive)?;
        let relationships = relationships(archive, &workbook, budget)?;
        let mut package = Self {
            sheets: Vec::new(),
            shared_strings,
            epoch: Epoch::Of1900,
            never_calculated: false,
        };
        let (mut xml, root) = Xml::open(archive.part(&workbook)?)?;
        while let Some(section) = xml.child(root)? {
            match xml.name() {
                b"workbookPr" if xml.flag("date1904")? => package.epoch = Epoch::Of1904,
                b"calcPr" => {
                    // In manual mode XlsxWriter drops the first flag but keeps its fixed engine id.
                    package.never_calculated = xml.flag("fullCalcOnLoad")?
                        || (xml.attribute("calcId")?.as_deref() == Some("124519")
                            && xml.attribute("calcOnSave")?.as_deref() == Some("0"));
                }
                b"sheets" => {
                    while xml.child(section)?.is_some() {
                        let Some(id) = xml.attribute(":id")?.filter(|id| !id.is_empty()) else {
                            continue;
                        };
                        let name = xml.attribute("name")?.unwrap_or_default().into_owned();
                        let link = (relationships.get(&*id)).ok_or_else(|| {
                            xml.damaged(format!("the sheet {name:?} has no part"))
                        })?;
                        budget.hold(name.len() + link.target.len() + 128)?;
                        if archive.contains(&link.target) {
                            package.sheets.push(Sheet {
                                name,
                                is_chart: link.is_chart,
                                part: link.target.clone(),
                            });
                        }
                    }
                }
                b"definedNames" => xml.skip()?,
                _ => {}
            }
        }
        if package.sheets.is_empty() {
            return Err(xml.damaged("it lists no sheet that the archive holds"));
        }
        xml.finish()?;
        Ok(package)
    }
}

/// The names of the workbook part and of the shared strings.
fn find_parts(archive: &Archive) -> Result<(String, Option<String>)> {
    let not_xlsx = WorkbookError::NotXlsx(if archive.contains("content.xml") {
        "it is an OpenDocument file"
    } else if archive.contains("xl/workbook.bin") {
        "it is a binary .xlsb workbook"
    } else {
        "the zip archive holds no workbook"
    });
    if !archive.contains(CONTENT_TYPES) {
        return Err(not_xlsx);
    }
    let (mut workbook, mut strings, mut by_default) = (None, None, false);
    let (mut xml, root) = Xml::open(archive.part(CONTENT_TYPES)?)?;
    while (workbook.is_none() || strings.is_none()) && xml.child(root)?.is_some() {
        let kind = xml.attribute("ContentType")?.unwrap_or_default();
        let slot = if WORKBOOK_TYPES.iter().any(|suffix| kind.ends_with(suffix)) {
            by_default = true;
            &mut workbook
        } else if kind.ends_with("spreadsheetml.sharedStrings+xml") {
            &mut strings
        } else {
            continue;
        };
        if slot.is_none() {
            *slot = xml.attribute("PartName")?.map(|name| resolve("", &name));
        }
    }
    xml.finish()?;
    let workbook = workbook.or_else(|| by_default.then(|| "xl/workbook.xml".to_owned()));
    Ok((workbook.ok_or(not_xlsx)?, strings))
}

/// What a part links to, by id.
pub(super) fn relationships(
    archive: &Archive,
    part: &str,
    budget: &mut Budget,
) -> Result<HashMap<String, Relationship>> {
    let (folder, file) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    let (mut xml, root) = Xml::open(archive.part(&format!("{folder}_rels/{file}.rels"))?)?;
    let mut found = HashMap::new();
    while xml.child(root)?.is_some() {
        let id = xml.attribute("Id")?.unwrap_or_default().into_owned();
        let target = xml.attribute("Target")?.unwrap_or_default();
        let target = match xml.attribute("TargetMode")?.as_deref() {
            Some("External") => target.into_owned(),
            _ => resolve(folder, &target),
        };
        let is_chart = xml.attribute("Type")?.is_some_and(|kind| kind.ends_with("chartsheet"));
        budget.hold(id.len() + target.len() + 192)?;
        found.insert(id, Relationship { target, is_chart });
    }
    xml.finish()?;
    Ok(found)
}

fn resolve(folder: &str, target: &str) -> String {
    if let Some(absolute) = target.strip_prefix('/') {
        return absolute.to_owned();
    }
    let mut path = String::from(folder);
    for step in target.split('/') {
        match step {
            "" | "." => {}
            ".." => {
                path.truncate(path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1))
            }
            _ => path.extend([step, "/"]),
        }
    }
    path.pop();
    path
}
