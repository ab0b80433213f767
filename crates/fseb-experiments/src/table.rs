//! The tables that sum runs up.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fseb_metrics::MeanInterval;
use fseb_report::Table;

use crate::lines::Line;
use crate::method::Method;
use crate::results::Row;

/// A column of scores.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    pub key: &'static str,
    pub heading: &'static str,
    pub factor: f64,
    pub decimals: usize,
}

impl Column {
    pub(crate) const fn number(key: &'static str, heading: &'static str, decimals: usize) -> Self {
        Self { key, heading, factor: 1.0, decimals }
    }

    pub(crate) const fn percent(key: &'static str, heading: &'static str) -> Self {
        Self { key, heading, factor: 100.0, decimals: 2 }
    }

    /// The figure for each seed and split of `rows`, unless one of them lacks it.
    fn repeats(self, rows: &[&Row]) -> Option<BTreeMap<(u64, Option<u64>), f64>> {
        let mut repeats = BTreeMap::<_, Vec<f64>>::new();
        for row in rows {
            let split = row.scores.get("split").and_then(serde_json::Value::as_u64);
            repeats.entry((row.seed, split)).or_default().push(row.number(self.key)?);
        }
        let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        Some(repeats.into_iter().map(|(repeat, values)| (repeat, mean(values))).collect())
    }

    /// The mean over the seeds and splits of `rows`.
    pub(crate) fn estimate(self, rows: &[&Row]) -> Option<MeanInterval> {
        MeanInterval::of(&Vec::from_iter(self.repeats(rows)?.into_values()))
    }

    /// The mean of `rows` less `baseline`, over the seeds and splits that both have.
    fn difference(self, rows: &[&Row], baseline: &[&Row]) -> Option<MeanInterval> {
        let baseline = self.repeats(baseline)?;
        let pairs = self.repeats(rows)?.into_iter().filter_map(|(repeat, value)| Some(value - baseline.get(&repeat)?));
        MeanInterval::of(&Vec::from_iter(pairs))
    }

    fn cell(self, rows: &[&Row]) -> String {
        let show = |value: f64| format!("{:.*}", self.decimals, self.factor * value);
        match self.estimate(rows) {
            None => "–".into(),
            Some(MeanInterval { mean, standard_error: None, .. }) => show(mean),
            Some(MeanInterval { mean, standard_error: Some(error), .. }) => format!("{} ± {}", show(mean), show(error)),
        }
    }

    fn cell_of_difference(self, rows: &[&Row], baseline: &[&Row]) -> String {
        let show = |value: f64| format!("{:+.*}", self.decimals, self.factor * value);
        match self.difference(rows, baseline) {
            None => "–".into(),
            Some(MeanInterval { mean, margin: Some(margin), .. }) if margin > 0.0 => {
                format!("{} ({}, {})", show(mean), show(mean - margin), show(mean + margin))
            }
            Some(MeanInterval { mean, .. }) => show(mean),
        }
    }
}

/// The line that the others are compared with: the first of a single `ps-map`, or else the first of all.
pub(crate) fn baseline<'a>(lines: &'a [Line<'a>]) -> Option<&'a Line<'a>> {
    lines.iter().find(|line| line.entry.method == Method::PS_MAP && line.entry.ensemble == 1).or(lines.first())
}

/// A line of the paper: its method, its contexts, and its figures for the first columns, as they were printed.
pub(crate) type Published = (&'static str, &'static str, &'static [&'static str]);

/// One line for each data set and [`Line`].
pub(crate) struct Summary<'a> {
    /// The headings of the columns that name a line.
    headings: Vec<&'static str>,
    columns: Vec<Column>,
    lines: Vec<NamedLine<'a>>,
}

struct NamedLine<'a> {
    names: Vec<String>,
    rows: Vec<&'a Row>,
    /// The rows of the [`baseline`] on the same data set. The baseline itself has none.
    baseline: Vec<&'a Row>,
}

