//! The inputs of the graph, one for each column, and their compact form.

use std::collections::BTreeMap;

use fseb_error::Result;
use fseb_inputs::{Coding, Feature, Scale, Schema};
use fseb_table::{Kind, show_utc_offset};

use crate::dates::{Read, read_dates, read_times};
use crate::graph::{Graph, Value};
use crate::proto::{Attribute, Element};
use crate::spellings::{MISSING, codes_of_texts};
use crate::splitting::split;

/// A standardised number is held within this, so that it is finite as an `f32`.
const LARGEST: f64 = 1e38;

/// The cells of one column.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'g> {
    pub feature: &'g Feature,
    /// A number in its own units, or the index of a category. Where it is missing, it is the mean or [`MISSING`].
    pub value: Value<'g>,
    /// A number that is standardised, or the same index.
    pub compact: Value<'g>,
    /// A cell that cannot be read is missing too.
    pub is_missing: Value<'g>,
    pub is_unreadable: Value<'g>,
}

impl<'g> Cells<'g> {
    /// Adds the input of a feature to the graph.
    pub(crate) fn of(graph: &'g Graph, schema: &Schema, feature: &'g Feature) -> Result<Self> {
        let element = if feature.kind == Kind::Number { Element::Double } else { Element::Text };
        let input = graph.input(&feature.name, element, &meaning_of_input(feature));
        match &feature.coding {
            Coding::Category(categories) => {
                let index = codes(input, schema, feature, categories.list.keys.len())?;
                let is_missing = index.equals(MISSING as f64);
                Ok(Self {
                    feature,
                    value: index,
                    compact: index,
                    is_missing,
                    is_unreadable: index.below(MISSING as f64),
                })
            }
            Coding::Number(scale) | Coding::Date { scale, .. } if element == Element::Double => {
                let numbers = input.with_last_axis();
                let marks = fseb_table::numeric_marks(&schema.missing).into_iter();
                let is_blank = marks.fold(!numbers.equals(numbers), |is_blank, mark| is_blank | numbers.equals(mark));
                Ok(Self::of_numbers(feature, scale, numbers, is_blank, numbers.unary("Abs").below(f64::INFINITY)))
            }
            Coding::Number(scale) | Coding::Date { scale, .. } => {
                let Read { days, is_valid } =
                    if feature.kind == Kind::Time { read_times(input) } else { read_dates(input) };
                let is_blank = codes(input, schema, feature, 0)?.equals(MISSING as f64);
                Ok(Self::of_numbers(feature, scale, days, is_blank, is_valid))
            }
        }
    }

    fn of_numbers(
        feature: &'g Feature,
        scale: &Scale,
        numbers: Value<'g>,
        is_blank: Value<'g>,
        is_valid: Value<'g>,
    ) -> Self {
        let is_missing = is_blank | !is_valid;
        let value = is_missing.select(scale.mean, numbers);
        let compact = ((value - scale.mean) / scale.std).clamp(-LARGEST, LARGEST).rounded();
        Self { feature, value, compact, is_missing, is_unreadable: !is_blank & !is_valid }
    }
}

/// The code of each text. One that is not recognised gets the code of the `others`.
fn codes<'g>(texts: Value<'g>, schema: &Schema, feature: &Feature, others: usize) -> Result<Value<'g>> {
    // The spacing of a text does not count. So its words are joined anew, with a place for one more than any known text has.
    let known = codes_of_texts(schema, feature)?;
    let places = 1 + known.keys().map(|text| text.split_whitespace().count()).max().unwrap_or_default();
    let respace = |text: &str| {
        let words = text.split_whitespace().chain(std::iter::repeat(""));
        words.take(places).map(|word| format!(" {word}")).collect::<String>()
    };
    let known: BTreeMap<_, _> = known.into_iter().map(|(text, code)| (respace(&text), code)).collect();
    let space = texts.graph.texts(&[" "]);
    let append = |joined: Value<'g>, word| joined.binary("StringConcat", space).binary("StringConcat", word);
    let texts = split(texts, None, places).into_iter().fold(texts.graph.texts(&[""]), append);

    let (keys, values) = known.into_iter().unzip();
    let attributes = vec![
        Attribute::texts("keys_strings", keys),
        Attribute::integers("values_int64s", values),
        Attribute::integer("default_int64", others as i64),
    ];
    Ok(texts.graph.apply("LabelEncoder", &[texts], attributes).as_double().with_last_axis())
}

fn meaning_of_input(feature: &Feature) -> String {
    let zone = feature.notation.utc_offset.map(|offset| format!(", on the clock of {}", show_utc_offset(offset)));
    let zone = zone.unwrap_or_default();
    match feature.kind {
        Kind::Number if feature.notation.is_duration => "A length of time in seconds, or NaN if it is missing.".into(),
        Kind::Number => "A number, in which 12% is 0.12, or NaN if it is missing.".into(),
        Kind::Date => {
            format!("A date such as 2026-01-31 or 2026-01-31T14:30:00{zone}, or an empty text if it is missing.")
        }
        Kind::Time => format!("A time such as 14:30 or 14:30:00{zone}, or an empty text if it is missing."),
        _ => "A category, or an empty text if it is missing.".into(),
    }
}
