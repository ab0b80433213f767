//! The table that sums runs up, and the forms in which it is written.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use comfy_table::presets::ASCII_MARKDOWN;
use fseb_report::Table;

use crate::lines::Line;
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

    /// The mean over the seeds and splits of `rows`, and with several its standard error.
    pub(crate) fn estimate(self, rows: &[&Row]) -> Option<(f64, Option<f64>)> {
        let mut repeats = BTreeMap::<_, Vec<f64>>::new();
        for row in rows {
            let split = row.scores.get("split").and_then(serde_json::Value::as_u64);
            repeats.entry((row.seed, split)).or_default().push(row.number(self.key)?);
        }
        let mean = |values: &Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
        let values: Vec<_> = repeats.values().map(mean).collect();
        let (centre, count) = (mean(&values), values.len() as f64);
        let variance = values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (count - 1.0);
        (count > 0.0).then(|| (centre, (count > 1.0).then(|| (variance / count).sqrt())))
    }

    fn cell(self, rows: &[&Row]) -> String {
        let show = |value: f64| format!("{:.*}", self.decimals, self.factor * value);
        match self.estimate(rows) {
            None => "–".into(),
            Some((mean, None)) => show(mean),
            Some((mean, Some(error))) => format!("{} ± {}", show(mean), show(error)),
        }
    }
}

/// A line of the paper: its method, its contexts, and its figures for the first columns, as they were printed.
pub(crate) type Published = (&'static str, &'static str, &'static [&'static str]);

/// One line for each data set and [`Line`].
pub(crate) struct Summary<'a> {
    /// The headings of the columns that name a line.
    headings: Vec<&'static str>,
    columns: Vec<Column>,
    lines: Vec<(Vec<String>, Vec<&'a Row>)>,
}

impl<'a> Summary<'a> {
    /// Columns in which no run has a figure are left out.
    pub(crate) fn new(lines: &[Line<'a>], columns: &[Column]) -> Self {
        let rows = || lines.iter().flat_map(|line| &line.rows);
        let datasets: BTreeSet<_> = rows().map(|row| row.dataset()).collect();
        let has_labels = lines.iter().any(|line| !line.entry.label.is_empty());
        let shown = [datasets.iter().any(Option::is_some), true, true, has_labels, true];
        let mut named = Vec::new();
        for dataset in datasets {
            for Line { entry, rows } in lines {
                let rows: Vec<_> = rows.iter().copied().filter(|row| row.dataset() == dataset).collect();
                let seeds = rows.iter().map(|row| row.seed).collect::<BTreeSet<_>>().len().to_string();
                let names = [
                    dataset.unwrap_or_default().into(),
                    entry.name(),
                    entry.context.clone(),
                    entry.label.clone(),
                    seeds,
                ];
                named.extend((!rows.is_empty()).then(|| (those(names, shown), rows)));
            }
        }
        let columns = columns.iter().copied().filter(|column| rows().any(|row| row.number(column.key).is_some()));
        let headings = those(["Data", "Method", "Context", "Variant", "Seeds"], shown);
        Self { headings, columns: columns.collect(), lines: named }
    }

    /// As people read it, under the lines of the paper.
    pub(crate) fn table(&self, published: &[Published]) -> Table {
        let header = self.headings.iter().copied().chain(self.columns.iter().map(|column| column.heading));
        let theirs = published.iter().map(|&(method, context, figures)| {
            let names = self.headings.iter().map(|&heading| match heading {
                "Method" => method,
                "Context" => context,
                _ => "",
            });
            let figures = figures.iter().copied().chain(std::iter::repeat("")).take(self.columns.len());
            names.chain(figures).map(String::from).collect()
        });
        let ours = self.lines.iter().map(|(names, rows)| {
            names.iter().cloned().chain(self.columns.iter().map(|column| column.cell(rows))).collect()
        });
        Table { header: header.map(String::from).collect(), rows: theirs.chain(ours).collect() }
    }

    /// As programs read it: fractions at full precision, each beside its standard error.
    pub(crate) fn csv(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let keys = self.columns.iter().flat_map(|column| [column.key.into(), format!("{}_se", column.key)]);
        writer.write_record(self.headings.iter().map(|heading| heading.to_lowercase()).chain(keys))?;
        for (names, rows) in &self.lines {
            // A spreadsheet would run such a label as a formula.
            let names = names
                .iter()
                .map(|name| format!("{}{name}", if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" }));
            let figures = self.columns.iter().map(|column| column.estimate(rows).unzip());
            let figures = figures.flat_map(|(mean, error)| [mean, error.flatten()]);
            writer
                .write_record(names.chain(figures.map(|figure| figure.map(|it| it.to_string()).unwrap_or_default())))?;
        }
        Ok(writer.into_inner()?)
    }
}

fn those<T>(items: [T; 5], shown: [bool; 5]) -> Vec<T> {
    items.into_iter().zip(shown).filter_map(|(item, shown)| shown.then_some(item)).collect()
}

pub(crate) fn markdown(table: &Table) -> String {
    let cells =
        |row: &Vec<String>| row.iter().map(|cell| cell.replace('|', "\\|").replace('<', "\\<")).collect::<Vec<_>>();
    let mut text = comfy_table::Table::new();
    text.load_style(ASCII_MARKDOWN).set_header(cells(&table.header)).add_rows(table.rows.iter().map(cells));
    format!("{text}\n")
}

/// A `tabular` for the package booktabs.
pub(crate) fn latex(table: &Table) -> String {
    let escape = |character| match character {
        '%' | '_' | '&' | '#' | '$' | '{' | '}' => format!("\\{character}"),
        '^' | '~' => format!("\\{character}{{}}"),
        '<' | '>' | '|' => format!("${character}$"),
        '\\' => "\\textbackslash{}".into(),
        '±' => "$\\pm$".into(),
        '×' => "$\\times$".into(),
        '–' => "--".into(),
        other => other.to_string(),
    };
    let line = |row: &Vec<String>| {
        row.iter().map(|cell| cell.chars().map(escape).collect::<String>()).collect::<Vec<_>>().join(" & ") + " \\\\\n"
    };
    let names = table.header.iter().position(|heading| heading == "Seeds").unwrap_or_default();
    let alignment = "l".repeat(names) + &"r".repeat(table.header.len() - names);
    let (header, body) = (line(&table.header), table.rows.iter().map(line).collect::<String>());
    format!("\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{header}\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::lines::{Entry, lines};
    use crate::method::Method;

    #[test]
    fn seeds_become_a_mean_and_its_standard_error_in_every_form() {
        let row = |seed, epochs, accuracy| {
            let row = json!({
                "run": "", "method": "eb-map", "ensemble": 1, "context": "box", "seed": seed, "accuracy": accuracy,
                "tier": "cpu", "commit": "", "hardware": "", "backend": "cpu", "settings": { "train": { "max_steps": epochs } },
            });
            serde_json::from_value::<Row>(row).unwrap()
        };
        let rows = [row(0, 2, 0.5), row(0, 1, 0.75), row(1, 1, 1.0)];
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
        assert_eq!(table.rows, expected);
        assert!(markdown(&table).contains(r"=a\|b"));
        let latex = latex(&table);
        assert!(
            ["{lllrr}", r"Accuracy \%", r"87.50 $\pm$ 12.50 \\", r"max\_steps"].iter().all(|part| latex.contains(part))
        );
        let csv = String::from_utf8(summary.csv().unwrap()).unwrap();
        assert!(
            csv.starts_with("method,context,variant,seeds,accuracy,accuracy_se\neb-map,box,'=a|b,2,0.875,0.125\n"),
            "{csv}"
        );
    }
}
