//! A model that was saved on one backend predicts the same on every other that is built.

mod common;

use common::Desk;
use fseb::Backend;

#[test]
fn a_saved_model_loads_on_every_backend() {
    assert_as_recorded("format-1/values");
}

#[test]
fn an_embedding_gives_the_same_on_every_backend() {
    assert_as_recorded("format-2/embedded");
}

fn assert_as_recorded(model: &str) {
    let (desk, fixtures) = (Desk::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../fseb/tests"));
    let of_model =
        ["/model.json", "/calibration.json", "/weights.safetensors", ".csv"].map(|file| format!("{model}{file}"));
    for file in of_model.iter().map(String::as_str).chain(["format-1/rows.csv"]) {
        desk.write(file, std::fs::read(format!("{fixtures}/{file}")).unwrap());
    }
    let recorded: Vec<common::Row> =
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
