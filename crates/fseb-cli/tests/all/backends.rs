//! A model that was saved on one backend predicts the same on every other that is built.

use crate::common::Desk;
use fseb::Backend;

#[test]
fn a_saved_model_loads_on_every_backend() {
    assert_as_recorded("format-1/values");
}

#[test]
fn an_embedding_gives_the_same_on_every_backend() {
    assert_as_recorded("format-2/embedded");
}

#[test]
fn the_transformers_give_the_same_on_every_backend() {
    let desk = Desk::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb-predict/tests");
    for (model, data) in [("text", "format-2/messages.csv"), ("transformer", "format-1/photo.png")] {
        let recorded = csv::Reader::from_path(format!("{fixtures}/format-2/{model}.csv")).unwrap();
        let recorded: Vec<crate::common::Row> = recorded.into_deserialize().map(Result::unwrap).collect();
        for file in ["model.json", "calibration.json", "weights.safetensors"] {
            desk.write(
                &format!("{model}/{file}"),
                std::fs::read(format!("{fixtures}/format-2/{model}/{file}")).unwrap(),
            );
        }
        desk.write(data, std::fs::read(format!("{fixtures}/{data}")).unwrap());
        for backend in Backend::ALL.iter().filter(|backend| backend.is_built()) {
            let rows = desk.rows(&format!("predict {model} {data} --backend {backend}"));
            assert_eq!(rows.len(), recorded.len(), "{backend}");
            for (found, recorded) in rows.iter().zip(&recorded) {
                assert_eq!(found["reason"], recorded["reason"], "{backend}");
                for column in ["confidence", "uncertainty"] {
                    let [found, recorded] = [found, recorded].map(|row| row[column].parse::<f64>().unwrap());
                    assert!((found - recorded).abs() < 2e-3, "{backend}: the {column} is {found}, not {recorded}");
                }
            }
        }
    }
}

fn assert_as_recorded(model: &str) {
    let (desk, fixtures) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb-predict/tests"));
    let of_model =
        ["/model.json", "/calibration.json", "/weights.safetensors", ".csv"].map(|file| format!("{model}{file}"));
    for file in of_model.iter().map(String::as_str).chain(["format-1/rows.csv"]) {
        desk.write(file, std::fs::read(format!("{fixtures}/{file}")).unwrap());
    }
    let recorded: Vec<crate::common::Row> =
        csv::Reader::from_path(desk.path(&format!("{model}.csv"))).unwrap().deserialize().map(Result::unwrap).collect();
    for backend in Backend::ALL {
        let line = format!("predict {model} format-1/rows.csv --backend {backend}");
        if !backend.is_built() {
            desk.says(1, &line, &["cargo feature"]);
            continue;
        }
        let rows = desk.rows(&line);
        assert_eq!(rows.len(), recorded.len(), "{backend}");
        for (found, recorded) in rows.iter().zip(&recorded) {
            let [found, recorded] = [found, recorded].map(|row| row["prediction"].parse::<f64>().unwrap());
            assert!((found - recorded).abs() < 2e-3, "{backend}");
        }
    }
}

#[test]
fn devices_has_a_line_for_every_backend_and_auto_takes_no_software_renderer() {
    let [printed, _] = Desk::new().exits(0, "devices");
    let lines = |backend: String| printed.lines().filter(move |line| line.starts_with(&backend));
    for backend in Backend::ALL {
        let first = lines(backend.to_string()).next().unwrap();
        assert_eq!(first.contains("not in this build"), !backend.is_built(), "{printed}");
    }
    let chosen = printed.trim().rsplit(' ').next().unwrap();
    assert!(lines(chosen.into()).any(|line| line.contains(" GPU: ") || line.contains(" processor: ")), "{printed}");
    assert!(printed.lines().all(|line| !line.contains("llvmpipe") || line.contains("software renderer")), "{printed}");
}

#[test]
fn the_backends_on_the_processor_pass_their_check() {
    let desk = Desk::new();
    // On a software driver, the autotuning of a GPU backend would take many minutes.
    for backend in [Backend::Cpu, Backend::Ndarray] {
        let nets = "--net mlp --net embedding --net text-encoder --net photo-encoder";
        let line = format!("check-backend {backend} {nets} --method eb-map --method ps-vi --batch 4 --steps 1");
        if !backend.is_built() {
            desk.says(1, &line, &["cargo feature"]);
            continue;
        }
        let [printed, _] = desk.exits(0, &line);
        let result = if backend == Backend::Cpu { "timed" } else { "agrees" };
        let passed: Vec<_> =
            printed.lines().filter(|line| line.ends_with(result)).flat_map(|line| line.split(' ').next()).collect();
        assert_eq!(passed, ["mlp", "mlp", "embedding", "text-encoder", "photo-encoder"], "{printed}");
    }
}

/// On a software driver, the autotuning of a GPU backend would take many minutes.
#[cfg(all(feature = "cpu", feature = "ndarray"))]
#[test]
fn ndarray_fine_tunes_as_the_kernels_do() {
    let desk = Desk::new();
    desk.copy_encoder("bert", "bert");
    let words = ["bill", "parcel", "my help", "late today", "the rain is late"];
    let ticket = |row: usize| format!("{} {} {},{}", words[row % 5], words[row / 5 % 5], words[row / 25], row % 5 % 2);
    desk.write("tickets.csv", crate::common::table("message,team", 0..50, ticket));
    let [expected, found] = [Backend::Cpu, Backend::Ndarray].map(|backend| {
        let flags =
            format!("--model bert --fine-tune --learning-rate 0.003 --epochs 3 --backend {backend} --out {backend}");
        let [_, printed] = desk.exits(0, &format!("train tickets.csv --target team --text message {flags}"));
        let (_, losses) = printed.split_once("the held-out loss is ").unwrap();
        losses.split(' ').next().unwrap().parse::<f64>().unwrap()
    });
    assert!((found / expected - 1.0).abs() < 0.05, "{found} is not {expected}");
}
