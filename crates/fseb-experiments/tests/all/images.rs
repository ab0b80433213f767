//! The experiments on images, on a few made-up ones in the official formats.

use std::collections::HashSet;
use std::path::Path;

use crate::common::{rows, succeed, write};
use fseb::{Answer, Format, Model, Policy};
use fseb_data::Seed;
use fseb_datasets::Corruption;
use fseb_models::{Depth, ResNetConfig, Stem, Weights};
use fseb_train::Backend;

const SIDE: u8 = 8;

fn pixels(count: usize) -> impl Iterator<Item = u8> {
    (0..count).map(|index| (index * index / 7) as u8)
}

fn with_data() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: Vec<u8>| write(folder.path(), name, bytes);
    for (name, count) in [("fashion-mnist/train", 24), ("fashion-mnist/t10k", 5), ("mnist/t10k", 7), ("kmnist/t10k", 3)]
    {
        let header = [0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, SIDE, 0, 0, 0, SIDE];
        write(
            &format!("{name}-images-idx3-ubyte"),
            header.into_iter().chain(pixels(usize::from(count) * 64)).collect(),
        );
        write(
            &format!("{name}-labels-idx1-ubyte"),
            [0, 0, 8, 1, 0, 0, 0, count].into_iter().chain((0..count).map(|row| row % 2)).collect(),
        );
    }
    let record = |labels: &[u8]| {
        labels.iter().copied().chain(pixels(3072 + 9).skip(labels[0].into()).take(3072)).collect::<Vec<_>>()
    };
    for (index, name) in ["data_batch_1", "data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5", "test_batch"]
        .iter()
        .enumerate()
    {
        write(&format!("cifar-10/cifar-10-batches-bin/{name}.bin"), [record(&[index as u8]), record(&[9])].concat());
    }
    write("cifar-100/cifar-100-binary/train.bin", [[1, 3], [2, 90], [3, 70]].map(|labels| record(&labels)).concat());

    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let x = words(&[14, 3128, 6, 8, 9, 0, 5, 16, 32, 32, 3, 1, 0x1_0001, b'X'.into(), 2, 3072]);
    let y = words(&[14, 48, 6, 8, 9, 0, 5, 8, 1, 1, 0x1_0001, b'y'.into(), 0x1_0002, 1]);
    write("svhn/test_32x32.mat", [vec![b'M'; 124], vec![0, 1, b'I', b'M'], x, pixels(3072).collect(), y].concat());
    folder
}

fn run_folder(folder: &Path, experiment: &str, row: &serde_json::Value) -> std::path::PathBuf {
    folder.join("results").join(experiment).join("runs").join(row["run"].as_str().unwrap())
}

#[test]
fn a_run_leaves_logits_that_score_alike_and_a_model_that_predicts_alike() {
    let folder = with_data();
    let set = "--set context=scramble+corrupt+2*kmnist --set setup.distort_contexts=true --set setup.grey_cifar=true";
    succeed(
        folder.path(),
        &format!("reproduce fashion-mnist --tier smoke --method eb-map,fs-vi {set} --set setup.grey_svhn=true"),
    );
    let rows = rows(folder.path(), "fashion-mnist");
    assert_eq!(rows.len(), 2);
    for row in rows {
        assert_eq!([&row["train_n"], &row["n"], &row["ood_n"]], [22, 5, 7]);
        assert!(row["grey_cifar_auroc"].is_f64() && row["noise_auroc"].is_f64() && row["grey_svhn_auroc"].is_f64());
        let (own, number) = (run_folder(folder.path(), "fashion-mnist", &row), |key: &str| row[key].as_f64().unwrap());
        let scores =
            fseb::score_file(&own.join("logits.csv"), Some(&own.join("logits-outside.csv")), &Format::default());
        let scores = scores.unwrap().scores;
        assert!((scores.nll.unwrap() - number("nll")).abs() < 1e-5 && scores.ood_auroc.is_some());

        let png = |pixels: &[u8]| {
            let mut file = std::io::Cursor::new(Vec::new());
            let image = image::GrayImage::from_raw(SIDE.into(), SIDE.into(), pixels.into()).unwrap();
            image.write_to(&mut file, image::ImageFormat::Png).map(|()| file.into_inner()).unwrap()
        };
        let photos: Vec<_> = pixels(5 * 64).collect::<Vec<_>>().chunks(64).map(png).collect();
        let predictions = Model::load(own.join("model")).unwrap().predict_photos(&photos, &Policy::default()).unwrap();
        let nll = predictions.into_iter().enumerate().map(|(row, prediction)| match prediction.unwrap().answer {
            Answer::Class { probabilities, .. } => -probabilities[row % 2].ln() / 5.0,
            other => panic!("{other:?}"),
        });
        assert!((nll.sum::<f64>() - number("calibrated_nll")).abs() < 1e-3, "{row}");
    }
}

