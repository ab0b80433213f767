//! The experiment on a user's own data, and sweeps.

use std::io::Cursor;

use crate::common::{copy_dinov2, rows, run, succeed, write};

/// Two rings, which the sign of `x` tells apart. `scale` moves them away from where the training rows lie.
fn table(count: usize, scale: f32) -> String {
    let line = |row: usize| {
        let (side, angle) = (2.0 * (row % 2) as f32 - 1.0, row as f32);
        let [x, y] = [side + 0.4 * angle.cos(), 0.4 * angle.sin()].map(|value| value * scale);
        format!("{x},{y},{},{},{}\n", ["north", "south", "east"][row % 3], ["left", "right"][row % 2], 3.0 * x + y)
    };
    format!("x,y,shop,side,price\n{}", String::from_iter((0..count).map(line)))
}

#[test]
fn every_method_is_compared_on_a_table_with_its_outside_set() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "data.csv", table(300, 1.0));
    write(folder.path(), "far.csv", table(50, 4.0));
    let printed =
        succeed(folder.path(), "reproduce own --data data.csv --target side --outside far.csv --tier smoke --seeds 2");
    assert!(printed.contains("less the baseline (ps-map)"), "{printed}");
    assert!(printed.contains("Each run is scored on 60 examples."), "{printed}");

    let rows = rows(folder.path(), "own");
    assert_eq!(rows.len(), 10 * 2);
    assert!(rows.iter().all(|row| row["accuracy"] == 1.0 && row["ood_n"] == 50), "{printed}");
    let of = |method: &str, key: &str| rows.iter().find(|row| row["method"] == method).unwrap()[key].as_f64().unwrap();
    // An ordinary network is surest far from the data.
    assert!(of("ps-map", "ood_auroc") < 0.5 && of("outlier-exposure", "ood_auroc") > 0.6, "{printed}");
    assert!(of("mahalanobis", "ood_auroc") > 0.9 && of("nearest-neighbour", "ood_auroc") > 0.8, "{printed}");
    assert!(of("eb-map", "automatic_scale") > 0.0 && (0.5..1.0).contains(&of("eb-map", "kernel_trace")));
}

#[test]
fn a_list_is_swept_on_a_number_and_changed_data_is_run_again() {
    let folder = tempfile::tempdir().unwrap();
    let reproduce =
        "reproduce own --data data.csv --target price --tier smoke --method eb-map --set prior.strength=[0.001,10]";
    write(folder.path(), "data.csv", table(300, 1.0));
    succeed(folder.path(), reproduce);
    let errors = Vec::from_iter(rows(folder.path(), "own").iter().map(|row| row["rmse"].as_f64().unwrap()));
    assert!(errors.len() == 2 && 2.0 * errors[0] < errors[1], "{errors:?}");

    assert!(succeed(folder.path(), reproduce).contains("already done"));
    write(folder.path(), "data.csv", table(302, 1.0));
    assert!(!succeed(folder.path(), reproduce).contains("already done"));
    assert_eq!(run(folder.path(), "reproduce own --data data.csv").status.code(), Some(2));
}

#[test]
fn features_of_unit_length_do_not_tell_a_row_from_its_multiple() {
    let folder = tempfile::tempdir().unwrap();
    // With no hidden layer, the features are the standardised columns. The two classes have a mean of zero together.
    let rows_at = |scale: f32| {
        let line = |row: usize| {
            let (side, angle) = (2.0 * (row % 2) as f32 - 1.0, (row / 2) as f32);
            let [x, y] = [1.0 + 0.4 * angle.cos(), angle.sin()].map(|value| value * side * scale);
            format!("{x},{y},{}\n", ["left", "right"][row % 2])
        };
        format!("x,y,side\n{}", String::from_iter((0..600).map(line)))
    };
    write(folder.path(), "data.csv", rows_at(1.0));
    write(folder.path(), "far.csv", rows_at(3.0));
    let settings = "--set setup.network={hidden=[],activation='relu'} --set rival.unit_length=[false,true]";
    let reproduce = "reproduce own --data data.csv --target side --outside far.csv --tier smoke --method mahalanobis";
    succeed(folder.path(), &format!("{reproduce} {settings}"));
    let aurocs = Vec::from_iter(rows(folder.path(), "own").iter().map(|row| row["ood_auroc"].as_f64().unwrap()));
    assert!(aurocs[0] > 0.9 && (0.3..0.7).contains(&aurocs[1]), "{aurocs:?}");
}

/// A folder whose `images` has a class of red ones and a class of green ones.
fn with_images() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (class, name) in ["red", "green"].into_iter().enumerate() {
        for index in 0..40_u8 {
            let pixel = |x: u32, _| {
                image::Rgb(std::array::from_fn(|channel| if channel == class { 150 + index } else { 5 * x as u8 }))
            };
            let mut file = Cursor::new(Vec::new());
            image::RgbImage::from_fn(12 + u32::from(index), 16, pixel)
                .write_to(&mut file, image::ImageFormat::Png)
                .unwrap();
            write(folder.path(), &format!("images/{name}/{index}.png"), file.into_inner());
        }
    }
    folder
}

#[test]
fn a_head_on_a_frozen_encoder_learns_images_whose_features_are_kept() {
    let folder = with_images();
    copy_dinov2(folder.path());
    let reproduce = "reproduce own --data images --tier smoke --method ps-map --set train.epochs=20 \
        --set setup.network=dinov2 --set setup.pretrained=true --set setup.side=12";
    succeed(folder.path(), reproduce);
    assert_eq!(rows(folder.path(), "own")[0]["accuracy"], 1.0);

    let kept = std::fs::read_dir(folder.path().join("results/own/features")).unwrap().next().unwrap().unwrap();
    std::fs::write(kept.path(), "damaged").unwrap();
    let error = String::from_utf8(run(folder.path(), &format!("{reproduce} --again")).stderr).unwrap();
    assert!(error.contains("is damaged; delete it"), "{error}");
}

#[test]
fn a_folder_of_images_is_learnt() {
    let folder = with_images();
    succeed(folder.path(), "reproduce own --data images --tier smoke --method eb-map,laplace --set train.epochs=20");
    let rows = rows(folder.path(), "own");
    assert!(rows.len() == 2 && rows.iter().all(|row| row["accuracy"] == 1.0), "{rows:?}");
}