impl<'a> Summary<'a> {
    /// Columns in which no run has a figure are left out.
    pub(crate) fn new(lines: &'a [Line<'a>], columns: &[Column]) -> Self {
        let rows = || lines.iter().flat_map(|line| &line.rows);
        let datasets: BTreeSet<_> = rows().map(|row| row.dataset()).collect();
        let has_labels = lines.iter().any(|line| !line.entry.label.is_empty());
        let shown = [datasets.iter().any(Option::is_some), true, true, has_labels, true];
        let mut named = Vec::new();
        for dataset in datasets {
            let on_dataset =
                |line: &Line<'a>| Vec::from_iter(line.rows.iter().copied().filter(|row| row.dataset() == dataset));
            for line @ Line { entry, .. } in lines {
                let rows = on_dataset(line);
                let baseline =
                    baseline(lines).filter(|&other| !std::ptr::eq(other, line)).map(on_dataset).unwrap_or_default();
                let seeds = rows.iter().map(|row| row.seed).collect::<BTreeSet<_>>().len().to_string();
                let names = [
                    dataset.unwrap_or_default().into(),
                    entry.name(),
                    entry.context.clone(),
                    entry.label.clone(),
                    seeds,
                ];
                named.extend((!rows.is_empty()).then(|| NamedLine { names: those(names, shown), rows, baseline }));
            }
        }
        let columns = columns.iter().copied().filter(|column| rows().any(|row| row.number(column.key).is_some()));
        let headings = those(["Data", "Method", "Context", "Variant", "Seeds"], shown);
        Self { headings, columns: columns.collect(), lines: named }
    }

    /// Leaves out the number of seeds, for a table that follows one which has it.
    pub(crate) fn without_seeds(mut self) -> Self {
        self.headings.pop();
        for line in &mut self.lines {
            line.names.pop();
        }
        self
    }

    /// As people read it, under the lines of the paper.
    pub(crate) fn table(&self, published: &[Published]) -> Table {
        let theirs = published.iter().map(|&(method, context, figures)| {
            let names = self.headings.iter().map(|&heading| match heading {
                "Method" => method,
                "Context" => context,
                _ => "",
            });
            let figures = figures.iter().copied().chain(std::iter::repeat("")).take(self.columns.len());
            names.chain(figures).map(String::from).collect()
        });
        let ours = self.lines.iter().map(|NamedLine { names, rows, .. }| {
            names.iter().cloned().chain(self.columns.iter().map(|column| column.cell(rows))).collect()
        });
        Table { header: self.header(), rows: theirs.chain(ours).collect() }
    }

    /// Each line less the baseline, with the 95% interval of the paired differences.
    pub(crate) fn differences(&self) -> Table {
        let others = self.lines.iter().filter(|line| !line.baseline.is_empty());
        let rows = others.map(|NamedLine { names, rows, baseline }| {
            names
                .iter()
                .cloned()
                .chain(self.columns.iter().map(|column| column.cell_of_difference(rows, baseline)))
                .collect()
        });
        Table { header: self.header(), rows: rows.collect() }
    }

    fn header(&self) -> Vec<String> {
        let headings = self.headings.iter().copied().chain(self.columns.iter().map(|column| column.heading));
        headings.map(String::from).collect()
    }

    /// As programs read it: fractions at full precision, each beside its standard error and its difference from the baseline.
    pub(crate) fn csv(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let suffixes = ["", "_se", "_difference", "_difference_low", "_difference_high"];
        let keys = self.columns.iter().flat_map(|column| suffixes.map(|suffix| format!("{}{suffix}", column.key)));
        writer.write_record(self.headings.iter().map(|heading| heading.to_lowercase()).chain(keys))?;
        for NamedLine { names, rows, baseline } in &self.lines {
            // A spreadsheet would run such a label as a formula.
            let names = names
                .iter()
                .map(|name| format!("{}{name}", if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" }));
            let figures = self.columns.iter().flat_map(|column| {
                let (own, difference) = (column.estimate(rows), column.difference(rows, baseline));
                let end = |sign: f64| difference.and_then(|found| Some(found.mean + sign * found.margin?));
                let error = own.and_then(|own| own.standard_error);
                [own.map(|own| own.mean), error, difference.map(|found| found.mean), end(-1.0), end(1.0)]
            });
            writer
                .write_record(names.chain(figures.map(|figure| figure.map(|it| it.to_string()).unwrap_or_default())))?;
        }
        Ok(writer.into_inner()?)
    }
}

fn those<T>(items: [T; 5], shown: [bool; 5]) -> Vec<T> {
    items.into_iter().zip(shown).filter_map(|(item, shown)| shown.then_some(item)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::lines::{Entry, lines};
    use crate::table_forms::{latex, markdown};

    #[test]
    fn seeds_become_a_mean_and_its_standard_error_in_every_form() {
        let row = |seed, epochs, accuracy| {
            let row = json!({
                "run": "", "method": "eb-map", "ensemble": 1, "context": "box", "seed": seed, "accuracy": accuracy,
                "tier": "cpu", "commit": "", "hardware": "", "backend": "cpu", "settings": { "train": { "max_steps": epochs } },
            });
            serde_json::from_value::<Row>(row).unwrap()
        };
        let rows = [row(0, 2, 0.5), row(0, 1, 0.75), row(1, 1, 1.0), row(0, 3, 0.5), row(1, 3, 0.875), row(2, 3, 0.5)];
        let (context, label, settings) = ("box".into(), "=a|b".into(), rows[1].settings.clone());
        let lines = lines(&[Entry { method: Method::EB_MAP, ensemble: 1, context, label, settings }], &rows);
        let summary =
            Summary::new(&lines, &[Column::percent("accuracy", "Accuracy %"), Column::number("rmse", "RMSE", 1)]);

        let table = summary.table(&[("Published", "none", &["9"])]);
        let expected = [
            ["Published", "none", "", "", "9"],
            ["eb-map", "box", "=a|b", "2", "87.50 ± 12.50"],
            ["eb-map", "box", "=a|b, train.max_steps=2", "1", "50.00"],
        ];
        assert_eq!(table.rows[..3], expected);
        // The seeds that the baseline has too differ by −25 and −12.5 points, and Student's t is 12.706.
        let differences = Vec::from_iter(summary.differences().rows.into_iter().map(|row| row[4].clone()));
        assert_eq!(differences, ["-25.00", "-18.75 (-98.16, +60.66)"]);
        assert!(markdown(&table).contains(r"=a\|b"));
        let latex = latex(&table);
        assert!(
            ["{lllrr}", r"Accuracy \%", r"87.50 $\pm$ 12.50 \\", r"max\_steps"].iter().all(|part| latex.contains(part))
        );
        let csv = String::from_utf8(summary.csv().unwrap()).unwrap();
        let header = "method,context,variant,seeds,accuracy,accuracy_se,accuracy_difference,accuracy_difference_low,";
        assert!(csv.starts_with(header) && csv.contains("\neb-map,box,'=a|b,2,0.875,0.125,,,\n"), "{csv}");
        assert!(csv.contains(",1,0.5,,-0.25,,\n") && csv.contains(",-0.1875,-0.9816"), "{csv}");
    }
}
