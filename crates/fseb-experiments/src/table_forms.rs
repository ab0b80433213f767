//! A table as Markdown, and as LaTeX.

use comfy_table::presets::ASCII_MARKDOWN;
use fseb_report::Table;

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
        '⁻' => "$^-$".into(),
        '¹' => "$^1$".into(),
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