#[test]
fn a_run_scores_no_more_outside_images_than_it_is_allowed() {
    let folder = with_data();
    let flags = "--tier smoke --method ps-map --set train.max_steps=1 --set setup.outside_images=[3,100]";
    succeed(folder.path(), &format!("reproduce fashion-mnist {flags}"));
    let rows = rows(folder.path(), "fashion-mnist");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["ood_n"])), [3, 7]);
}

#[test]
fn a_validation_run_reads_no_test_set() {
    let folder = with_data();
    for name in [
        "fashion-mnist/t10k-images-idx3-ubyte",
        "mnist/t10k-images-idx3-ubyte",
        "svhn/test_32x32.mat",
        "cifar-10/cifar-10-batches-bin/test_batch.bin",
    ] {
        write(folder.path(), name, "damaged");
    }
    let set = "--set setup.score_on=validation --set setup.grey_cifar=true --set setup.grey_svhn=true";
    succeed(folder.path(), &format!("reproduce fashion-mnist cifar-10 --tier smoke --method eb-map {set}"));
    assert_eq!([&rows(folder.path(), "fashion-mnist")[0]["n"], &rows(folder.path(), "cifar-10")[0]["ood_n"]], [4, 1]);
}

#[test]
fn the_ablation_has_its_baselines_and_its_figure() {
    let folder = with_data();
    let printed = succeed(folder.path(), "reproduce ablation --tier smoke --set train.max_steps=2");
    assert!(["ps-map ×5", "K = I", "outlier-exposure"].iter().all(|name| printed.contains(name)), "{printed}");
    let mut nlls: Vec<_> = rows(folder.path(), "ablation").iter().map(|row| row["nll"].to_string()).collect();
    let count = nlls.len();
    nlls.sort();
    nlls.dedup();
    assert_eq!(nlls.len(), count, "some row changes nothing");
    assert!(folder.path().join("results/ablation/sweeps.svg").exists());
}

#[test]
fn a_row_is_found_without_its_label_unless_another_has_that_title() {
    let folder = with_data();
    let flags = "--row fs-vi,~cifar-100 --row eb-map,~scramble --row ps-map";
    succeed(
        folder.path(),
        &format!("reproduce cifar-10 {flags} --set train.max_steps=1 --set setup.corrupted_images=0"),
    );
    let rows = rows(folder.path(), "cifar-10");
    let networks = Vec::from_iter(rows.iter().map(|row| &row["settings"]["setup"]["network"]));
    assert_eq!(networks, ["speedrun", "speedrun-narrow", "speedrun-narrow"]);
}

#[test]
fn cifar_10_c_sets_out_the_runs_of_cifar_10() {
    let folder = with_data();
    succeed(folder.path(), "reproduce cifar-10 --row eb-map,~cifar-100 --set train.max_steps=1");
    let printed = succeed(folder.path(), "reproduce cifar-10-c --row eb-map,~cifar-100 --set train.max_steps=1");
    assert!(
        ["already done", "contrast*, regenerated", "pixelate, regenerated"].iter().all(|it| printed.contains(it)),
        "{printed}"
    );
    let corrupted = rows(folder.path(), "cifar-10-c");
    assert_eq!(corrupted.len(), 17 * 5);
    let mean = |rows: &[serde_json::Value]| {
        rows.iter().map(|row| row["nll"].as_f64().unwrap()).sum::<f64>() / rows.len() as f64
    };
    let run = &rows(folder.path(), "cifar-10")[0];
    assert!((run["corrupted_nll"].as_f64().unwrap() - mean(&corrupted)).abs() < 1e-9);
    assert!((run["core_corrupted_nll"].as_f64().unwrap() - mean(&corrupted[..7 * 5])).abs() < 1e-9);
}

