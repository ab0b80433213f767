//! Dividing the rows of a table by one of its columns, so that each part can be scored.

use fseb_error::{At, Result};
use fseb_table::{Kind, Notation, TableFile, Values};

/// A column of numbers or dates with more distinct values than this is cut into ranges.
const MOST_DISTINCT_NUMBERS: usize = 12;
const RANGES: usize = 5;
const MOST_SEGMENTS: usize = 500;

/// A division of the rows of a table.
pub(crate) struct Segments {
    pub names: Vec<String>,
    /// The index of each row's segment.
    pub of_rows: Vec<usize>,
}

impl Segments {
    /// Divides the rows by the values of a column, or by its fifths if it has many numbers or dates.
    pub(crate) fn by(file: &TableFile, name: &str) -> Result<Self> {
        let column = file.find(name)?;
        let guess = file.guess(column);
        let is_ranged = guess.kind != Kind::Category && guess.distinct > MOST_DISTINCT_NUMBERS;
        if !is_ranged && guess.distinct > MOST_SEGMENTS {
            return Err(format!("the column {name:?} makes more than the limit of {MOST_SEGMENTS} segments"))
                .at(file.path());
        }
        let kind = match guess.kind {
            _ if !is_ranged => Kind::Category,
            Kind::Date if guess.whole_numbers => Kind::Number,
            kind => kind,
        };
        let values = file.read_all(&[file.request(column, kind, Notation::default())?])?.columns.remove(0).values;
        let (mut names, of_rows) = match values {
            Values::Names { names, codes } => sorted_categories(&names, &codes),
            Values::Numbers(numbers) => ranges(&numbers, kind),
        };
        let missing = names.len();
        names.push("(missing)".into());
        Ok(Self { names, of_rows: of_rows.into_iter().map(|segment| segment.unwrap_or(missing)).collect() })
    }
}

fn sorted_categories(names: &[String], codes: &[Option<u32>]) -> (Vec<String>, Vec<Option<usize>>) {
    let number = |name: &String| name.parse().unwrap_or(f64::INFINITY);
    let mut sorted = names.to_vec();
    sorted.sort_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    let places: Vec<_> = names.iter().map(|name| sorted.iter().position(|other| other == name)).collect();
    (sorted, codes.iter().map(|code| places[(*code)? as usize]).collect())
}

fn ranges(numbers: &[f64], kind: Kind) -> (Vec<String>, Vec<Option<usize>>) {
    let mut sorted: Vec<_> = numbers.iter().copied().filter(|number| !number.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    let cuts: Vec<_> = (1..RANGES).filter_map(|part| sorted.get(part * sorted.len() / RANGES).copied()).collect();
    let range_of = |number: f64| cuts.partition_point(|&cut| cut < number);
    let mut names = vec![String::new(); RANGES];
    for run in sorted.chunk_by(|&a, &b| range_of(a) == range_of(b)) {
        let [low, high] = [run[0], run[run.len() - 1]].map(|end| kind.show(end));
        names[range_of(run[0])] = if low == high { low } else { format!("{low} to {high}") };
    }
    (names, numbers.iter().map(|&number| (!number.is_nan()).then(|| range_of(number))).collect())
}
