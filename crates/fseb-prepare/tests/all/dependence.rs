//! What the probes find in tables whose rows depend on each other, and that they find nothing in others.

use fseb_data::{Seed, Stream};
use fseb_prepare::{ColumnSettings, LabelledTable, Log, SplitKind, SplitPlan, count_groups};
use fseb_table::{Format, TableFile};
use rand::RngExt;
use rand_distr::StandardNormal;

fn normal(stream: &mut Stream) -> f64 {
    stream.sample(StandardNormal)
}

fn date(day: usize) -> String {
    fseb_table::Kind::Date.show(19_000.0 + day as f64)
}

/// Reads and splits a table whose lines `lines_of` makes, for each of so many numbers.
fn split(
    header: &str,
    count: usize,
    seed: u64,
    mut lines_of: impl FnMut(usize, &mut Stream) -> String,
) -> (LabelledTable, SplitPlan) {
    let mut stream = Seed::new(seed).stream("table");
    let lines: String = (0..count).map(|number| lines_of(number, &mut stream)).collect();
    split_with(&format!("{header}\n{lines}"), &ColumnSettings::default())
}

fn split_with(text: &str, settings: &ColumnSettings) -> (LabelledTable, SplitPlan) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let log = Log::default();
    let opened = TableFile::open(&file, &Format::default(), &[]).unwrap();
    let mut table = LabelledTable::from_file(opened, "y", settings, &log).unwrap();
    let plan = table.split(Seed::new(0), &log).unwrap();
    (table, plan)
}

/// Five visits of a member, whose class is a coin.
fn member(_: usize, stream: &mut Stream) -> String {
    let (age, height, class) = (stream.random_range(20..60), stream.random_range(150..200), stream.random_range(0..2));
    (0..5).map(|_| format!("{age},{height},{:.3},{class}\n", normal(stream))).collect()
}

#[test]
fn the_columns_that_together_name_a_subject_are_its_key() {
    for seed in 0..10 {
        let (table, _) = split("age,height,spent,y", 80, seed, member);
        assert_eq!(table.dependence.key.clone().unwrap().name(&table.columns).len(), "age+height".len(), "seed {seed}");
        assert!(!table.dependence.key.unwrap().inputs.contains(&2), "seed {seed}");
    }
}

#[test]
fn a_key_is_found_beside_a_stronger_column() {
    let store = |number, stream: &mut Stream| {
        let level = 8.0 * normal(stream);
        let row = |price: f64| format!("s{number},{price:.2},{:.2}\n", level + 12.0 * price);
        (0..6).map(|_| normal(stream)).map(row).collect()
    };
    assert_eq!(split("store,price,y", 40, 0, store).0.dependence.key.unwrap().inputs, [0]);
}

#[test]
fn nothing_is_probed_if_the_user_vouches_for_a_random_split() {
    let mut stream = Seed::new(0).stream("table");
    let text = format!("age,height,spent,y\n{}", String::from_iter((0..80).map(|number| member(number, &mut stream))));
    let settings = ColumnSettings { split: Some(SplitKind::Random), ..ColumnSettings::default() };
    assert!(split_with(&text, &settings).0.dependence.key.is_none());
}

#[test]
fn independent_rows_have_no_key_and_their_dates_do_not_matter() {
    let line = |day, stream: &mut Stream| {
        let (age, shop) = (stream.random_range(20..70), stream.random_range(0..12));
        format!("{},{age},s{shop},{:.2}\n", date(day), f64::from(age) / 10.0 + f64::from(shop % 3) + normal(stream))
    };
    let found = (0..20).map(|seed| split("day,age,shop,y", 500, seed, line).0.dependence);
    let false_alarms = found.filter(|found| found.key.is_some() || found.time.unwrap().matters).count();
    assert!(false_alarms <= 2, "{false_alarms}");
}

#[test]
fn a_slow_trend_and_a_random_walk_make_the_date_matter() {
    let trend = |day, stream: &mut Stream| format!("{},{:.2}\n", date(day), day as f64 / 200.0 + normal(stream));
    assert!(split("day,y", 400, 0, trend).0.dependence.time.unwrap().matters);
    let mut level = 0.0;
    let walk = |day, stream: &mut Stream| {
        level += normal(stream);
        format!("{},{level:.2}\n", date(day))
    };
    assert!(split("day,y", 200, 0, walk).0.dependence.time.unwrap().matters);
}

#[test]
fn a_trend_is_not_taken_for_a_season() {
    let cycles = |days, value: fn(f64) -> f64| {
        let (table, plan) =
            split("day,y", days, 0, |day, stream| format!("{},{:.2}\n", date(day), value(day as f64) + normal(stream)));
        let fseb_inputs::Coding::Date { cycles, .. } = table.schema(&plan, &Log::default()).features[0].coding.clone()
        else {
            panic!("the column has dates")
        };
        cycles
    };
    for days in [500, 800] {
        assert!(!cycles(days, |day| day / 10.0).contains(&fseb_inputs::DAYS_IN_YEAR));
        assert!(cycles(days, |day| day / 10.0 + 10.0 * (day / 58.13).sin()).contains(&fseb_inputs::DAYS_IN_YEAR));
    }
}

