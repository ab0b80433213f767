use maud::{DOCTYPE, Markup, PreEscaped, html};
use ndarray::Array3;

use crate::colour::inline_rgb;
use crate::{Error, Figure, Panel};

/// Rows of text under a header.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Table {
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Whether a column holds only numbers, which are aligned to the right.
    fn is_numeric(&self, column: usize) -> bool {
        let is_number =
            |cell: &String| ["", "·"].contains(&cell.as_str()) || cell.trim_end_matches('%').parse::<f64>().is_ok();
        let cells = || self.rows.iter().filter_map(|row| row.get(column));
        cells().all(is_number) && cells().any(|cell| !cell.is_empty())
    }
}

/// A page, built from top to bottom.
#[derive(Debug, Clone)]
#[must_use]
pub struct Report {
    title: String,
    blocks: Vec<Markup>,
}

impl Report {
    /// A page with only its title.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    /// Begins a section.
    pub fn heading(self, text: &str) -> Self {
        self.with(html! { h2 { (text) } })
    }

    /// Adds a paragraph.
    pub fn paragraph(self, text: &str) -> Self {
        self.with(html! { p { (text) } })
    }

    /// Adds a paragraph that stands out, for the main finding.
    pub fn lead(self, text: &str) -> Self {
        self.with(html! { p.lead { (text) } })
    }

    /// Adds a list.
    pub fn list(self, items: &[String]) -> Self {
        self.with(html! { ul { @for item in items { li { (item) } } } })
    }

    /// Adds thumbnails, each `[height, width, 3]`, over their captions. A caption may have several lines.
    pub fn gallery(self, pictures: &[(Array3<u8>, String)]) -> Result<Self, Error> {
        let inline = |(pixels, _): &(Array3<u8>, _)| {
            inline_rgb(&pixels.iter().copied().collect::<Vec<_>>(), [pixels.dim().0, pixels.dim().1])
        };
        let sources = pictures.iter().map(inline).collect::<Result<Vec<_>, _>>()?;
        Ok(self.with(html! {
            div.gallery { @for (source, (_, caption)) in sources.iter().zip(pictures) {
                figure { img src=(source) alt=""; figcaption { (caption) } }
            } }
        }))
    }

    /// Adds a table.
    pub fn table(self, table: &Table) -> Self {
        self.shaded_table(table, |_, _| 0.0)
    }

    /// Adds a table whose cells are shaded. `shade` is given a row and a column, and returns from 0 for white to 1.
    pub fn shaded_table(self, table: &Table, shade: impl Fn(usize, usize) -> f64) -> Self {
        let is_numeric: Vec<_> = (0..table.header.len()).map(|column| table.is_numeric(column)).collect();
        let class = |column: usize| is_numeric.get(column).is_some_and(|&is_numeric| is_numeric).then_some("number");
        let style = |row, column| {
            let depth = shade(row, column).min(1.0);
            (depth > 0.0).then(|| format!("background: rgb(0 114 178 / {:.2})", 0.5 * depth.sqrt()))
        };
        // Only a table of many columns is left to scroll, and the others wrap to fit a phone.
        self.with(html! {
            div.scrolls tabindex="0" { p.more { "This table is wider than the screen. Scroll sideways to see all of it →" } table.wide[table.header.len() > 4] {
                thead { tr { @for (column, name) in table.header.iter().enumerate() { th class=[class(column)] { (name) } } } }
                tbody { @for (row, cells) in table.rows.iter().enumerate() {
                    tr { @for (column, cell) in cells.iter().enumerate() { td class=[class(column)] style=[style(row, column)] { (cell) } } }
                } }
            } }
        })
    }

    /// Adds a figure.
    pub fn figure(self, figure: &Figure, caption: &str) -> Result<Self, Error> {
        let svg = figure.svg()?;
        Ok(self.with(html! { figure { (PreEscaped(svg)) figcaption { (caption) } } }))
    }

    /// Adds panels that stand side by side, or one below the other on a narrow screen.
    pub fn panels(self, panels: impl IntoIterator<Item = Panel>, caption: &str) -> Result<Self, Error> {
        let drawings = panels.into_iter().map(|panel| Figure::new([panel]).svg()).collect::<Result<Vec<_>, _>>()?;
        Ok(self.with(
            html! { figure { div.panels { @for svg in drawings { (PreEscaped(svg)) } } figcaption { (caption) } } },
        ))
    }

    /// Adds preformatted text, folded under `summary`.
    pub fn details(self, summary: &str, text: &str) -> Self {
        self.with(html! { details { summary { (summary) } pre { (text) } } })
    }

    /// The page as an HTML document.
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body { h1 { (self.title) } @for block in &self.blocks { (block) } }
            }
        };
        page.into_string()
    }

    fn with(mut self, block: Markup) -> Self {
        self.blocks.push(block);
        self
    }
}