#[test]
fn all_corruptions_are_scored_from_the_official_files_but_never_in_a_validation_run() {
    let folder = with_data();
    let npy = |shape: &str, values: Vec<u8>| {
        let header = format!("{:<117}\n", format!("{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}, }}"));
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &values].concat()
    };
    write(folder.path(), "cifar-10-c/CIFAR-10-C/labels.npy", npy("(5,)", vec![3; 5]));
    for corruption in Corruption::BENCHMARK {
        let name = format!("cifar-10-c/CIFAR-10-C/{}.npy", corruption.to_string().replace('-', "_"));
        write(folder.path(), &name, npy("(5, 32, 32, 3)", pixels(5 * 3072).collect()));
    }
    for score_on in ["test", "validation"] {
        succeed(
            folder.path(),
            &format!("reproduce cifar-10-c --tier smoke --method ps-map --set setup.score_on={score_on}"),
        );
    }
    let rows = rows(folder.path(), "cifar-10-c");
    let regenerated = |score_on: &str| {
        let own = rows.iter().filter(|row| row["settings"]["setup"]["score_on"] == score_on);
        Vec::from_iter(own.map(|row| row["regenerated"] == true))
    };
    assert_eq!(regenerated("test"), [false; 19 * 5]);
    assert_eq!(regenerated("validation"), [true; 17 * 5]);
}

#[test]
fn each_baseline_and_setting_of_cifar_10_small_changes_the_result() {
    let folder = with_data();
    let reproduce =
        "reproduce cifar-10-small --set train.max_steps=2 --set setup.train_share=0.5 --set setup.corrupted_images=0";
    let printed = succeed(folder.path(), reproduce);
    let names =
        ["ps-map ×3", "outlier-exposure", "mc-dropout", "laplace", "energy", "nearest-neighbour", "mahalanobis"];
    assert!(names.iter().all(|name| printed.contains(name)), "{printed}");

    // A score that needs no training leaves the predictions of its `ps-map` network as they are.
    let of_recipe = rows(folder.path(), "cifar-10-small");
    let nll_of = |method: &str| &of_recipe.iter().find(|row| row["method"] == method).unwrap()["nll"];
    assert!(["energy", "nearest-neighbour", "mahalanobis"].iter().all(|score| nll_of(score) == nll_of("ps-map")));
    let changes = [
        "prior.training_weight=0.5",
        "setup.augmix.severity=9",
        "setup.distort_contexts=paper",
        "setup.conv_variance=0.05",
        "setup.alternate_flips=true",
        "setup.augmix_schedule=[[0,0],[1,0]]",
        "train.averaged_share=1",
        "train.bias_learning_rate=0.5",
    ];
    for change in changes {
        succeed(folder.path(), &format!("{reproduce} --row eb-map,~cifar-100+scramble --set {change}"));
    }
    let nlls: HashSet<_> = rows(folder.path(), "cifar-10-small").iter().map(|row| row["nll"].to_string()).collect();
    assert_eq!(nlls.len(), 7 + changes.len());
}

#[test]
fn every_paper_recipe_takes_a_step() {
    let folder = with_data();
    let resnet =
        ResNetConfig::new(Depth::R18, Stem::ImageNet, 3, 1000).init(Seed::new(0), &Backend::Cpu.device().unwrap());
    write(folder.path(), "resnet.safetensors", Weights::of(&resnet.unwrap()).unwrap().to_safetensors().unwrap());
    let line =
        |row: usize| (1..=9).map(|column| format!("{} ", ((row * column) as f32).sin())).collect::<String>() + "\n";
    write(folder.path(), "uci/energy/data.txt", (0..40).map(line).collect::<String>());
    for (experiment, flags) in [
        ("two-moons", "--method eb-map"),
        ("digits", "--method eb-map"),
        ("regression-1d", "--method eb-map"),
        ("uci", "--method eb-map --set setup.datasets=['energy'] --set setup.splits=1"),
        ("fashion-mnist", "--row eb-map,~kmnist"),
        ("ablation", "--row eb-map,~kmnist,~strength~0.005"),
        ("cifar-10", "--row eb-map,~cifar-100"),
        ("cifar-10-c", "--row eb-map,~cifar-100"),
        ("cifar-10-small", "--method eb-map --set setup.train_share=0.5"),
        ("transfer", "--method eb-map --set setup.network=resnet.safetensors"),
    ] {
        succeed(folder.path(), &format!("reproduce {experiment} --tier paper --set train.max_steps=1 {flags}"));
        let row = &rows(folder.path(), experiment)[0];
        assert!(row["tier"] == "paper" && row["nll"].as_f64().is_some_and(f64::is_finite), "{row}");
    }
    let row = &rows(folder.path(), "transfer")[0];
    assert_eq!(
        Model::load(run_folder(folder.path(), "transfer", row).join("model")).unwrap().classes().unwrap()[9],
        "truck"
    );
}
