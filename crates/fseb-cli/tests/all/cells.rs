//! Cells that are easily misread: codes, spellings, zones, and what other programs make of them.

use crate::common::{Desk, Row, spread};

const TRAIN: &str = "train table.csv --target y --epochs 40 --force --out model";

/// A table in which `y` says whether the `code` is at an odd place in the list.
fn coded(column: &str, codes: &[&str]) -> String {
    let line = |row: usize| {
        let place = row % codes.len();
        format!("{},{:.4},{}\n", codes[place], spread(row, 2.0), ["even", "odd"][place % 2])
    };
    format!("{column},size,y\n{}", (0..120).map(line).collect::<String>())
}

/// A table in which `x` is near the place of the label in the list.
fn labelled(labels: &[&str]) -> String {
    let line = |row: usize| {
        let place = row % labels.len();
        format!("{:.4},{}\n", place as f64 + 0.3 * spread(row, 2.0), labels[place])
    };
    format!("x,y\n{}", (0..180).map(line).collect::<String>())
}

fn column(rows: &[Row], name: &str) -> Vec<String> {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn codes_that_look_like_numbers_or_like_each_other_stay_apart() {
    let desk = Desk::new();
    let long = ["9007199254740993000", "9007199254740993001", "9007199254740993002", "9007199254740993003"];
    let versions = [["3.1", "3.10", "3.2", "3.20"], ["1.1", "1.10", "1.3", "1.30"]];
    for codes in [long, ["02100", "02107", "02114", "10001"], versions[0], versions[1], ["AA", "Aa", "aa", "Bb"]] {
        desk.write("table.csv", coded("code", &codes));
        desk.says(0, TRAIN, &["code: 4 categories"]);
        assert_eq!(desk.json("evaluate model table.csv --json")["accuracy"], 1.0, "{codes:?}");
    }
    desk.says(0, &format!("{TRAIN} --case-insensitive CODE"), &["code: 2 categories"]);
}

#[test]
fn padded_measurements_and_prices_in_two_styles_stay_numbers() {
    let desk = Desk::new();
    let ages: Vec<_> = (0..40).map(|age| format!("{age:03}")).collect();
    // The target does not depend on the style of a price.
    let prices = vec!["2.5", "7.1", "2.50", "7.10"];
    for cells in [ages.iter().map(String::as_str).collect(), prices] {
        desk.write("table.csv", coded("amount", &cells));
        desk.says(0, TRAIN, &["amount: numbers from"]);
    }
}

#[test]
fn two_sources_that_spell_a_class_differently_do_not_double_the_classes() {
    let desk = Desk::new();
    let line = |row: usize| {
        format!("{},{:.3},{}\n", row / 60, spread(row, 2.0), ["Cat", "Dog", "cat", "dog"][row / 60 * 2 + row % 2])
    };
    desk.write("table.csv", format!("source,x,y\n{}", (0..120).map(line).collect::<String>()));
    desk.says(0, TRAIN, &["y: 2 classes"]);
}

#[test]
fn outliers_that_make_up_a_class_are_named_and_kept() {
    let desk = Desk::new();
    let line = |row: usize| {
        if row < 4 { format!("{},fraud\n", 9000 + row) } else { format!("{:.3},fine\n", spread(row, 2.0)) }
    };
    desk.write("table.csv", format!("amount,y\n{}", (0..120).map(line).collect::<String>()));
    let [scores, said] = desk.exits(0, TRAIN);
    assert!(said.contains("amount is 9000 on line 2") && !said.contains("left out"), "{said}{scores}");
}

#[test]
fn spellings_whose_rows_are_alike_are_merged_and_that_is_said() {
    let desk = Desk::new();
    desk.write("table.csv", coded("shop", &["North", "South", "NORTH", "South"]));
    desk.says(0, TRAIN, &["\"North\", \"NORTH\" are merged", "--case-sensitive \"shop\"", "shop: 2 categories"]);
    desk.says(0, &format!("{TRAIN} --case-sensitive shop"), &["shop: 3 categories"]);
    desk.says(1, &format!("{TRAIN} --case-sensitive shops"), &["did you mean \"shop\"?"]);
}

#[test]
fn classes_are_spelt_as_in_the_file() {
    let desk = Desk::new();
    let padded: Vec<_> = (1..=12).map(|label| format!("{label:03}")).collect();
    for labels in [vec!["A", "a", "B", "b"], padded.iter().map(String::as_str).collect()] {
        desk.write("table.csv", labelled(&labels));
        desk.exits(0, &TRAIN.replace("40", "150"));
        assert_eq!(column(&desk.rows("predict model table.csv"), "prediction")[..labels.len()], labels);
        assert!(desk.json("evaluate model table.csv --json")["accuracy"] > 0.99);
    }
}

#[test]
fn a_set_can_be_split_whatever_its_classes_hold() {
    let desk = Desk::new();
    desk.write("table.csv", labelled(&["a", "b", "a|b"]));
    desk.exits(0, TRAIN);
    let full = desk.rows("predict model table.csv --coverage 0.999");
    assert!(full[0]["set"].contains("a\\|b") && full[0]["set"].len() == "a|b|a\\|b".len(), "{:?}", full[0]);
}

/// Each hour of ten days, on a clock with this offset from UTC. The class says whether it is day in UTC.
fn hours(offset_of_row: fn(usize) -> usize) -> String {
    let line = |hour: usize| {
        let offset = offset_of_row(hour);
        let local = hour + offset;
        let class = if (6..18).contains(&(hour % 24)) { "day" } else { "night" };
        format!("2024-01-{:02} {:02}:00:00+{offset:02}:00,{class}\n", 1 + local / 24, local % 24)
    };
    format!("when,y\n{}", (0..240).map(line).collect::<String>())
}

#[test]
fn one_instant_gets_one_prediction_from_any_zone() {
    let desk = Desk::new();
    desk.write("east.csv", hours(|_| 9));
    for (table, said) in [(hours(|_| 0), "when: dates"), (hours(|row| 5 * (row % 3)), "the instant is used, at +00:00")]
    {
        desk.write("table.csv", table);
        desk.says(0, TRAIN, &[said]);
        assert_eq!(desk.rows("predict model east.csv"), desk.rows("predict model table.csv"));
        assert!(desk.json("evaluate model east.csv --json")["accuracy"] > 0.95);
    }
    desk.write("bare.csv", "when\n2024-01-02 03:00\n");
    desk.says(0, "predict model bare.csv", &["taken to be at +00:00"]);
    desk.says(0, &format!("{TRAIN} --ignore-time-zones"), &["the time on each clock is used"]);
    assert_ne!(desk.rows("predict model east.csv"), desk.rows("predict model table.csv"));
}

#[test]
fn what_another_program_respelt_is_matched_at_prediction() {
    let desk = Desk::new();
    let line = |row: usize| {
        let [is_new, office] = [["False", "True"][row % 2], ["007", "012", "300"][row % 3]];
        format!(
            "{:.3},{is_new},{},{office},2024-03-{:02},{:.2}\n",
            spread(row, 2.0),
            row / 2 % 2,
            1 + row % 28,
            spread(row, 3.0)
        )
    };
    let header = "bill_length_mm,is_new,is_paid,office,day,y\n";
    desk.write("table.csv", header.to_owned() + &(0..90).map(line).collect::<String>());
    desk.exits(0, TRAIN);
    desk.write("same.csv", format!("{header}0.5,True,1,007,2024-03-05,\n0.25,False,0,012,2024-03-06,\n"));
    let expected = desk.rows("predict model same.csv");
    for days in [["45356", "45357"], ["20240305", "20240306"], ["1709596800000", "1709683200000"]] {
        let header = "Bill Length Mm,IsNew,is-paid,Office,Day";
        desk.write("other.csv", format!("{header}\n0.5,1,TRUE,7,{}\n0.25,0,FALSE,12,{}\n", days[0], days[1]));
        assert_eq!(desk.rows("predict model other.csv"), expected, "{days:?}");
    }
    desk.write("other.csv", format!("{header}0.5,True,1,007,12,\n"));
    desk.says(1, "predict model other.csv", &["\"12\" is not a date"]);
}

#[test]
fn a_bad_cell_refuses_the_file_or_by_a_flag_only_its_row() {
    let desk = Desk::new();
    desk.write("table.csv", coded("shop", &["North", "South"]));
    desk.exits(0, TRAIN);
    desk.write("new.csv", "shop,size\nNorth,0.5\nNorth,12 months\n\u{1b}[2JWest,0.5\n");
    desk.says(1, "predict model new.csv", &["line 3, column \"size\"", "--abstain-on-bad-cells"]);
    let rows = desk.rows("predict model new.csv --abstain-on-bad-cells --abstain-rate 0.02");
    assert_eq!(
        column(&rows, "reason"),
        ["", "unreadable value in size: 12 months", "unseen category in shop: \u{fffd}[2JWest"]
    );
    for format in ["csv", "jsonl"] {
        let [printed, _] =
            desk.exits(0, &format!("predict model new.csv --abstain-on-bad-cells --keep shop --format {format}"));
        assert!(printed.contains("[2JWest") && !printed.contains('\u{1b}'), "{printed}");
    }
}

#[test]
fn dates_in_another_language_are_said_to_look_like_dates() {
    let desk = Desk::new();
    let months = ["Januar", "März", "Mai", "Oktober", "Dezember"];
    let dates: Vec<_> = (0..120).map(|row| format!("{}. {} 2023", 1 + row / 5, months[row % 5])).collect();
    for count in [120, 10] {
        desk.write("table.csv", coded("day", &dates.iter().take(count).map(String::as_str).collect::<Vec<_>>()));
        desk.says(0, TRAIN, &["warning: day: ", "looks like dates", "English names of months"]);
    }
}
