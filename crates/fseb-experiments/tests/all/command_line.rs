//! `reproduce` and `bench`, as a user runs them.

use crate::common::{rows, run, succeed};
use fseb_train::Backend;
use serde_json::Value;

#[test]
fn every_method_and_likelihood_finishes_on_every_backend_with_the_same_result() {
    let backends = [Backend::Cpu, Backend::Ndarray, Backend::Wgpu].into_iter().filter(|backend| backend.is_built());
    let nlls = backends.map(|backend| {
        let folder = tempfile::tempdir().unwrap();
        succeed(folder.path(), &format!("reproduce two-moons regression-1d --tier smoke --backend {backend}"));
        let rows = [rows(folder.path(), "two-moons"), rows(folder.path(), "regression-1d")].concat();
        rows.iter().map(|row| row["nll"].as_f64().unwrap()).collect::<Vec<_>>()
    });
    let nlls: Vec<_> = nlls.collect();
    assert!(nlls[0].len() == 7 && nlls[0][..5].iter().all(|&nll| nll < 2.0_f64.ln()), "{nlls:?}");
    assert!(nlls.iter().all(|found| found.iter().zip(&nlls[0]).all(|(a, b)| (a - b).abs() < 2e-3)), "{nlls:?}");
}

#[test]
fn uci_writes_a_row_for_each_split_and_keeps_the_test_rows_out_of_validation() {
    let run = |score_on: &str, test_target: f32| {
        let folder = tempfile::tempdir().unwrap();
        let (_, test) = fseb_datasets::Uci::splits(100).next().unwrap();
        let line = |row: usize| {
            let inputs = (1..=8).map(|column| format!("{} ", ((row * column) as f32).sin())).collect::<String>();
            format!("{inputs}{}\n", if test.contains(&row) { test_target } else { (row as f32).sin() })
        };
        std::fs::create_dir_all(folder.path().join("uci/energy")).unwrap();
        std::fs::write(folder.path().join("uci/energy/data.txt"), (0..100).map(line).collect::<String>()).unwrap();
        let setup = format!("--set setup.datasets=['energy'] --set setup.score_on={score_on} --set train.epochs=2");
        succeed(folder.path(), &format!("reproduce uci --tier smoke --method eb-map {setup}"));
        rows(folder.path(), "uci")
    };
    let rows = run("test", 0.0);
    let names: Vec<_> =
        rows.iter().map(|row| format!("{} {} {}", row["dataset"], row["ensemble"], row["split"])).collect();
    assert_eq!(names, [r#""energy" 1 0"#, r#""energy" 1 1"#, r#""energy" 5 0"#, r#""energy" 5 1"#]);
    assert_eq!([&rows[0]["train_n"], &rows[0]["n"]], [81, 10]);

    let other = &run("test", 50.0)[0];
    assert!(other["rmse"].as_f64().unwrap() > 45.0);
    assert_eq!(other["calibrated_interval_width"], rows[0]["calibrated_interval_width"]);
    assert_eq!(run("validation", 0.0)[0]["calibrated_nll"], run("validation", 50.0)[0]["calibrated_nll"]);
}

#[test]
fn the_default_run_writes_rows_figures_and_a_report_and_can_be_repeated_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let scores = || {
        let printed = succeed(
            folder.path(),
            "reproduce --tier smoke --seeds 2 --method ps-map,eb-map --set train.epochs=2 --again",
        );
        assert!(printed.contains("| eb-map | box") && printed.contains('±'), "{printed}");
        let mut rows = [rows(folder.path(), "two-moons"), rows(folder.path(), "digits")].concat();
        for row in &mut rows {
            assert!(row["train_seconds"].as_f64().unwrap() > 0.0);
            row.as_object_mut().unwrap().retain(|key, _| !key.ends_with("_seconds"));
        }
        rows
    };
    let rows = scores();
    assert_eq!(rows, scores());
    let names: Vec<_> =
        rows[..4].iter().map(|row| format!("{} {} {}", row["method"], row["context"], row["seed"])).collect();
    assert_eq!(names, [r#""ps-map" "none" 0"#, r#""ps-map" "none" 1"#, r#""eb-map" "box" 0"#, r#""eb-map" "box" 1"#]);
    assert_ne!(rows[0]["nll"], rows[1]["nll"]);
    for key in ["accuracy", "selective_auc_paper", "ece", "ood_auroc"] {
        assert!(rows.iter().all(|row| (0.0..=1.0).contains(&row[key].as_f64().unwrap())), "{key}");
    }

    let read = |name: &str| std::fs::read_to_string(folder.path().join("results/two-moons").join(name)).unwrap();
    assert!(read("report.html").contains(&read("figure-1.svg")));
}

#[test]
fn bench_prints_one_json_object() {
    let folder = tempfile::tempdir().unwrap();
    let printed =
        succeed(folder.path(), "bench --net mlp --method eb-map --batch 4 --context-batch 2 --steps 3 --json");
    let timing: Value = serde_json::from_str(&printed).unwrap();
    assert!(timing["step_seconds"].as_f64().unwrap() > 0.0 && timing["steps"] == 3);
}

#[test]
fn mistakes_get_one_message_and_their_exit_code() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("taken"), "rows = [").unwrap();
    for (arguments, code, expected) in [
        ("reproduce two-moon", 2, "two-moons"),
        ("reproduce --backend gpu", 2, "cpu, ndarray, wgpu, cuda"),
        ("reproduce --set train.epoch=1", 2, "`epoch`"),
        ("reproduce --set prior.strength=-1", 2, "--set: strength"),
        ("reproduce --set ensemble=0", 2, "`ensemble`"),
        ("reproduce digits --row eb", 2, "\"ps-map\""),
        ("reproduce --seeds 0", 2, "--seeds"),
        ("reproduce --recipe taken", 2, "exactly one"),
        ("reproduce digits --recipe absent.toml", 1, "absent.toml"),
        ("reproduce digits --recipe taken", 1, "line 1"),
        ("reproduce digits --out taken", 1, "--out"),
        ("reproduce digits --set context=blur", 2, "box, shuffle"),
        ("reproduce digits --tier smoke --set train.learning_rate=1e30", 1, "diverged"),
        ("bench --net vgg --method eb-map --engine sse", 2, "stock"),
    ] {
        let output = run(folder.path(), arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(code) && message.contains(expected), "{arguments}: {message}");
        assert!(output.stdout.is_empty() && message.matches("error:").count() == 1, "{arguments}: {message}");
    }
}
