//! The command on tables.

use crate::common::{Desk, spread};

/// Birds whose species follows from their length and depth together.
fn birds(rows: usize) -> String {
    let row = |row| {
        let (length, depth) = (spread(row, 2.0), spread(row, 3.0));
        let (species, island) = (if length + depth > 1.0 { "large" } else { "small" }, ["North", "South"][row % 2]);
        format!("{species},{island},{:.2},{:.2}\n", 30.0 + 20.0 * length, 10.0 + 5.0 * depth)
    };
    format!("species,island,length,depth\n{}", (0..rows).map(row).collect::<String>())
}

const TRAIN: &str = "train birds.csv --target species --epochs 40 --out model";

fn trained() -> Desk {
    let desk = Desk::new();
    desk.write("birds.csv", birds(150));
    desk.exits(0, TRAIN);
    desk
}

#[test]
fn columns_are_matched_by_name_and_every_abstention_has_its_reason() {
    let desk = trained();
    desk.write(
        "new.csv",
        "island,length,depth\nNorth,48,14.5\nsouth,32,10.5\nWest,48,14.5\nNorth,48000,14.5\nNorth,,14\n",
    );
    let rows = desk.rows("predict model new.csv");
    let column = |name: &str| Vec::from_iter(rows.iter().map(|row| row[name].as_str()));
    assert_eq!((column("row"), &column("prediction")[..2]), (vec!["1", "2", "3", "4", "5"], &["large", "small"][..]));
    assert_eq!(column("abstain"), ["false", "false", "true", "true", "true"]);
    for (reason, expected) in column("reason")[2..].iter().zip([
        "unseen category in island: West",
        "out of range in length: 48000",
        "missing value in length",
    ]) {
        assert!(reason.starts_with(expected), "{reason}");
    }
    assert!(
        desk.exits(0, "predict model new.csv")[0]
            .starts_with("row,prediction,uncertainty,abstain,reason,confidence,set,p_large,p_small\n")
    );
    assert!(desk.rows("predict model new.csv --abstain-rate 0").iter().all(|row| row["abstain"] == "false"));

    desk.write("other.tsv", "Depth\tnote\tlength\tisland\n14,5\t=1+1\t48\tNORTH\n10,5\t-2.5\t32\tSouth\n");
    assert_eq!(desk.rows("predict model other.tsv"), rows[..2]);
    assert_eq!(
        Vec::from_iter(desk.rows("predict model other.tsv --keep note").iter().map(|row| &row["note"][..])),
        ["'=1+1", "-2.5"]
    );
    desk.write("short.csv", "island,length\nNorth,48\n");
    desk.says(1, "predict model short.csv", &["no column \"depth\""]);
    desk.write("typo.csv", "island,length,depth\nNorth,48,14\nNorth,4B,14\n");
    desk.says(1, "predict model typo.csv", &["typo.csv, line 3, column \"length\""]);
    desk.says(2, "predict model new.csv --coverage 90", &["between 0 and 1"]);
}

#[test]
fn evaluate_agrees_with_score_on_what_predict_prints() {
    let desk = trained();
    desk.write("test.csv", birds(400));
    desk.write("far.csv", "island,length,depth\nNorth,-500,12\n");
    let evaluated = desk.json("evaluate model test.csv --ood far.csv --json");
    assert!(evaluated["n"] == 400.0 && evaluated["accuracy"] > 0.95 && evaluated["ood_auroc"] == 1.0, "{evaluated:?}");
    desk.write(
        "predictions.csv",
        desk.exits(0, "predict model test.csv --keep species")[0].replacen("species", "label", 1),
    );
    for (name, value) in
        desk.json("score predictions.csv --json").into_iter().filter(|score| !score.0.starts_with("sel"))
    {
        assert!((value - evaluated[&name]).abs() < 1e-5, "{name}");
    }
}

#[test]
fn score_reads_logits_and_names_a_bad_line() {
    let desk = Desk::new();
    desk.write("logits.csv", "label,logit_cat,logit_dog\ncat,1000,0\n1,0,0\n");
    desk.write("outside.csv", "p_cat,p_dog\n0.6,0.4\n");
    let scores = desk.json("score logits.csv --ood outside.csv --json");
    assert_eq!([scores["accuracy"], scores["nll"], scores["ood_auroc"]], [0.5, 2_f64.ln() / 2.0, 0.5]);
    for (row, expected) in [
        ("cat,0.5,0.2", "line 3: the probabilities sum"),
        ("cow,0.5,0.5", "line 3: the label \"cow\""),
        ("cat,NaN,1", "line 3: NaN"),
    ] {
        desk.write("bad.csv", format!("label,p_cat,p_dog\ncat,1,0\n{row}\n"));
        desk.says(1, "score bad.csv", &[expected]);
    }
}

