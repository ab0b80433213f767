//! The command on text. A tiny BERT of random weights stands in for a pretrained one.

use crate::common::{Desk, spread, table};
use fseb::{Answer, Config, Frame, Model, Policy, Series, Training};
use serde_json::json;

const TOPICS: [(&str, [&str; 6]); 3] = [
    ("billing", ["bill", "charge", "refund", "invoice", "payment", "price"]),
    ("shipping", ["parcel", "delivery", "courier", "tracking", "address", "late"]),
    ("access", ["password", "login", "account", "reset", "locked", "email"]),
];

/// Four words of the row's topic, after one that any topic has.
fn message(row: usize) -> String {
    let word = |step: f64| TOPICS[row % 3].1[(6.0 * spread(row, step)) as usize];
    let opening = ["my", "the", "please", "help"][(4.0 * spread(row, 11.0)) as usize];
    format!("{opening} {} {} {} {}", word(2.0), word(3.0), word(5.0), word(7.0))
}

/// It has `tickets.csv` and `new.csv`, and the default encoder in its cache.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.cache_encoder("bert", "sentence-transformers/all-MiniLM-L6-v2");
    let ticket = |row| format!("{row},{},{}", message(row), TOPICS[row % 3].0);
    desk.write("tickets.csv", table("id,message,team", 0..150, ticket));
    desk.write("new.csv", table("id,message,team", 150..210, ticket));
    desk
}

#[test]
fn free_text_is_used_unasked_and_off_topic_text_is_turned_away() {
    let desk = desk();
    let train = "train tickets.csv --target team --epochs 150 --out model";
    desk.says(0, train, &["message: text, embedded by sentence-transformers/all-MiniLM-L6-v2", "--context FILE"]);
    std::fs::remove_dir_all(desk.path("hf")).unwrap();
    let scores = desk.json("evaluate model new.csv --json");
    assert!(scores["accuracy"] == 1.0 && scores["abstain_rate"] < 0.15, "{scores:?}");

    desk.write("one.csv", "message\nmy refund invoice bill login\n");
    let because = &desk.rows("predict model one.csv --explain")[0]["because"];
    assert!(because.contains("“login” lowers billing") && because.contains("” raises billing"), "{because}");
    let off_topic = |row| if row % 3 == 0 { format!("rain song pizza {}", message(row)) } else { message(row) };
    desk.write("mixed.csv", table("message", 300..500, off_topic));
    desk.exits(3, "monitor model mixed.csv --fail-on-drift");
    desk.exits(0, "monitor model new.csv --fail-on-drift");

    let very_long = "refund invoice bill price charge ".repeat(20_000);
    let texts =
        ["rain song pizza joke", "🙂🙂", "请问我的余额是多少", "", "\"refund invoice\nbill charge\n\"", &very_long];
    desk.write("odd.csv", table("id,message", 0..texts.len(), |row| format!("{row},{}", texts[row])));
    desk.says(0, "predict model odd.csv", &["which cut 1 of 6 short"]);
    let rows = desk.rows("predict model odd.csv");
    assert!(rows[..3].iter().all(|row| row["abstain"] == "true"), "{rows:?}");
    assert!(rows[0]["reason"].starts_with("unfamiliar"), "{rows:?}");
    assert!(rows[3]["reason"].starts_with("missing value in message"), "{rows:?}");
    assert!(rows.len() == 6 && rows[4..].iter().all(|row| row["prediction"] == "billing"), "{rows:?}");
}

#[test]
fn text_is_suggested_beside_other_columns_and_both_are_used() {
    let desk = desk();
    // The fee needs both the topic and the number.
    let fee = |row| format!("{},{},{}", message(row), spread(row, 13.0), (row % 3) as f64 + 3.0 * spread(row, 13.0));
    desk.write("fees.csv", table("message,size,fee", 0..200, fee));
    desk.write("new-fees.csv", table("message,size,fee", 200..260, fee));
    let train = "train fees.csv --target fee --epochs 150 --force --out model";
    desk.says(0, train, &["message: left out, as it is free text (--text \"message\" uses it)"]);
    assert!(desk.json("evaluate model new-fees.csv --json")["rmse"] > 0.7);
    desk.exits(0, &format!("{train} --text message"));
    assert!(desk.json("evaluate model new-fees.csv --json")["rmse"] < 0.3);
}

