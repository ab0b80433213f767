//! `fseb train` under `mpirun`.

use crate::common::Desk;

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_to_run_as_several_ranks() {
    let output = Desk::new()
        .command("train table.csv --target y --out model")
        .env("OMPI_COMM_WORLD_SIZE", "2")
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("feature `mpi`"));
}

#[cfg(feature = "mpi")]
#[test]
fn two_ranks_print_once_end_when_one_dies_and_resume_to_the_same_model() {
    use std::process::{Command, Stdio};

    let desk = Desk::new();
    let row = |row| {
        format!(
            "{},{}\n",
            crate::common::spread(row, 0.618),
            ["low", "high"][usize::from(crate::common::spread(row, 0.618) > 0.5)]
        )
    };
    desk.write("rows.csv", format!("x,class\n{}", (0..60).map(row).collect::<String>()));
    let mpirun = |flags: &str| {
        let script =
            format!("echo $$ > pid-$OMPI_COMM_WORLD_RANK$PMI_RANK; exec \"$0\" train rows.csv --epochs 20 {flags}");
        let mut command = Command::new("mpirun");
        command.args(["-n", "2", "sh", "-c", &script, env!("CARGO_BIN_EXE_fseb")]).current_dir(desk.path(""));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let finish = |child: std::process::Child| {
        let output = child.wait_with_output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    };

    let (succeeded, printed) = finish(mpirun("--target class --out unbroken"));
    assert!(succeeded && printed.matches("On held-out rows").count() == 1, "{printed}");
    let (succeeded, printed) = finish(mpirun("--target absent --out other"));
    assert!(!succeeded && printed.matches("error: ").count() == 1 && printed.contains("absent"), "{printed}");

    let mut job = mpirun("--target class --out resumed");
    let is_checkpoint = |file: std::fs::DirEntry| file.path().extension().is_some_and(|end| end == "safetensors");
    while !desk.path("resumed.checkpoints").read_dir().is_ok_and(|files| files.flatten().any(is_checkpoint)) {
        assert!(job.try_wait().unwrap().is_none(), "it ended before its first checkpoint");
        std::thread::yield_now();
    }
    assert!(
        Command::new("sh").args(["-c", "kill -9 $(cat pid-1)"]).current_dir(desk.path("")).status().unwrap().success()
    );
    assert!(!finish(job).0 && !desk.path("resumed").exists());

    for expected in ["going on from the checkpoints", "already finished"] {
        let (succeeded, printed) = finish(mpirun("--target class --out resumed --resume"));
        assert!(succeeded && printed.matches(expected).count() == 1, "{printed}");
    }
    assert!(desk.read("resumed/weights.safetensors") == desk.read("unbroken/weights.safetensors"));
}
