//! What a build of one package compiles.

use std::collections::BTreeSet;

use crate::workspace::{cargo, packages, sources};

/// Each crate that a selection of packages builds, as its name, its version and its features.
fn built(selection: &str, edges: &str) -> BTreeSet<[String; 3]> {
    let tree = cargo(&format!("tree {selection} --edges {edges} --prefix none --format {{p}}|{{f}}"));
    let parse = |line: &str| {
        let (package, features) = line.trim_end_matches(" (*)").split_once('|')?;
        let mut words = package.split(' ');
        Some([words.next()?, words.next()?, features].map(String::from))
    };
    tree.lines().filter_map(parse).collect()
}

#[test]
fn the_command_the_experiments_and_the_wheel_share_the_build_of_the_tests() {
    let of_tests = built("--workspace", "normal,build,dev");
    for selection in ["--package fseb-cli", "--package fseb-experiments", "--package fseb-python --features python"] {
        let of_package = built(selection, "normal,build");
        let is_shared = |name: &str| name != "fseb-python" && of_tests.iter().any(|[other, ..]| other == name);
        let differing: Vec<_> = of_package.difference(&of_tests).filter(|[name, ..]| is_shared(name)).collect();
        assert!(differing.is_empty(), "with {selection}, `fseb-features` must add features to {differing:#?}");
    }
}

#[test]
fn a_program_that_only_predicts_builds_no_loss_optimiser_or_solver() {
    let names = |features: &str| -> BTreeSet<_> {
        let selection = format!("--package fseb --no-default-features --features {features}");
        built(&selection, "normal,build").into_iter().map(|[name, ..]| name).collect()
    };
    let (to_predict, to_train) = (names("cpu,text,parquet"), names("cpu,hub"));
    for name in ["fseb-objectives", "fseb-train", "burn-optim", "fseb-kernel", "faer", "fseb-report", "ureq"] {
        assert!(to_train.contains(name) && !to_predict.contains(name), "{name}");
    }
}

/// Crates without unit tests set `test = false`, which saves a build. Cargo then passes over any that are added.
#[test]
fn every_crate_that_has_unit_tests_builds_them() {
    for package in packages() {
        let mut targets = package["targets"].as_array().unwrap().iter();
        let builds_them = targets.any(|target| target["kind"][0] != "test" && target["test"] == true);
        let has_them = sources(&package).iter().any(|(_, text)| text.contains("#[test]"));
        assert!(builds_them || !has_them, "remove `test = false` from {}", package["manifest_path"]);
    }
}
