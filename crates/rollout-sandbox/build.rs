//! Compiles `helpers/client.c`, through which a shell's `python` reaches the warm interpreter.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

const SOURCE: &str = "helpers/client.c";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let program = Path::new(&env::var("OUT_DIR")?).join("client");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        match compile(&program) {
            Ok(()) => return Ok(()),
            Err(cause) => println!("cargo::warning=Python will start cold in shells: {cause}"),
        }
    }
    // An empty file stands for no client.
    Ok(fs::write(program, [])?)
}

fn compile(program: &Path) -> Result<(), Box<dyn Error>> {
    let mut compiler = cc::Build::new().opt_level(2).debug(false).try_get_compiler()?.to_command();
    // A program that needs no C library on the machine must not bring one that does.
    if env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static")) {
        compiler.arg("-static");
    }
    let output = compiler.args(["-s", SOURCE, "-o"]).arg(program).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
        return Err(format!("{SOURCE} does not compile: {said}").into());
    }
    Ok(())
}
