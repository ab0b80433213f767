use maud::{DOCTYPE, Markup, PreEscaped, html};
use ndarray::Array3;

use crate::colour::inline_rgb;
use crate::{Error, Figure};

/// Rows of text under a header.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Table {
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<String>>,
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
        self.with(html! {
            div.scrolls { table {
                thead { tr { @for name in &table.header { th { (name) } } } }
                tbody { @for row in &table.rows { tr { @for cell in row { td { (cell) } } } } }
            } }
        })
    }

    /// Adds a figure.
    pub fn figure(self, figure: &Figure, caption: &str) -> Result<Self, Error> {
        let svg = figure.svg()?;
        Ok(self.with(html! { figure { (PreEscaped(svg)) figcaption { (caption) } } }))
    }

    /// Adds preformatted text, folded under `summary`.
    pub fn details(self, summary: &str, text: &str) -> Self {
        self.with(html! { details { summary { (summary) } pre.scrolls { (text) } } })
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