#[test]
fn decimal_commas_and_an_id_column_give_the_same_model() {
    let desk = trained();
    let numbered = birds(150).replace(',', ";").replace('.', ",");
    let numbered = numbered
        .lines()
        .enumerate()
        .map(|(n, line)| format!("{};{line}\r\n", if n == 0 { "Id".into() } else { n.to_string() }));
    desk.write("german.csv", numbered.collect::<String>());
    desk.says(
        0,
        "train german.csv --target species --epochs 40 --out other",
        &["Id: left out, as it identifies the row"],
    );
    assert!(desk.read("other/weights.safetensors") == desk.read("model/weights.safetensors"));
    assert_eq!(desk.rows("predict other birds.csv"), desk.rows("predict model german.csv"));
}

#[test]
fn a_model_is_replaced_only_by_force() {
    let desk = trained();
    let weights = desk.read("model/weights.safetensors");
    desk.says(1, &format!("{TRAIN} --seed 1"), &["--force"]);
    desk.says(1, &format!("{TRAIN} --seed 1 --resume"), &["--force"]);
    desk.says(0, &format!("{TRAIN} --resume"), &["already finished"]);
    assert!(desk.read("model/weights.safetensors") == weights);
    desk.write("settings.toml", "target = 'species'\nseed = 1\nepochs = 40\n");
    desk.exits(0, "train birds.csv --config settings.toml --out model --force");
    assert!(desk.read("model/weights.safetensors") != weights);
}

#[test]
fn a_killed_training_resumes_to_the_same_weights_on_any_number_of_threads() {
    let desk = trained();
    let line = TRAIN.replace("model", "killed");
    desk.kill_at_checkpoint(desk.command(&line).env("RAYON_NUM_THREADS", "1"), "killed", "detector-1");
    desk.says(0, &format!("{line} --resume"), &["going on from the checkpoints"]);
    assert!(desk.read("killed/weights.safetensors") == desk.read("model/weights.safetensors"));
    assert!(!desk.path("killed.checkpoints").exists());
}

#[test]
fn trouble_with_the_target_is_told() {
    let desk = Desk::new();
    desk.write("birds.csv", birds(60) + ",North,40,12\nNA,North,41,12\nlone,South,42,13\n");
    desk.says(1, "train birds.csv --target Speceis --out model", &["did you mean \"species\"?"]);
    desk.says(2, "train birds.csv --out model", &["--target"]);
    desk.says(2, &format!("{TRAIN} --fine-tune"), &["only for text and photos"]);
    desk.says(2, &format!("{TRAIN} --int8"), &["only for text and photos"]);
    desk.says(2, &format!("{TRAIN} --context boxes"), &["no context \"boxes\""]);
    desk.says(0, TRAIN, &["left out 2 rows without a target", "only one example of the class \"lone\""]);
    desk.write("one.csv", birds(60).replace("small", "large"));
    desk.says(1, "train one.csv --target species --out one", &["the single class \"large\""]);
    desk.write("many.csv", format!("name,x\n{}", (0..1001).map(|n| format!("n{n},1\n")).collect::<String>()));
    desk.says(1, "train many.csv --target name --out one", &["1001 classes, and the limit is 1000"]);
    desk.write("wide.csv", format!("name,x\n{}", (0..10_001).map(|n| format!("n{n},{}\n", n % 2)).collect::<String>()));
    desk.says(1, "train wide.csv --target x --categorical name --out one", &["limit of 10000 categories"]);
    assert!(!desk.path("one").exists() && !desk.path("one.checkpoints").exists());
}

#[test]
fn text_stays_text_in_the_output_and_the_report() {
    let desk = Desk::new();
    let hostile = birds(60).replace("large", "=cmd()").replace("small", "<script>a</script>");
    desk.write("birds.csv", hostile.replace("North", "<script>b</script>").replace("depth", "<script>c</script>"));
    desk.exits(0, TRAIN);
    let rows = desk.rows("predict model birds.csv");
    assert!(
        rows.iter().any(|row| row["prediction"] == "'=cmd()")
            && rows.iter().flat_map(|row| row.values()).all(|cell| !cell.starts_with('='))
    );
    let report = String::from_utf8(desk.read("model/report.html")).unwrap();
    assert!(
        !report.contains("<script")
            && ["a", "b", "c"].iter().all(|text| report.contains(&format!("&lt;script&gt;{text}")))
    );
}

#[test]
fn a_leak_and_a_mark_of_missing_values_draw_warnings() {
    let desk = Desk::new();
    let row = |n| {
        format!(
            "{0:.3},{1:.3},{2:.1}\n",
            spread(n, 2.0),
            2.0 * spread(n, 2.0),
            if n % 9 == 0 { -200.0 } else { 50.0 * spread(n, 3.0) }
        )
    };
    desk.write("air.csv", format!("y,double,sensor\n{}", (0..99).map(row).collect::<String>()));
    desk.says(
        0,
        "train air.csv --target y --epochs 2 --out a",
        &["double alone nearly determines", "sensor is -200 in 11.1% of rows", "--missing -200"],
    );
    desk.write(
        "summed.csv",
        format!("x,y,mass\n{}190,20,\n", (0..20).map(|n| format!("{n},1,{n} kg\n")).collect::<String>()),
    );
    let expected = ["line 22 holds the sum", "mass: left out, as its numbers are mixed with text"];
    desk.says(0, "train summed.csv --target y --task regress --numeric x --epochs 2 --out c", &expected);
    let [_, said] = desk.exits(0, "train air.csv --target y --epochs 2 --missing -200 --ignore double --out b");
    assert!(said.contains("11 missing") && !said.contains("--missing") && !said.contains("determines"), "{said}");
    assert!(desk.rows("predict b air.csv").iter().all(|row| !row["reason"].contains("sensor")));
}

