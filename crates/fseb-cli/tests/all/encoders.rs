//! The command with a pretrained encoder of photos: which one it takes, where from, and how photos are listed for it.

use std::io::Cursor;

use crate::common::{Desk, spread};
use fseb::Backend;
use fseb_data::Seed;
use fseb_models::{Depth, ResNetConfig, Stem, Weights};
use image::{ImageFormat, Rgb, RgbImage};
use serde_json::Value;

const CLASSES: [&str; 2] = ["red", "green"];

fn flat(colour: [f64; 3]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_pixel(8, 8, Rgb(colour.map(|level| level as u8))).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// A shade of red, green or blue.
fn photo(class: usize, index: usize) -> Vec<u8> {
    let mut colour = [2.0, 3.0, 5.0].map(|step| 40.0 + 50.0 * spread(index, step));
    colour[class] += 150.0;
    flat(colour)
}

fn desk() -> Desk {
    let desk = Desk::new();
    for (class, name) in CLASSES.into_iter().enumerate() {
        (0..20).for_each(|index| desk.write(&format!("photos/{name}/{index}.png"), photo(class, index)));
        (20..25).for_each(|index| desk.write(&format!("new/{name}/{index}.png"), photo(class, index)));
    }
    desk.copy_encoder("dinov2", "dino");
    desk
}

fn resnet() -> Vec<u8> {
    let network =
        ResNetConfig::new(Depth::R18, Stem::ImageNet, 3, 2).init(Seed::new(0), &Backend::Cpu.device().unwrap());
    Weights::of(&network.unwrap()).unwrap().to_safetensors().unwrap()
}

#[test]
fn dinov2_is_the_default_and_turns_away_an_unseen_class_and_is_exported_under_timms_names() {
    let desk = desk();
    desk.cache_encoder("dinov2", "facebook/dinov2-small");
    desk.says(0, "train photos --out model", &["facebook/dinov2-small stays frozen", "224×224", "--context FOLDER"]);
    std::fs::remove_dir_all(desk.path("hf")).unwrap();
    assert_eq!(desk.json("evaluate model new --json")["accuracy"], 1.0);
    (0..5).for_each(|index| desk.write(&format!("blue/{index}.png"), photo(2, index)));
    let rows = desk.rows("predict model blue");
    assert!(rows.len() == 5 && rows.iter().all(|row| row["abstain"] == "true"), "{rows:?}");

    desk.exits(0, "export model --out export");
    assert_eq!(desk.read_json("export/config.json")["architecture"], "vit_small_patch16_224");
    let exported = Weights::from_safetensors(&desk.read("export/model.safetensors")).unwrap();
    assert_eq!(exported.iter().count(), 2 * 12 + 8);
    let shape = |name| exported.get(name).unwrap().shape().to_vec();
    assert_eq!(shape("pos_embed"), [1, 197, 32]);
    assert_eq!(shape("patch_embed.proj.weight"), [32, 3, 16, 16]);
    assert_eq!(shape("head.weight"), [2, 32]);
}

#[test]
fn dinov2_takes_any_size() {
    let desk = desk();
    for (asked, used) in [(8, "16×16"), (100, "96×96")] {
        desk.says(
            0,
            &format!("train photos --model dino --image-size {asked} --epochs 5 --force --out model"),
            &[used],
        );
    }
}

#[test]
fn dinov2_is_fine_tuned_where_that_helps_and_then_predicts_as_it_was_scored() {
    let desk = desk();
    // The class is whether exactly one of red and green is bright, which no linear head can tell.
    for index in 0..120 {
        let [red, green] = [index % 2, index / 2 % 2];
        let colour = [(red, 2.0), (green, 3.0), (0, 5.0)]
            .map(|(bright, step)| 60.0 + 100.0 * bright as f64 + 40.0 * spread(index, step));
        let folder = if index < 80 { "train" } else { "val" };
        desk.write(&format!("mixed/{folder}/{}/{index}.png", ["even", "odd"][red ^ green]), flat(colour));
    }
    let flags = "--model dino --image-size 32 --fine-tune --learning-rate 0.001 --epochs 30";
    desk.says(0, &format!("train mixed {flags} --out model"), &["the fine-tuned encoder is kept"]);
    let printed = desk.read_json("model/model.json")["summary"]["scores"]["accuracy"].as_f64().unwrap();
    assert_eq!([desk.json("evaluate model mixed/val --json")["accuracy"], printed], [1.0; 2]);

    let saved = Weights::from_safetensors(&desk.read("model/weights.safetensors")).unwrap();
    let pretrained = Weights::from_safetensors(&desk.read("dino/model.safetensors")).unwrap();
    assert_eq!(saved.get("encoder.cls_token"), pretrained.get("embeddings.cls_token"));
    assert_ne!(saved.get("encoder.norm.weight"), pretrained.get("layernorm.weight"));
}

#[test]
fn only_a_transformer_computes_in_int8_and_is_then_not_exported() {
    let desk = desk();
    desk.cache_encoder("dinov2", "facebook/dinov2-small");
    desk.says(0, "train photos --int8 --image-size 32 --out model", &["facebook/dinov2-small in int8 stays frozen"]);
    assert!(Weights::from_safetensors(&desk.read("model/weights.safetensors")).unwrap().has_int8());
    assert_eq!(desk.json("evaluate model new --json")["accuracy"], 1.0);
    desk.says(1, "export model --out export", &["timm cannot compute in int8"]);

    desk.write("resnet.safetensors", resnet());
    for network in ["resnet.safetensors", "vgg"] {
        desk.says(2, &format!("train photos --int8 --model {network} --out other"), &["--int8 takes a transformer"]);
    }
}

#[test]
fn a_machine_that_has_only_resnet_18_trains_with_a_warning() {
    let desk = desk();
    let train = "train photos --epochs 1 --method ps-map --out model";
    desk.says(1, train, &["facebook/dinov2-small is not in the cache", "from scratch"]);
    desk.write(&desk.cached("timm/resnet18.a1_in1k", "model.safetensors"), resnet());
    desk.says(0, train, &["warning: timm/resnet18.a1_in1k from the cache is used in place of facebook/dinov2-small"]);
}

#[test]
fn the_config_of_a_resnet_is_obeyed_or_it_is_refused() {
    let desk = desk();
    let train = "train photos --model net --image-size 32 --epochs 1 --method ps-map --out model";
    desk.write("net/model.safetensors", resnet());
    desk.write("net/config.json", r#"{"architecture": "resnetblur18"}"#);
    desk.says(1, train, &["it is a resnetblur18"]);
    desk.write(
        "net/config.json",
        r#"{"architecture": "resnet18", "pretrained_cfg": {"mean": [0.5, 0.5, 0.5], "std": [0.25, 0.5, 1]}}"#,
    );
    desk.exits(0, train);
    let inputs = &desk.read_json("model/model.json")["inputs"];
    assert_eq!([&inputs["mean"], &inputs["std"]], [&Value::from([0.5; 3]), &Value::from([0.25, 0.5, 1.0])]);
}

#[test]
fn near_copies_do_not_flatter_the_scores() {
    let desk = desk();
    // The classes are at random, so only a near-copy could tell a photo's.
    for scene in 0..24 {
        let colour = [2.0, 3.0, 5.0].map(|step| 250.0 * spread(scene, step));
        for shot in 0..4 {
            let path = format!("shots/{}/{scene}-{shot}.png", scene % 12);
            desk.write(&path, flat(colour.map(|level| level + f64::from(shot))));
        }
    }
    desk.says(0, "train shots --model dino --image-size 16 --out model", &["splits keep near-copies together"]);
    let accuracy = desk.read_json("model/model.json")["summary"]["scores"]["accuracy"].as_f64().unwrap();
    assert!(accuracy < 0.3, "{accuracy}");
}

#[test]
fn a_table_of_paths_gives_the_model_that_folders_do() {
    let desk = desk();
    let list = |folder: &str, more: &str| {
        let paths = fseb_photo::Listing::of(&desk.path(folder)).unwrap().photos;
        let line = |path: &std::path::PathBuf| {
            let class = path.parent().unwrap().file_name().unwrap().display();
            format!("{class},..\\{folder}\\{class}\\{}{more}\n", path.file_name().unwrap().display())
        };
        paths.iter().map(line).collect::<String>()
    };
    desk.write("lists/train.csv", format!("colour,file\n{}red,\n", list("photos", "")));
    desk.write("lists/new.csv", format!("colour,file,shop\n{}", list("new", ",x")));
    let flags = "--model dino --image-size 16 --epochs 50";
    desk.exits(0, &format!("train photos {flags} --out of-folders"));
    desk.says(0, &format!("train lists/train.csv --target colour {flags} --out model"), &["1 row without a path"]);
    assert!(desk.read("model/weights.safetensors") == desk.read("of-folders/weights.safetensors"));
    let scores = desk.json("evaluate model lists/new.csv --json");
    assert_eq!([scores["n"], scores["accuracy"]], [10.0, 1.0]);
    let last = desk.rows("predict of-folders lists/new.csv --keep shop").remove(9);
    assert_eq!([&last["prediction"], &last["shop"]], ["red", "x"]);

    desk.write("moved.csv", desk.read("lists/train.csv"));
    desk.says(1, &format!("train moved.csv --target colour --photo file {flags} --out other"), &["none of its photos"]);
}

#[test]
fn a_folder_named_test_among_the_classes_and_a_network_too_large_are_pointed_out() {
    let desk = desk();
    (0..6).for_each(|index| desk.write(&format!("photos/test/{index}.png"), photo(2, index)));
    let train = "train photos --model dino --image-size 16 --epochs 1 --out model";
    desk.says(0, train, &["warning: the folder \"test\" is trained on as a class"]);
    desk.says(
        2,
        "train photos --model cnn --image-size 1024 --out large",
        &["1073 million weights", "--image-size 512"],
    );
}

#[test]
fn the_normalisation_of_dinov2_is_that_of_its_preprocessor() {
    let desk = desk();
    desk.write("dino/preprocessor_config.json", r#"{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.25, 0.5, 1]}"#);
    desk.exits(0, "train photos --model dino --image-size 16 --epochs 1 --out model");
    let inputs = &desk.read_json("model/model.json")["inputs"];
    assert_eq!([&inputs["mean"], &inputs["std"]], [&Value::from([0.5; 3]), &Value::from([0.25, 0.5, 1.0])]);
}

#[test]
fn a_table_of_photos_may_have_a_long_cell() {
    let desk = desk();
    let line = |row: usize| {
        format!("photos/{0}/{1}.png,{0},{2}", CLASSES[row % 2], row / 2, "x".repeat(200_000 * usize::from(row == 3)))
    };
    desk.write("list.csv", crate::common::table("file,colour,remark", 0..40, line));
    desk.exits(0, "train list.csv --target colour --photo file --model dino --image-size 16 --epochs 1 --out model");
    assert_eq!(desk.rows("predict model list.csv").len(), 40);
}
