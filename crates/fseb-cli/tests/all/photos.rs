//! The command on photos. A small ResNet with random weights stands in for a pretrained one.

#[path = "../../../fseb/examples/serve/service.rs"]
mod service;

use std::io::Cursor;

use crate::common::{Desk, spread};
use fseb::{Backend, Model};
use fseb_data::Seed;
use fseb_models::{Depth, ResNetConfig, Stem, Weights};
use image::{ImageFormat, Rgb, RgbImage};
use tiny_http::Server;

/// Stripes in the colour of the class, 0 to 2.
fn photo(class: usize, index: usize) -> Vec<u8> {
    let (period, level) = (3 + index as u32 % 5, 140.0 + 100.0 * spread(index, 2.0));
    let pixel = |x: u32, _| {
        Rgb(std::array::from_fn(|channel| if channel == class && !x.is_multiple_of(period) { level as u8 } else { 60 }))
    };
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_fn(24 + index as u32, 20, pixel).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn desk() -> Desk {
    let desk = Desk::new();
    for (class, name) in ["red", "green", "blue"].into_iter().enumerate() {
        (0..12).for_each(|index| desk.write(&format!("photos/train/{name}/{index}.JPG"), photo(class, index)));
        std::fs::create_dir_all(desk.path(&format!("photos/val/{name}"))).unwrap();
        // The class that comes first has no photo in val/.
        (12..22)
            .filter(|_| name != "blue")
            .for_each(|index| desk.write(&format!("photos/val/{name}/{index}.png"), photo(class, index)));
    }
    desk.write("photos/train/.ipynb_checkpoints/0.png", photo(0, 0));
    desk.write("photos/train/red/broken.png", &photo(0, 0)[..60]);
    desk
}

fn resnet() -> Vec<u8> {
    let network =
        ResNetConfig::new(Depth::R18, Stem::ImageNet, 3, 1000).init(Seed::new(0), &Backend::Cpu.device().unwrap());
    Weights::of(&network.unwrap()).unwrap().to_safetensors().unwrap()
}

#[test]
fn from_scratch_it_trains_predicts_and_serves() {
    let desk = desk();
    let train = "train photos --model vgg --image-size 16 --epochs 40 --ensemble 2 --context elsewhere --out model";
    desk.write("elsewhere/a.png", photo(3, 0));
    desk.says(0, train, &["skipped photos/train/red/broken.png", "56 photos of 3 classes", "1 unrelated"]);
    let scores = desk.json("evaluate model photos/val --ood elsewhere --json");
    assert_eq!([scores["n"], scores["accuracy"], scores["ood_auroc"]], [20.0, 1.0, 1.0]);
    assert!(String::from_utf8(desk.read("model/report.html")).unwrap().contains("<img src=\"data:image/png"));
    desk.write("photos/test/blue/0.png", photo(2, 30));
    assert_eq!(desk.json("evaluate model photos --json")["n"], 1.0);
    desk.says(1, "export model --out export", &["only a pretrained ResNet"]);

    let because = &desk.rows("predict model photos/val/green/12.png --explain")[0]["because"];
    assert!(because.starts_with("like ") && because.matches("train/green/").count() == 3, "{because}");
    let audited = desk.rows("audit model");
    assert!(audited.len() == 20 && audited.iter().all(|row| row["path"].contains(&format!("val/{}/", row["label"]))));

    let rows = desk.rows("predict model photos/train/red");
    let (broken, rows) = rows.split_last().unwrap();
    assert!(
        broken["path"].ends_with("broken.png")
            && broken["abstain"] == "true"
            && broken["reason"].starts_with("unreadable")
    );
    assert!(rows.len() == 12 && rows.iter().all(|row| row["prediction"] == "red"));

    let (model, server) = (Model::load(desk.path("model")).unwrap(), Server::http("127.0.0.1:0").unwrap());
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let ask = |path: &str| {
        agent
            .post(format!("http://{}", server.server_addr()))
            .header("connection", "close")
            .send(desk.read(path))?
            .into_body()
            .read_to_string()
    };
    let answers = std::thread::scope(|scope| {
        scope.spawn(|| service::serve(&model, &server));
        let clients = Vec::from_iter(rows.iter().chain([broken]).map(|row| scope.spawn(|| ask(&row["path"]))));
        let answers = Vec::from_iter(clients.into_iter().map(|client| client.join()));
        (0..service::WORKERS).for_each(|_| server.unblock());
        Vec::from_iter(answers.into_iter().map(Result::unwrap))
    });
    assert!(matches!(answers[12], Err(ureq::Error::StatusCode(400))));
    for (row, answer) in rows.iter().zip(&answers) {
        let answer: serde_json::Value = serde_json::from_str(answer.as_ref().unwrap()).unwrap();
        assert_eq!(
            (answer["prediction"].as_str(), answer["abstain"].as_str().unwrap_or_default()),
            (Some("red"), &row["reason"][..])
        );
        assert!((answer["confidence"].as_f64().unwrap() - row["confidence"].parse::<f64>().unwrap()).abs() < 1e-5);
    }
}

#[test]
fn a_frozen_backbone_is_exported_unchanged_and_a_fine_tuned_one_is_not() {
    let (desk, first) = (desk(), resnet());
    desk.write("resnet.safetensors", &first);
    let first = Weights::from_safetensors(&first).unwrap();
    for (name, flags, frozen) in [("frozen", "--epochs 100", true), ("tuned", "--epochs 2 --fine-tune", false)] {
        desk.exits(0, &format!("train photos/train --model resnet.safetensors --image-size 32 {flags} --out {name}"));
        desk.exits(0, &format!("export {name} --out {name}-export"));
        let exported = Weights::from_safetensors(&desk.read(&format!("{name}-export/model.safetensors"))).unwrap();
        assert!(exported.iter().map(|tensor| tensor.0).eq(first.iter().map(|tensor| tensor.0)));
        assert_eq!(exported.get("fc.weight").unwrap().shape(), [3, 512]);
        assert_eq!(exported.under("layer") == first.under("layer"), frozen);
    }
    assert_eq!(desk.json("evaluate frozen photos/val --json")["accuracy"], 1.0);
    desk.says(1, "export frozen --out tuned-export", &["not empty"]);
}

#[test]
fn a_killed_training_resumes_to_the_same_weights() {
    let (desk, train) = (desk(), "train photos --model vgg --image-size 8 --epochs 10 --ensemble 2 --out");
    desk.exits(0, &format!("{train} unbroken"));
    desk.kill_at_checkpoint(&mut desk.command(&format!("{train} killed")), "killed", "network-0");
    desk.says(0, &format!("{train} killed --resume"), &["going on from the checkpoints"]);
    assert!(desk.read("killed/weights.safetensors") == desk.read("unbroken/weights.safetensors"));
}

#[test]
fn an_update_learns_a_new_class_with_a_whole_network_and_with_a_frozen_one() {
    let desk = Desk::new();
    desk.copy_encoder("dinov2", "dino");
    for (class, name) in ["red", "green", "blue"].into_iter().enumerate() {
        for (folder, indices) in [("first", 0..12), ("both/train", 0..16), ("both/val", 40..46), ("fresh", 16..36)] {
            let indices = indices.filter(|_| folder != "first" || name != "blue");
            indices.for_each(|index| desk.write(&format!("{folder}/{name}/{index}.png"), photo(class, index)));
        }
    }
    for network in ["--model vgg --image-size 16", "--model dino"] {
        desk.exits(0, &format!("train first {network} --epochs 40 --out old --force"));
        desk.says(0, "train both --from old --epochs 40 --out new --force", &[r#"new classes: "blue""#]);
        let compared = desk.exits(0, "compare old new fresh");
        assert!(compared[0].contains("Broken: 0 right answers. Mended: 20."), "{network}: {compared:?}");
        desk.exits(0, "recalibrate new fresh --out recalibrated --force");
        assert_eq!(desk.json("evaluate recalibrated fresh --json")["accuracy"], 1.0);
    }
}
