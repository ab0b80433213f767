//! The crates are small, and depend on each other as docs/architecture.md says.

use serde_json::Value;

use crate::workspace::{packages, sources};

const MOST_LINES: usize = 8_000;
const BACKENDS: [&str; 5] = ["cpu", "kernels", "ndarray", "wgpu", "cuda"];

/// A row of a table of crates.
struct Crate {
    name: &'static str,
    may_use_burn: bool,
}

/// The crates, in the order of the manual's tables.
fn documented_crates() -> Vec<Crate> {
    let rows = include_str!("../../../docs/architecture.md").lines().filter(|line| line.starts_with("| `"));
    let parse = |row: &'static str| match row.split('|').map(str::trim).collect::<Vec<_>>()[..] {
        ["", name, _job, burn @ ("yes" | "no"), ""] => {
            Some(Crate { name: name.split('`').nth(1)?, may_use_burn: burn == "yes" })
        }
        _ => None,
    };
    rows.filter_map(parse).collect()
}

#[test]
fn a_crate_depends_only_on_those_before_it_and_turns_on_no_backend() {
    let (crates, packages) = (documented_crates(), packages());
    let place = |name: &Value| crates.iter().position(|known| name == known.name);
    assert_eq!(packages.len(), crates.len());

    for package in &packages {
        let own_place = place(&package["name"]).unwrap();
        let Crate { name, may_use_burn } = crates[own_place];
        for dependency in package["dependencies"].as_array().unwrap().iter().filter(|entry| entry["kind"].is_null()) {
            let other = dependency["name"].as_str().unwrap();
            let features = dependency["features"].as_array().unwrap();
            if let Some(other_place) = place(&dependency["name"]) {
                assert!(other_place < own_place, "{name} depends on {other}, which is listed after it");
                assert!(may_use_burn || !crates[other_place].may_use_burn, "{name} builds Burn through {other}");
                let is_backend = |feature: &Value| BACKENDS.iter().any(|backend| feature == backend);
                assert!(!features.iter().any(is_backend), "{name} turns on a backend of {other}");
            } else if other == "burn" {
                assert!(may_use_burn && dependency["uses_default_features"] == false, "{name} depends on Burn");
                let is_basic = |feature: &Value| ["std", "autodiff", "optim"].iter().any(|basic| feature == basic);
                assert!(features.iter().all(is_basic), "{name} turns on features of Burn");
            }
        }
    }
}

#[test]
fn no_crate_is_too_long_to_read() {
    for package in packages() {
        let lines: usize = sources(&package).iter().map(|(_, source)| source.lines().count()).sum();
        assert!((1..=MOST_LINES).contains(&lines), "{} has {lines} lines", package["name"]);
    }
}
