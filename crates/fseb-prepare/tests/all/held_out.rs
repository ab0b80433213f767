//! What is held out must not shape the model that it is to test.

use fseb_data::Seed;
use fseb_decide::AnyTask;
use fseb_inputs::Schema;
use fseb_prepare::{ColumnSettings, Declaration, LabelledTable, Log};
use fseb_table::{Format, TableFile};
use rand::RngExt;

const ROWS: usize = 200;
/// The rows from this one on are the latest fifth.
const FIRST_HELD_OUT: usize = 160;

/// All that is fitted before any network is: the rows to train on, the task with its scale and bins, and the schema.
type Fitted = (Vec<usize>, AnyTask, Schema);

/// The lines of a table. The targets of its held-out rows are passed through `change`, with the shop of their row.
fn lines(seed: u64, change: impl Fn(f64, &str) -> f64) -> Vec<String> {
    let mut stream = Seed::new(seed).stream("table");
    let line = |row: usize| {
        let shop = ["North", "NORTH", "south"][stream.random_range(0..3)];
        let size: f64 = stream.random_range(0.0..10.0);
        let target = 5.0 + size + stream.random::<f64>();
        format!("{},{shop},{size},{}\n", 3 * row, if row < FIRST_HELD_OUT { target } else { change(target, shop) })
    };
    (0..ROWS).map(line).collect()
}

fn fit(lines: &[String], has_validation_file: bool) -> Fitted {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, lines: &[String]| {
        let path = folder.path().join(name);
        std::fs::write(&path, format!("step,shop,size,y\n{}", lines.concat())).unwrap();
        path
    };
    let mut settings = ColumnSettings::default();
    let path = if has_validation_file {
        settings.validation = Some(write("validation.csv", &lines[FIRST_HELD_OUT..]));
        write("training.csv", &lines[..FIRST_HELD_OUT])
    } else {
        // The latest rows are held out only if the model does not read their time.
        settings.time = Some("step".into());
        settings.declarations.push(("step".into(), Declaration::Ignore));
        write("all.csv", lines)
    };

    let log = Log::default();
    let file = TableFile::open(path, &Format::default(), &[]).unwrap();
    let mut table = LabelledTable::from_file(file, "y", &settings, &log).unwrap();
    let plan = table.split(Seed::new(0), &log).unwrap();
    assert_eq!(plan.held_out[..], Vec::from_iter(FIRST_HELD_OUT..ROWS));
    (plan.training().to_vec(), table.labels(&plan, &log).unwrap().task, table.schema(&plan, &log))
}

#[test]
fn held_out_targets_change_no_fitted_preprocessing() {
    let changes: [fn(f64, &str) -> f64; 4] = [
        |target, _| 1000.0 * target,
        |target, _| -target,
        |target, _| target.min(8.25),
        |target, shop| if shop == "NORTH" { target + 100.0 } else { target },
    ];
    for seed in 0..20 {
        for has_validation_file in [false, true] {
            let unchanged = fit(&lines(seed, |target, _| target), has_validation_file);
            for change in changes {
                assert_eq!(fit(&lines(seed, change), has_validation_file), unchanged, "seed {seed}");
            }
        }
    }
}