#[test]
fn texts_that_repeat_beside_the_column_of_time_are_still_text() {
    let desk = desk();
    let ticket = |row: usize| format!("2024-01-{:02},{},{}", 1 + row / 6, message(row % 45), TOPICS[row % 3].0);
    desk.write("dated.csv", table("day,message,team", 0..150, ticket));
    let train = "train dated.csv --target team --epochs 5 --force --out model";
    desk.says(0, train, &["warning: message: used as categories, though it looks like text"]);
    desk.says(0, &format!("{train} --time day"), &["message: text, embedded by"]);
    desk.says(0, &format!("{train} --model sentence-transformers/all-MiniLM-L6-v2"), &["message: text, embedded by"]);
}

#[test]
fn given_texts_are_turned_away_though_they_have_the_words_of_a_topic() {
    let desk = desk();
    let joke = |row| format!("{} joke", message(3 * row));
    desk.write("jokes.csv", table("message", 100..140, joke));
    desk.write("new-jokes.csv", table("message", 140..180, joke));
    let uncertainty = |flags: &str| {
        desk.exits(
            0,
            &format!("train tickets.csv --target team --epochs 200 --strength 0.3 --force --out model{flags}"),
        );
        let rows = desk.rows("predict model new-jokes.csv");
        rows.iter().map(|row| row["uncertainty"].parse::<f64>().unwrap()).sum::<f64>() / rows.len() as f64
    };
    let without = uncertainty("");
    let with = uncertainty(" --context jokes.csv");
    assert!(with > without + 0.3, "{without} without and {with} with");
}

#[test]
fn a_frame_trains_as_a_file_does_and_the_model_works_from_its_bytes() {
    let desk = desk();
    desk.copy_encoder("bert", "encoder");
    desk.exits(0, "train tickets.csv --target team --model encoder --epochs 20 --out model");
    let texts = |rows: std::ops::Range<usize>| Series::texts("message", rows.map(|row| Some(message(row))));
    let teams = Series::categories("team", (0..150).map(|row| Some(TOPICS[row % 3].0)));
    let mut config = Config::default();
    config.model = Some(desk.path("encoder").to_str().unwrap().into());
    config.epochs = Some(20);
    let trained = Training::new(config).frame(&Frame::new([texts(0..150), teams]).unwrap(), "team").unwrap();
    let bytes = trained.to_bytes().unwrap();
    assert!(bytes.weights == desk.read("model/weights.safetensors"));

    let model = Model::from_bytes(&bytes.manifest, &bytes.calibration, &bytes.weights).unwrap();
    let predictions = model.predict_frame(&Frame::new([texts(150..151)]).unwrap(), &Policy::default()).unwrap();
    assert!(matches!(predictions[0].answer, Answer::Class { class: 1, .. }), "{predictions:?}");
}

#[test]
fn an_encoder_that_cannot_be_used_is_explained() {
    let desk = desk();
    let train = "train tickets.csv --target team --out model --model";
    desk.says(2, &format!("{train} forest"), &["no model \"forest\"", "mlp or linear"]);
    desk.says(1, &format!("{train} some/other"), &["config.json of some/other is not in the cache", "--model FOLDER"]);
    desk.copy_encoder("dinov2", "vision");
    desk.says(1, &format!("{train} vision"), &["vision: ", "model_type is \"dinov2\""]);
    desk.copy_encoder("bert", "encoder");
    desk.write(
        "encoder/1_Pooling/config.json",
        r#"{"pooling_mode_max_tokens": true, "pooling_mode_cls_token": false}"#,
    );
    desk.says(1, &format!("{train} encoder"), &["pools by max_tokens"]);
}

