//! Builds the files of the npm package in, if `FSEB_WEB_RUNTIME` names their folder.

fn main() {
    println!("cargo::rerun-if-env-changed=FSEB_WEB_RUNTIME");
    println!("cargo::rustc-check-cfg=cfg(has_runtime)");
    if std::env::var_os("FSEB_WEB_RUNTIME").is_some() {
        println!("cargo::rustc-cfg=has_runtime");
    }
}