#[test]
fn groups_and_a_validation_file_govern_the_scores() {
    // A patient's mark gives the patient away, and the outcome is the patient's own, by chance.
    let outcome = |patient: usize| patient.pow(3) % 101 % 2;
    let row = |n: usize| format!("p{0},{1:.4},m{0},{2}\n", n % 60, spread(n, 2.0), outcome(n % 60));
    let (desk, table) = (Desk::new(), |rows: std::ops::Range<usize>| {
        format!("patient,x,mark,outcome\n{}", rows.map(row).collect::<String>())
    });
    desk.write("visits.csv", table(0..360));
    desk.write("later.csv", table(360..385));
    let score = |flags: &str, name: &str| {
        desk.exits(
            0,
            &format!("train visits.csv --target outcome --epochs 30 --method ps-map --force --out model{flags}"),
        );
        serde_json::from_slice::<serde_json::Value>(&desk.read("model/model.json")).unwrap()["summary"]["scores"][name]
            .as_f64()
            .unwrap()
    };
    assert!(score("", "accuracy") > 0.95 && score(" --group patient", "accuracy") < 0.7);
    assert_eq!(score(" --validation later.csv", "n"), 25.0);
}

#[test]
fn forecasts_are_scored_first_and_a_date_beyond_them_is_a_reason_to_abstain() {
    // The last fifth of the days, which come first in the file, are higher by 10.
    let day = |n: usize| format!("{}-{:02}-{:02}", 2020 + n / 120, n / 10 % 12 + 1, n % 10 + 1);
    let row = |n| {
        format!(
            "{},{:.3},{:.3}\n",
            day(n),
            spread(n, 2.0),
            spread(n, 2.0) + 0.1 * spread(n, 3.0) + if n >= 200 { 10.0 } else { 0.0 }
        )
    };
    let desk = Desk::new();
    desk.write("days.csv", format!("day,x,y\n{}", (0..250).rev().map(row).collect::<String>()));
    let [scores, said] = desk.exits(0, "train days.csv --target y --time day --epochs 30 --out model");
    let rmse: f64 = scores
        .lines()
        .find_map(|line| line.strip_prefix("root mean squared error")?.split_whitespace().next()?.parse().ok())
        .unwrap();
    assert!(scores.contains("later dates  as in training") && rmse > 5.0, "{said}{scores}");

    desk.write("new.csv", format!("day,x\n{},0.5\n{},0.5\n{},0.5\n", day(100), day(260), day(1200)));
    let is_too_late = |row: &crate::common::Row| row["reason"].starts_with("too late in day");
    assert_eq!(Vec::from_iter(desk.rows("predict model new.csv").iter().map(is_too_late)), [false, false, true]);
    desk.says(
        0,
        "predict model new.csv --coverage 0.999",
        &[
            "2 of 3 rows lie past the last date",
            "intervals are unbounded",
            "needs 999 held-out examples, and there are 250",
        ],
    );
}

#[test]
fn rows_like_those_of_a_context_file_are_not_answered() {
    // The birds fill a square but for a small hole, which no made-up context point singles out.
    let rows = |range: std::ops::Range<usize>, is_wanted: fn(f64) -> bool| {
        let points = range.map(|row| [spread(row, 2.0), spread(row, 3.0)]);
        let wanted = points.filter(|[x, y]| is_wanted((x - 0.8).hypot(y - 0.8)));
        let lines = wanted.map(|[x, y]| format!("{x:.4},{y:.4},{}\n", if x + y > 1.0 { "large" } else { "small" }));
        format!("length,depth,species\n{}", lines.collect::<String>())
    };
    let desk = Desk::new();
    desk.write("birds.csv", rows(0..400, |distance| distance > 0.12));
    desk.write("outside.csv", rows(400..2400, |distance| distance < 0.08));
    desk.write("new.csv", rows(2400..4400, |distance| distance < 0.08));
    let abstained = |flags: &str| {
        desk.exits(0, &format!("train birds.csv --target species --epochs 80 --force --out model{flags}"));
        desk.json("evaluate model new.csv --json")["abstain_rate"]
    };
    assert!(abstained("") < 0.5);
    assert!(abstained(" --context outside.csv") > 0.9);
    desk.says(0, &format!("{TRAIN} --force --context birds.csv"), &["--context look much like the data"]);
    desk.says(1, &format!("{TRAIN} --force --context absent.csv"), &["absent.csv"]);
}

#[test]
fn help_has_examples_and_completions_have_the_flags() {
    let desk = Desk::new();
    for command in ["train", "predict", "evaluate", "score", "export"] {
        assert!(desk.exits(0, &format!("{command} --help"))[0].contains(&format!("  fseb {command} ")));
    }
    assert!(desk.exits(0, "completions bash")[0].contains("--abstain-rate"));
}