#[test]
fn oversampled_rows_stay_together_though_rows_also_repeat_by_chance() {
    let (table, plan) = split("a,b,c,d,e,f,g,y", 230, 0, |row, stream| {
        let cells: String = (0..7).map(|_| format!("{},", stream.random_range(0..2))).collect();
        if row < 25 { format!("{cells}yes\n").repeat(8) } else { format!("{cells}no\n") }
    });
    assert!(table.dependence.is_oversampled);
    assert!(plan.groups[..200].chunks(8).all(|copies| copies.iter().all(|&group| group == copies[0])));
}

#[test]
fn a_row_that_is_a_third_of_the_table_is_in_every_fold_and_a_copy_is_in_one() {
    let (_, plan) = split("a,b,c,y", 600, 0, |row, stream| match row % 3 {
        0 => "0,0,0,no\n".into(),
        _ => format!("{},{},{},{}\n", normal(stream), normal(stream), normal(stream), ["no", "yes"][row % 2])
            .repeat(1 + row / 599),
    });
    assert_ne!(plan.groups[0], plan.groups[3]);
    assert_eq!(plan.groups[599], plan.groups[600]);
}

#[test]
fn a_rising_number_is_left_out_unless_the_target_follows_it() {
    let inputs = |slope: f64| {
        let mut number = 70_000;
        let line = |row, stream: &mut Stream| {
            number += stream.random_range(1..500);
            format!("{number},{:.2},{:.2}\n", normal(stream), slope * row as f64 + normal(stream))
        };
        split("receipt,x,y", 200, 0, line).0.columns.inputs.len()
    };
    assert_eq!([inputs(0.0), inputs(0.01)], [1, 2]);
}

#[test]
fn a_flag_that_varies_within_a_subject_does_not_part_its_rows() {
    let store = |_, stream: &mut Stream| {
        let (area, level) = (stream.random_range(200..30_000), 10.0 * normal(stream));
        let mut row =
            |offer: i32| format!("{area},{offer},{:.1}\n", level + f64::from(5 * offer) + 2.0 * normal(stream));
        (0..20).map(|visit| row(visit % 2)).collect()
    };
    for seed in 0..5 {
        let (table, plan) = split("area,offer,y", 60, seed, store);
        let groups = table.dependence.key.as_ref().unwrap().groups(&table.columns, &plan.groups);
        assert!(groups.chunks(20).all(|rows| rows.iter().all(|&group| group == rows[0])), "seed {seed}");
    }
}

#[test]
fn copies_with_a_little_noise_stay_together_and_other_rows_stay_apart() {
    let groups_of = |noise: f64| {
        let copies = |_, stream: &mut Stream| {
            let [a, b, c, y] = [(); 4].map(|()| normal(stream));
            let mut cells = || [a, b, c].map(|cell| format!("{:.5},", cell + noise * normal(stream))).concat();
            (0..4).map(|_| format!("{}{y:.3}\n", cells())).collect()
        };
        split("a,b,c,y", 150, 0, copies).1.groups
    };
    let groups = groups_of(0.005);
    let whole = groups.chunks(4).filter(|copies| copies.iter().all(|&group| group == copies[0])).count();
    assert!(whole >= 145 && count_groups(&groups) >= 145, "{whole}");
    assert_eq!(count_groups(&groups_of(1.0)), 600);
}

#[test]
fn time_is_found_when_it_is_written_as_a_number() {
    let time_matters = |name: &str, cell: fn(usize) -> String| {
        let line = |day, stream: &mut Stream| format!("{},{:.2}\n", cell(day), day as f64 / 20.0 + normal(stream));
        split(&format!("{name},y"), 300, 0, line).0.dependence.time.is_some_and(|time| time.matters)
    };
    assert!(time_matters("day_index", |day| day.to_string()));
    assert!(time_matters("Year", |day| (2000 + day / 15).to_string()));
    assert!(time_matters("when", |day| date(day).replace('-', "")));
    assert!(time_matters("when", |day| (1_600_000_020 + 86_400 * day).to_string()));
    assert!(!time_matters("month", |day| (1 + day / 25).to_string()));
    assert!(!time_matters("time", |day| (day * 7919 % 101).to_string()));
}

#[test]
fn years_that_do_not_matter_stay_numbers() {
    let line = |row, stream: &mut Stream| format!("{},{:.2}\n", 2000 + row / 50, normal(stream));
    assert!(!split("year,y", 300, 0, line).0.columns.inputs[0].is_date);
}
