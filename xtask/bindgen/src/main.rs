//! `bindgen MODULE FOLDER` writes `fseb.wasm` and `instance.js`, the two generated files of the npm package.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [module, folder] = &arguments[..] else { bail!("give a WebAssembly module and the folder to write to") };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).no_modules(true)?.omit_default_module_path(true);
    let mut output = bindgen.remove_name_section(true).remove_producers_section(true).generate_output()?;

    // The generated script has one instance of the module. Inside a function, it has one for each call.
    let script = format!("export function newInstance() {{\n{}\nreturn wasm_bindgen;\n}}\n", output.js());
    fs::write(folder.join("instance.js"), script)?;
    fs::write(folder.join("fseb.wasm"), output.wasm_mut().emit_wasm())?;
    Ok(())
}
