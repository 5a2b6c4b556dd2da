//! The private LibreOffice profile: its settings, and the macro that serves requests.

use std::fmt::Write;

/// The profile's folder inside the engine's.
pub(super) const FOLDER: &str = "profile";
/// The argument that starts the macro.
pub(super) const MACRO: &str = "macro:///Standard.Rollout.Serve";

const LIBRARY: &str = r#"xmlns:library="http://openoffice.org/2000/library""#;

/// Each setting's group, name and value.
const SETTINGS: &[(&str, &str, &str)] = &[
    // Recalculate always, whatever values the file holds.
    ("Office.Calc/Formula/Load", "OOXMLRecalcMode", "0"),
    // Never update links, and run no macro of a document's.
    ("Office.Calc/Content/Update", "Link", "1"),
    ("Office.Calc/Filter/Import/VBA", "Load", "false"),
    ("Office.Common/Security/Scripting", "MacroSecurityLevel", "3"),
    ("Office.Common/Security/Scripting", "BlockUntrustedRefererLinks", "true"),
    ("Office.Common/Security/Scripting", "DisableActiveContent", "true"),
    // The locale decides how formulas read and write dates and numbers as text.
    ("Setup/L10N", "ooSetupSystemLocale", "en-US"),
    ("Setup/L10N", "ooLocale", "en-US"),
    ("Office.Linguistic/General", "DefaultLocale", "en-US"),
    // Leave no copy of a workbook behind for the next one to find.
    ("Office.Recovery/AutoSave", "Enabled", "false"),
    ("Office.Common/History", "PickListSize", "0"),
    ("Office.Common/Misc", "UseLocking", "false"),
    // Skip the work of a first start and of an upgrade.
    ("Setup/Office", "ooSetupInstCompleted", "true"),
    ("Setup/Product", "ooSetupLastVersion", "999.0"),
];

/// The profile's files, by their paths in the engine's folder.
pub(super) fn files(build: Option<&str>) -> impl Iterator<Item = (String, String)> {
    let libraries = format!(
        r#"<library:libraries {LIBRARY}><library:library library:name="Standard" library:link="false"/></library:libraries>"#
    );
    let library = format!(
        r#"<library:library {LIBRARY} library:name="Standard"><library:element library:name="Rollout"/></library:library>"#
    );
    let module = format!(
        r#"<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Rollout" script:language="StarBasic"><![CDATA[{}]]></script:module>"#,
        include_str!("serve.bas")
    );
    let files = [
        ("registrymodifications.xcu", settings()),
        ("basic/script.xlc", libraries),
        ("basic/Standard/script.xlb", library),
        ("basic/Standard/Rollout.xba", module),
    ];
    // LibreOffice restarts itself once if the profile does not know its build.
    let build = build.map(|build| ("extensions/buildid", format!("{build}\n")));
    files.into_iter().chain(build).map(|(name, text)| (format!("{FOLDER}/user/{name}"), text))
}

fn settings() -> String {
    let mut xml = String::from(r#"<oor:items xmlns:oor="http://openoffice.org/2001/registry">"#);
    for (group, name, value) in SETTINGS {
        let _ = write!(
            xml,
            r#"<item oor:path="/org.openoffice.{group}"><prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>"#
        );
    }
    xml + "</oor:items>"
}
