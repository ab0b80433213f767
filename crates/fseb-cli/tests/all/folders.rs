//! What the command does to its model's folder, and when its surroundings fail it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::common::{Desk, spread};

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

#[test]
fn a_desktops_own_files_do_not_occupy_a_folder() {
    let desk = desk();
    desk.write("model/.DS_Store", "");
    desk.exits(0, TRAIN);
}

#[test]
fn the_calibration_of_another_training_is_refused() {
    let desk = desk();
    desk.exits(0, TRAIN);
    desk.exits(0, &TRAIN.replace("model", "other --seed 1"));
    desk.write("model/calibration.json", desk.read("other/calibration.json"));
    desk.says(1, "predict model table.csv", &["calibration.json", "another model's"]);
}

/// Kills the command at each of its renames and deletions in turn. Nothing else changes what a folder holds.
#[test]
#[ignore = "it needs strace"]
fn a_kill_at_any_point_of_a_save_leaves_the_old_or_the_new_model() {
    let desk = desk();
    let train = "train table.csv --target y --epochs 1 --model linear --force --out model";
    let replace = format!("{train} --seed 1");
    let predictions = || desk.rows("predict model table.csv");
    desk.exits(0, &replace);
    let new = predictions();
    let mut outcomes = Vec::new();
    for calls in ["/^rename", "/^unlink", "/^rmdir"] {
        for count in 1.. {
            desk.exits(0, train);
            let old = predictions();
            let mut killed = std::process::Command::new("strace");
            killed.args(["-o", "/dev/null", "-e", &format!("inject={calls}:signal=KILL:when={count}")]);
            killed.arg(env!("CARGO_BIN_EXE_fseb")).args(replace.split(' ')).current_dir(desk.path(""));
            let output = killed.output().unwrap();
            if output.status.success() {
                break;
            }
            assert_eq!(output.status.signal(), Some(9), "{}", String::from_utf8_lossy(&output.stderr));
            let found = predictions();
            assert!(found == old || found == new, "{calls} {count}");
            outcomes.push(found == new);
            desk.exits(0, &format!("{replace} --resume"));
            assert!(predictions() == new && fs::read_dir(desk.path("model")).unwrap().count() == 4, "{calls} {count}");
        }
    }
    assert!(outcomes.contains(&false) && outcomes.contains(&true), "{outcomes:?}");
}

#[test]
fn the_variables_of_a_cluster_do_not_concern_a_prediction() {
    let desk = desk();
    desk.exits(0, TRAIN);
    for line in ["--version", "predict model table.csv"] {
        let mut command = desk.command(line);
        command.envs([("OMPI_COMM_WORLD_SIZE", "4"), ("OMPI_COMM_WORLD_RANK", "1")]);
        assert_eq!(command.output().unwrap().stdout, desk.exits(0, line)[0].as_bytes());
    }
}
