//! The crates depend on each other as docs/architecture.md says.

use std::process::Command;

use serde_json::Value;

/// A row of the table of crates.
struct Crate {
    name: &'static str,
    layer: u8,
    may_use_burn: bool,
}

/// The table of crates, as the manual has it. `xtask` has no layer, and counts as the lowest.
fn documented_crates() -> Vec<Crate> {
    let lines = include_str!("../../../docs/architecture.md").lines();
    let rows = lines.skip_while(|line| !line.starts_with("| Layer")).skip(2).take_while(|line| line.starts_with('|'));
    let parse = |row: &'static str| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let layer = if cells[1].is_empty() { 0 } else { cells[1].parse().unwrap() };
        Crate { name: cells[2].split('`').nth(1).unwrap(), layer, may_use_burn: cells[4] == "yes" }
    };
    rows.map(parse).collect()
}

const BACKENDS: [&str; 5] = ["cpu", "kernels", "ndarray", "wgpu", "cuda"];

#[test]
fn dependencies_point_down_and_turn_on_no_backend() {
    let output =
        Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--offline", "--format-version=1"]).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let crates = documented_crates();
    let place = |name: &Value| crates.iter().find(|known| name == known.name);
    assert_eq!(metadata["packages"].as_array().unwrap().len(), crates.len());

    for package in metadata["packages"].as_array().unwrap() {
        let &Crate { name, layer, may_use_burn } = place(&package["name"]).unwrap();
        for dependency in package["dependencies"].as_array().unwrap().iter().filter(|entry| entry["kind"].is_null()) {
            let (other, features) = (dependency["name"].as_str().unwrap(), &dependency["features"]);
            if let Some(&Crate { layer: other_layer, may_use_burn: uses_burn, .. }) = place(&dependency["name"]) {
                assert!(other_layer < layer && (may_use_burn || !uses_burn), "{name} depends on {other}");
                let backend = |feature: &Value| BACKENDS.iter().any(|backend| feature == backend);
                assert!(!features.as_array().unwrap().iter().any(backend), "{name} turns on a backend of {other}");
            } else if other == "burn" {
                assert!(may_use_burn && dependency["uses_default_features"] == false, "{name} depends on Burn");
                assert_eq!(features, &Value::from(["std", "optim", "autodiff"]), "{name} turns on features of Burn");
            }
        }
    }
}
