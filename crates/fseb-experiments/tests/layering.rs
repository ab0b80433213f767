//! The crates depend on each other as docs/architecture.md says.

use std::process::Command;

use serde_json::Value;

/// Each crate, its layer, and whether it may use Burn.
const CRATES: &[(&str, u8, bool)] = &[
    ("fseb-kernel", 0, false),
    ("fseb-metrics", 0, false),
    ("fseb-data", 0, false),
    ("fseb-cpu", 0, true),
    ("fseb-context", 1, false),
    ("fseb-datasets", 1, false),
    ("fseb-report", 1, false),
    ("fseb-objectives", 2, true),
    ("fseb-models", 3, true),
    ("fseb-train", 3, true),
    ("fseb", 4, true),
    ("fseb-mpi", 4, true),
    ("fseb-cli", 5, true),
    ("fseb-experiments", 5, true),
    ("xtask", 0, false),
];

const BACKENDS: [&str; 5] = ["cpu", "kernels", "ndarray", "wgpu", "cuda"];

#[test]
fn dependencies_point_down_and_turn_on_no_backend() {
    let output =
        Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--offline", "--format-version=1"]).output();
    let metadata: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let place = |name: &Value| CRATES.iter().find(|known| name == known.0);
    assert_eq!(metadata["packages"].as_array().unwrap().len(), CRATES.len());

    for package in metadata["packages"].as_array().unwrap() {
        let &(name, layer, may_use_burn) = place(&package["name"]).unwrap();
        for dependency in package["dependencies"].as_array().unwrap().iter().filter(|entry| entry["kind"].is_null()) {
            let (other, features) = (dependency["name"].as_str().unwrap(), &dependency["features"]);
            if let Some(&(_, other_layer, uses_burn)) = place(&dependency["name"]) {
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
