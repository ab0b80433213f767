//! What a user can do about a table that could not be read.

use super::wording::Wording;

/// What to do about a [`TableError`](crate::TableError).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Advice that involves no setting, in words.
    Advice(String),
    /// Name one of the workbook's sheets.
    ChooseSheet,
    /// Put the cell in quotes, or name the separator.
    QuoteOrSetSeparator,
    /// Name another line as the header.
    ChooseHeaderLine,
    /// Rename one of two columns, or name another line as the header.
    RenameColumn,
    /// Add a header, or say that there is none.
    AddHeader,
    /// Name the encoding of a file that may be UTF-16.
    SetEncoding,
    /// Say which decimal mark the numbers have.
    SetDecimal,
    /// Say whether dates begin with the day or the month.
    SetDateOrder,
    /// Correct the one cell of this text, or declare it a mark of missing values.
    CorrectCell(String),
    /// Correct this many cells, declare a mark of missing values, or take the column for categories.
    CorrectCells(usize),
    /// Correct the cells that a model cannot read, declare a mark of missing values, or let it abstain on their rows.
    CorrectOrAbstain,
}

impl Remedy {
    /// The remedy in words.
    pub fn worded(&self, wording: Wording) -> String {
        let say_which = |name, first, second| {
            format!("say which with {} or {}", wording.with_value(name, first), wording.with_value(name, second))
        };
        match self {
            Self::Advice(advice) => advice.clone(),
            Self::ChooseSheet => format!("choose one with {}", wording.name("sheet")),
            Self::QuoteOrSetSeparator => {
                format!("a cell that holds the separator must be in quotes; or set {}", wording.name("separator"))
            }
            Self::ChooseHeaderLine => format!("give another {}", wording.name("header_line")),
            Self::RenameColumn => format!("rename one, or name the header's line with {}", wording.name("header_line")),
            Self::AddHeader => {
                let no_header = wording.with_value("header_line", "0");
                format!("add a line of names; or pass {no_header} to call the columns column1, column2 and so on")
            }
            Self::SetEncoding => {
                let encodings = ["utf-16le", "utf-16be"].map(|label| wording.with_value("encoding", label));
                format!("if it is UTF-16, pass {}; or save it as CSV or xlsx", encodings.join(" or "))
            }
            Self::SetDecimal => say_which("decimal", "point", "comma"),
            Self::SetDateOrder => say_which("date_order", "day-first", "month-first"),
            Self::CorrectCell(cell) => {
                let declaration = wording.with_data("missing", cell);
                format!("correct or remove the cell; or if it marks a missing value, pass {declaration}")
            }
            Self::CorrectOrAbstain => format!(
                "correct such cells; or pass {}, with which only their rows abstain; or declare a mark of missing values \
                 with {}",
                wording.name("abstain_on_bad_cells"),
                wording.name("missing")
            ),
            Self::CorrectCells(count) => format!(
                "{count} cells are not: correct them, declare a mark with {}, or train with the column as {}",
                wording.name("missing"),
                wording.name("categorical")
            ),
        }
    }
}
