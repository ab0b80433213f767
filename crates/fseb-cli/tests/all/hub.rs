//! Downloading pretrained models, from a stand-in for the hub on this machine.

use std::io::Cursor;

use crate::common::{Desk, draw, table};
use fseb::Backend;
use fseb_data::Seed;
use fseb_models::{Depth, ResNetConfig, Stem, Weights};
use image::{Rgb, RgbImage};
use tiny_http::{Header, Response, Server};

type Answer = Response<Cursor<Vec<u8>>>;

const TRAIN: &str = "train table.csv --target y --text message --epochs 1 --force --out model";
const FIRST_COMMIT: &str = "1111111111111111111111111111111111111111";
const POOLING: &str = "1_Pooling/config.json";

/// A request, whose path is `/OWNER/NAME/resolve/REVISION/FILE`.
#[derive(Debug)]
struct Asked {
    model: String,
    revision: String,
    file: String,
    token: Option<String>,
}

struct Outcome {
    succeeded: bool,
    printed: String,
    asked: Vec<Asked>,
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.copy_encoder("bert", "served");
    desk.write(&format!("served/{POOLING}"), r#"{"pooling_mode_cls_token": true}"#);
    let word = |row, purpose| ["bill", "parcel", "login", "late", "price"][(5.0 * draw(row, purpose)) as usize];
    desk.write(
        "table.csv",
        table("message,y", 0..30, |row| format!("{} {},{}", word(row, "a"), word(row, "b"), row % 2)),
    );
    desk
}

fn with_header(answer: Answer, name: &str, value: &str) -> Answer {
    answer.with_header(Header::from_bytes(name, value).unwrap())
}

fn status(code: u16) -> Answer {
    Response::from_data([]).with_status_code(code)
}

fn served(desk: &Desk, asked: &Asked) -> Answer {
    let answer = std::fs::read(desk.path(&format!("served/{}", asked.file))).map_or(status(404), Response::from_data);
    with_header(answer, "x-repo-commit", FIRST_COMMIT)
}

fn run(
    desk: &Desk,
    line: &str,
    variables: &[(&str, &str)],
    mut answer: impl FnMut(&Asked) -> Answer + Send,
) -> Outcome {
    let server = Server::http("127.0.0.1:0").unwrap();
    let mut command = desk.command(line);
    command.env_remove("HF_HUB_OFFLINE").env("HF_ENDPOINT", format!("http://{}", server.server_addr()));
    command.env("NO_PROXY", "127.0.0.1").env("HOME", desk.path("home")).envs(variables.iter().copied());
    let respond = |request: tiny_http::Request| {
        let (model, rest) = request.url()[1..].split_once("/resolve/").unwrap();
        let (revision, file) = rest.split_once('/').unwrap();
        let token = request.headers().iter().find(|header| header.field.equiv("authorization"));
        let token = token.map(|header| header.value.to_string());
        let asked = Asked { model: model.into(), revision: revision.into(), file: file.into(), token };
        request.respond(answer(&asked)).unwrap();
        asked
    };
    std::thread::scope(|scope| {
        let hub = scope.spawn(|| server.incoming_requests().map(respond).collect());
        let output = command.output();
        server.unblock();
        let output = output.unwrap();
        let printed = String::from_utf8(output.stderr).unwrap();
        Outcome { succeeded: output.status.success(), printed, asked: hub.join().unwrap() }
    })
}

#[test]
fn every_file_comes_once_from_one_commit_which_is_recorded() {
    let desk = desk();
    let train = format!("{TRAIN} --model some/encoder@v2");
    let Outcome { succeeded, printed, asked } = run(&desk, &train, &[], |asked| served(&desk, asked));
    assert!(succeeded, "{printed}");
    assert!(asked[0].revision == "v2" && asked[1..].iter().all(|asked| asked.revision == FIRST_COMMIT), "{asked:?}");
    assert_eq!(desk.read_json("model/model.json")["pretrained_commit"], FIRST_COMMIT);
    assert_eq!(desk.text("hf/hub/models--some--encoder/refs/v2"), FIRST_COMMIT);

    let again = run(&desk, &train, &[], |_| status(500));
    assert!(again.succeeded && again.asked.is_empty(), "{:?}", again.asked);
}

#[test]
fn the_default_model_is_pinned() {
    let desk = desk();
    let Outcome { succeeded, printed, asked } = run(&desk, TRAIN, &[], |asked| served(&desk, asked));
    assert!(succeeded && asked.iter().all(|asked| asked.revision.starts_with("1110a243")), "{printed}{asked:?}");
}

#[test]
fn a_busy_hub_is_asked_again_and_a_failed_download_saves_no_model() {
    let desk = desk();
    let train = format!("{TRAIN} --model some/encoder");
    let failed =
        run(&desk, &train, &[], |asked| if asked.file == POOLING { status(503) } else { served(&desk, asked) });
    assert!(!failed.succeeded && failed.printed.contains(POOLING), "{}", failed.printed);
    assert!(!desk.path("model").exists() && !desk.path("hf/hub/models--some--encoder/refs").exists());

    let mut refusals = 0..1;
    let busy_once = |asked: &Asked| match asked.file == POOLING && refusals.next().is_some() {
        true => status(429),
        false => served(&desk, asked),
    };
    assert!(run(&desk, &train, &[], busy_once).succeeded);
    assert_eq!(desk.read_json("model/model.json")["encoder"]["text"]["network"]["pooling"], "first");
}

#[test]
fn a_wrong_name_and_a_machine_that_is_offline_each_get_their_own_advice() {
    let desk = desk();
    let train = format!("{TRAIN} --model some/typo");
    let printed = run(&desk, &train, &[], |_| status(401)).printed;
    assert!(printed.contains("check the name") && !printed.contains("another machine"), "{printed}");

    let Outcome { printed, asked, .. } = run(&desk, &train, &[("TRANSFORMERS_OFFLINE", "1")], |_| status(404));
    assert!(
        asked.is_empty() && printed.contains("TRANSFORMERS_OFFLINE is set") && printed.contains(POOLING),
        "{printed}"
    );
}

#[test]
fn an_error_of_the_hub_is_no_reason_to_take_the_other_backbone() {
    let desk = desk();
    for index in 0..12 {
        let path = format!("photos/{}/{index}.png", index % 2);
        desk.write(&path, "");
        RgbImage::from_pixel(8, 8, Rgb([20 * index; 3])).save(desk.path(&path)).unwrap();
    }
    let resnet =
        ResNetConfig::new(Depth::R18, Stem::ImageNet, 3, 2).init(Seed::new(0), &Backend::Cpu.device().unwrap());
    let weights = Weights::of(&resnet.unwrap()).unwrap().to_safetensors().unwrap();
    desk.write(&desk.cached("timm/resnet18.a1_in1k", "model.safetensors"), weights);
    let outcome = run(&desk, "train photos --epochs 1 --out model", &[], |_| status(403));
    assert!(!outcome.succeeded && outcome.printed.contains("facebook/dinov2-small"), "{}", outcome.printed);
}

#[test]
fn redirects_checksums_and_variables_are_heeded() {
    let desk = desk();
    desk.write("home/secret", "letmein\n");
    let train_with_tag = |etag: &str, variables: &[(&str, &str)]| {
        run(&desk, &format!("{TRAIN} --model old/name"), variables, |asked @ Asked { model, revision, file, .. }| {
            if model == "old/name" {
                return with_header(status(307), "location", &format!("/new/name/resolve/{revision}/{file}"));
            }
            with_header(served(&desk, asked), "etag", if file == "model.safetensors" { etag } else { "\"short\"" })
        })
    };
    let mut variables = vec![("HF_TOKEN_PATH", "~/secret"), ("HUGGINGFACE_HUB_CACHE", "~/cache")];
    let Outcome { printed, asked, .. } = train_with_tag(&format!("\"{}\"", "0".repeat(64)), &variables);
    assert!(printed.contains("its SHA-256 is") && !desk.path("model").exists(), "{printed}");
    assert_eq!(asked[0].token.as_deref(), Some("Bearer letmein"));

    variables.push(("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"));
    let Outcome { succeeded, printed, asked } = train_with_tag("\"short\"", &variables);
    assert!(succeeded && desk.path("home/cache/models--old--name").exists(), "{printed}");
    assert!(!asked.is_empty() && asked.iter().all(|asked| asked.token.is_none()));
}
