//! Harbor's own validator, run with no network. Linux only.

use std::path::Path;
use std::process::Command;

/// Validates every file of an ATIF export. Gives their number, or the validator's complaints.
pub fn validate(folder: &Path) -> Result<usize, String> {
    let python = std::env::var_os("ROLLOUT_TEST_HARBOR_PYTHON")
        .expect("ROLLOUT_TEST_HARBOR_PYTHON must name a Python that has harbor");
    let mut command = Command::new("unshare");
    command.args(["--net", "--map-current-user"]).arg(python).env("HARBOR_TELEMETRY", "0");
    let ran = command.args(["-c", include_str!("validate_atif.py")]).arg(folder).output().unwrap();
    let count = String::from_utf8_lossy(&ran.stdout).trim().parse().ok();
    count
        .filter(|_| ran.status.success())
        .ok_or_else(|| String::from_utf8_lossy(&ran.stderr).into())
}
