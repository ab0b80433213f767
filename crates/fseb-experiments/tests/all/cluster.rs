//! `reproduce` under `mpirun`.

use crate::common::rows;

const MOONS: &str = "reproduce two-moons --tier smoke";

#[test]
fn ranks_share_a_run_and_the_first_alone_reports_it() {
    let folder = tempfile::tempdir().unwrap();
    for already_done in [0, 5] {
        let mut mpirun = std::process::Command::new("mpirun");
        mpirun.args(["-n", "2", env!("CARGO_BIN_EXE_fseb-experiments")]).args(MOONS.split(' ')).current_dir(&folder);
        let output = mpirun.args(["--checkpoint-every", "0"]).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && printed.matches("Report:").count() == 1, "{printed}");
        assert_eq!(printed.matches("already done").count(), already_done, "{printed}");
    }
    let is_good = |row: &serde_json::Value| row["backend"] == "cpu, 2 ranks" && row["accuracy"].as_f64() > Some(0.7);
    assert_eq!(rows(folder.path(), "two-moons").iter().filter(|row| is_good(row)).count(), 5);
}
