//! What a user can do about a table that could not be read.

use fseb_message::{Message, message};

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
    pub fn message(&self) -> Message {
        let setting = Message::setting;
        let either = |name, values: [&str; 2]| {
            let [first, second] = values.map(|value| Message::setting_with_value(name, value));
            message![first, " or ", second]
        };
        match self {
            Self::Advice(advice) => advice.as_str().into(),
            Self::ChooseSheet => message!["choose one with ", setting("sheet")],
            Self::QuoteOrSetSeparator => {
                message!["a cell that holds the separator must be in quotes; or set ", setting("separator")]
            }
            Self::ChooseHeaderLine => message!["give another ", setting("header_line")],
            Self::RenameColumn => message!["rename one, or name the header's line with ", setting("header_line")],
            Self::AddHeader => {
                let no_header = Message::setting_with_value("header_line", "0");
                message!["add a line of names; or pass ", no_header, " to call the columns column1, column2 and so on"]
            }
            Self::SetEncoding => {
                let encodings = either("encoding", ["utf-16le", "utf-16be"]);
                message!["if it is UTF-16, pass ", encodings, "; or save it as CSV or xlsx"]
            }
            Self::SetDecimal => message!["say which with ", either("decimal", ["point", "comma"])],
            Self::SetDateOrder => message!["say which with ", either("date_order", ["day-first", "month-first"])],
            Self::CorrectCell(cell) => {
                let declaration = Message::setting_with_data("missing", cell);
                message!["correct or remove the cell; or if it marks a missing value, pass ", declaration]
            }
            Self::CorrectOrAbstain => message![
                "correct such cells; or pass ",
                setting("abstain_on_bad_cells"),
                ", with which only their rows abstain; or declare a mark of missing values with ",
                setting("missing")
            ],
            Self::CorrectCells(count) => message![
                "{count} cells are not: correct them, declare a mark with ",
                setting("missing"),
                ", or train with the column as ",
                setting("categorical")
            ],
        }
    }
}