#[test]
fn a_dense_layer_is_refused_and_a_list_of_poolings_and_the_tokenizers_limit_are_obeyed() {
    let desk = desk();
    desk.copy_encoder("bert", "encoder");
    let train = "train tickets.csv --target team --epochs 1 --force --out model --model encoder";
    let module =
        |class: &str, path: &str| json!({ "type": format!("sentence_transformers.models.{class}"), "path": path });
    let mut modules =
        vec![module("Transformer", ""), module("Pooling", "1_Pooling"), module("Normalize", "2_Normalize")];
    desk.write("encoder/modules.json", json!(modules).to_string());
    desk.says(1, train, &["there is no 1_Pooling/config.json"]);

    desk.write("encoder/1_Pooling/config.json", r#"{"pooling_mode": ["cls"]}"#);
    desk.write("encoder/tokenizer_config.json", r#"{"model_max_length": 5}"#);
    desk.exits(0, train);
    let encoder = &desk.read_json("model/model.json")["encoder"]["text"];
    assert_eq!([&encoder["most_tokens"], &encoder["network"]["pooling"]], [&json!(5), &json!("first")]);

    modules.push(module("Dense", "3_Dense"));
    desk.write("encoder/modules.json", json!(modules).to_string());
    desk.says(1, train, &["it has a Dense layer"]);
}

#[test]
fn a_prompt_is_put_before_each_text_in_training_and_at_prediction() {
    let desk = desk();
    let predictions = |encoder: &str, prefix: &str| {
        let ticket = |row| format!("{prefix}{},{}", message(row), TOPICS[row % 3].0);
        desk.write("table.csv", table("message,team", 0..60, ticket));
        // Context texts are made from the words of the table, so only a model without any can be the same.
        let flags = "--text message --method ps-map --epochs 5 --force --out model";
        desk.exits(0, &format!("train table.csv --target team {flags} --model {encoder}"));
        desk.rows("predict model table.csv").iter().map(|row| row["p_billing"].clone()).collect::<Vec<_>>()
    };
    for folder in ["plain", "prompted", "e5-small-v2"] {
        desk.copy_encoder("bert", folder);
    }
    let prompts = json!({ "prompts": { "query": "query: " }, "default_prompt_name": "query" });
    desk.write("prompted/config_sentence_transformers.json", prompts.to_string());
    let expected = predictions("plain", "query: ");
    assert_ne!(predictions("plain", ""), expected);
    assert_eq!(predictions("prompted", ""), expected);
    assert_eq!(predictions("e5-small-v2", ""), expected);
}

#[test]
fn an_update_learns_a_new_topic_with_the_encoder_that_the_old_model_holds() {
    let desk = desk();
    let without_access: Vec<_> =
        desk.text("tickets.csv").lines().filter(|line| !line.ends_with("access")).map(String::from).collect();
    desk.write("first.csv", without_access.join("\n"));
    desk.exits(0, "train first.csv --target team --epochs 150 --out old");
    std::fs::remove_dir_all(desk.path("hf")).unwrap();
    desk.says(0, "train tickets.csv --target team --from old --epochs 150 --out new", &[r#"new classes: "access""#]);
    assert!(desk.exits(0, "compare old new new.csv")[0].contains("Broken: 0 right answers. Mended: 20."));
    desk.exits(0, "recalibrate new new.csv --out recalibrated");
    assert_eq!(desk.json("evaluate recalibrated new.csv --json")["accuracy"], 1.0);
}

#[test]
fn a_column_without_spaces_is_text_and_gets_the_multilingual_encoder() {
    let desk = desk();
    let multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
    desk.cache_encoder("bert", multilingual);
    let ticket = |row: usize| {
        let thing = char::from_u32(0x6c34 + row as u32).unwrap();
        format!("你好，我的{thing}{}，请尽快处理,{}", ["被重复扣款", "没收到"][row % 2], TOPICS[row % 2].0)
    };
    desk.write("chinese.csv", table("message,team", 0..40, ticket));
    let train = "train chinese.csv --target team --epochs 1 --force --out model";
    desk.says(0, train, &["does not read as English", &format!("message: text, embedded by {multilingual}")]);
    let english = "sentence-transformers/all-MiniLM-L6-v2";
    desk.says(0, &format!("{train} --model {english}"), &[&format!("embedded by {english}")]);
}

#[test]
fn a_model_in_int8_is_smaller_and_is_calibrated_on_what_it_predicts() {
    let desk = desk();
    let train = "train tickets.csv --target team --validation new.csv --epochs 100";
    desk.exits(0, &format!("{train} --out floats"));
    desk.says(0, &format!("{train} --int8 --out model"), &["all-MiniLM-L6-v2 in int8"]);
    let [floats, in_int8] = ["floats", "model"].map(|model| desk.read(&format!("{model}/weights.safetensors")).len());
    assert!(in_int8 + 40_000 < floats, "{in_int8} bytes, against {floats}");
    assert_eq!(desk.json("evaluate model new.csv --json")["accuracy"], 1.0);

    // The mean of the training texts shows which arithmetic training used, and an update must keep to it.
    let mean = |model: &str| desk.read_json(&format!("{model}/model.json"))["inputs"]["texts"][0]["mean"].clone();
    assert_ne!(mean("model"), mean("floats"));
    desk.says(0, "train tickets.csv --target team --validation new.csv --from model --out new", &["in int8"]);
    desk.says(2, "train tickets.csv --target team --from floats --int8 --out other", &["--int8 cannot change"]);
}
