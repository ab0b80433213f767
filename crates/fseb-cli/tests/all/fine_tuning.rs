//! Fine-tuning the encoder of text. The class depends on the order of the words, which the tiny BERT's mean hardly shows.

use crate::common::{Desk, draw, table};
use fseb_models::Weights;

const WORDS: [&str; 12] = ["my", "the", "is", "a", "please", "today", "help", "late", "rain", "song", "pizza", "joke"];
const TRAIN: &str = "train orders.csv --target first --text message --model bert --fine-tune";
/// The tiny encoder has no pretraining to lose, so it can take large steps.
const RECIPE: &str = "--learning-rate 0.003 --epochs 60";

/// Two words of no meaning, and then "bill" and "parcel" with the row's class first.
fn message(row: usize) -> String {
    let [one, other] = ["one", "other"].map(|purpose| WORDS[(12.0 * draw(row, purpose)) as usize]);
    format!("{one} {other} {}", ["bill parcel", "parcel bill"][row % 2])
}

fn desk() -> Desk {
    let desk = Desk::new();
    desk.copy_encoder("bert", "bert");
    let order = |row| format!("{},{}", message(row), ["bill", "parcel"][row % 2]);
    desk.write("orders.csv", table("message,first", 0..200, order));
    desk.write("new.csv", table("message,first", 200..300, order));
    desk
}

fn encoder_of(desk: &Desk, model: &str) -> Weights {
    Weights::from_safetensors(&desk.read(&format!("{model}/weights.safetensors"))).unwrap().under("encoder.")
}

#[test]
fn fine_tuning_learns_what_frozen_features_lack_and_an_update_keeps_the_new_encoder() {
    let desk = desk();
    desk.exits(0, "train orders.csv --target first --text message --model bert --out frozen");
    desk.says(0, &format!("{TRAIN} {RECIPE} --out tuned"), &["the fine-tuned encoder is kept"]);
    let [frozen, tuned] = ["frozen", "tuned"].map(|model| desk.json(&format!("evaluate {model} new.csv --json")));
    assert!(tuned["accuracy"] == 1.0 && tuned["nll"] < frozen["nll"] / 2.0, "{tuned:?} against {frozen:?}");

    let [frozen, tuned] = ["frozen", "tuned"].map(|model| encoder_of(&desk, model));
    assert_eq!(frozen.iter().count(), tuned.iter().count());
    for (name, values) in tuned.iter() {
        assert_eq!(frozen.get(name) != Some(values), name.starts_with("blocks."), "{name}");
    }
    desk.exits(0, "train orders.csv --target first --from tuned --out updated");
    assert!(encoder_of(&desk, "updated") == tuned);
    assert_eq!(desk.json("evaluate updated new.csv --json")["accuracy"], 1.0);
}

#[test]
fn fine_tuning_begins_as_the_frozen_model_beside_other_columns_and_empty_texts() {
    let desk = desk();
    // The fee needs both texts and the number.
    let fee = |row: usize| {
        let (topic, note, size) = (row % 2, row % 3, draw(row, "size"));
        let message = format!("{} {}", WORDS[row % 7], ["bill", "parcel"][topic]);
        format!("{message},{},{size},{}", ["", "late", "rain"][note], (topic + note) as f64 + size)
    };
    desk.write("fees.csv", table("message,note,size,fee", 0..200, fee));
    desk.write("new-fees.csv", table("message,note,size,fee", 200..260, fee));
    let train =
        "train fees.csv --target fee --text message --text note --validation new-fees.csv --model bert --fine-tune";
    let [_, printed] = desk.exits(0, &format!("{train} --learning-rate 1e-12 --epochs 1 --out model"));
    let (_, losses) = printed.split_once("the held-out loss is ").unwrap();
    // A guess has a loss of 1.
    assert!(losses.split(' ').next().unwrap().parse::<f64>().unwrap() < 0.01, "{printed}");
}

#[test]
fn a_fine_tuning_that_does_harm_leaves_the_frozen_model_with_all_its_folds() {
    let desk = desk();
    desk.says(0, &format!("{TRAIN} --learning-rate 0.3 --epochs 3 --out model"), &["the encoder stays frozen"]);
    desk.exits(0, "train orders.csv --target first --text message --model bert --out frozen");
    assert!(desk.read("model/weights.safetensors") == desk.read("frozen/weights.safetensors"));
}

#[test]
fn a_fine_tuning_that_was_killed_ends_with_the_same_model() {
    let desk = desk();
    desk.exits(0, &format!("{TRAIN} {RECIPE} --out whole"));
    let line = format!("{TRAIN} {RECIPE} --out model");
    desk.kill_at_checkpoint(&mut desk.command(&line), "model", "fine-tuned");
    desk.says(0, &format!("{line} --resume"), &["going on from the checkpoints"]);
    assert!(desk.read("model/weights.safetensors") == desk.read("whole/weights.safetensors"));
}

#[test]
fn settings_that_need_more_than_one_encoder_are_refused() {
    let desk = desk();
    desk.says(2, &format!("{TRAIN} --ensemble 2 --out model"), &["one transformer", "--ensemble"]);
    desk.says(2, &format!("{TRAIN} --method eb-vi --out model"), &["one transformer", "--method eb-vi"]);
    desk.says(2, &format!("{TRAIN} --int8 --out model"), &["--fine-tune does not go with --int8"]);

    let dated = |row: usize| format!("{},{},{}", 1800 + row, message(row), row as f64 + 9.0 * draw(row, "noise"));
    desk.write("trend.csv", table("year,message,price", 0..200, dated));
    let train = "train trend.csv --target price --time year --text message --model bert --fine-tune --out model";
    desk.says(2, train, &["for later dates", "--validation"]);
}
