//! What the command does to its model's folder, and when its surroundings fail it.
#![cfg(all(feature = "cpu", unix))]

mod common;

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Stdio;

use common::{Desk, spread};

const TRAIN: &str = "train table.csv --target y --epochs 5 --out model";

fn desk() -> Desk {
    let desk = Desk::new();
    let line = |row| format!("{:.3},{:.3}\n", spread(row, 2.0), spread(row, 2.0) + spread(row, 3.0));
    desk.write("table.csv", format!("x,y\n{}", (0..60).map(line).collect::<String>()));
    desk
}

#[test]
fn the_model_is_written_though_nobody_reads_the_messages() {
    let desk = desk();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = desk.command(TRAIN).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
    assert!(status.success() && desk.path("model/model.json").exists(), "{status}");
}

#[test]
fn a_folder_stays_itself_with_its_modes() {
    let desk = desk();
    fs::create_dir(desk.path("model")).unwrap();
    fs::set_permissions(desk.path("model"), Permissions::from_mode(0o700)).unwrap();
    let identity = || desk.path("model").metadata().map(|found| (found.ino(), found.mode() & 0o777)).unwrap();
    let before = identity();
    let mut from_within = desk.command("train ../table.csv --target y --epochs 5 --out .");
    assert!(from_within.current_dir(desk.path("model")).output().unwrap().status.success());
    assert_eq!(identity(), before);

    let weights = desk.path("model/weights.safetensors");
    fs::set_permissions(&weights, Permissions::from_mode(0o600)).unwrap();
    desk.exits(0, &format!("{TRAIN} --force"));
    assert_eq!((identity(), weights.metadata().unwrap().mode() & 0o777), (before, 0o600));
    assert_eq!(fs::read_dir(desk.path("model")).unwrap().count(), 4);
}

#[test]
fn a_truncated_checkpoint_stops_a_resumed_training_unless_it_may_be_replaced() {
    let desk = desk();
    desk.exits(0, TRAIN);
    let manifest: serde_json::Value = serde_json::from_slice(&desk.read("model/model.json")).unwrap();
    desk.write("other.checkpoints/fseb-training", manifest["fingerprint"].as_str().unwrap());
    desk.write("other.checkpoints/predictor-0.safetensors", b"\x40\0\0\0");
    let resume = TRAIN.replace("model", "other --resume");
    desk.says(1, &resume, &["predictor-0.safetensors", "delete this file"]);
    desk.exits(0, &format!("{resume} --force"));
    assert!(desk.read("other/weights.safetensors") == desk.read("model/weights.safetensors"));
}

#[test]
fn a_table_is_read_from_a_pipe() {
    let desk = desk();
    desk.exits(0, TRAIN);
    let mut child = desk.command("predict model -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), &desk.read("table.csv")).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, desk.exits(0, "predict model table.csv")[0].as_bytes());
}
