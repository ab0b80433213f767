//! Which column of a table is the target, which the group and the time, and which are inputs.

use fseb_error::{Error, Result};
use fseb_message::{Message, message};
use fseb_table::{Kind, Unused};

use super::settings::{ColumnSettings, Declaration};
use crate::log::Log;

/// The columns that the settings name, by their indices.
pub(crate) struct ColumnRoles {
    pub target: usize,
    pub group: Option<usize>,
    pub time: Option<usize>,
    pub weight: Option<usize>,
    declarations: Vec<Option<Declaration>>,
    /// Whether the user chose an encoder, and so means the text to be used.
    names_encoder: bool,
}

/// What a column seems to hold, before the settings are applied.
pub(crate) struct ColumnSurvey<'a> {
    pub name: &'a str,
    pub kind: Kind,
    /// Why a model could learn nothing from it, if so.
    pub unused: Option<Unused>,
    /// Whether it holds many different sentences, which may repeat.
    pub sentences: bool,
}

impl ColumnSurvey<'_> {
    fn is_like_text(&self) -> bool {
        self.unused == Some(Unused::FreeText) || self.sentences && self.unused.is_none()
    }
}

/// A column that is an input, and the kind that it is used as.
pub(crate) struct InputChoice {
    pub column: usize,
    pub kind: Kind,
    /// Whether the user gave that kind.
    pub is_declared: bool,
}

impl ColumnRoles {
    /// `find` looks up a name among the table's `columns`.
    pub(crate) fn new(
        target: usize,
        columns: usize,
        settings: &ColumnSettings,
        find: impl Fn(&str) -> Result<usize>,
    ) -> Result<Self> {
        let group = settings.group.as_deref().map(&find).transpose()?;
        let time = settings.time.as_deref().map(&find).transpose()?;
        if group == Some(target) || time == Some(target) {
            let either = message![Message::setting("group"), " or ", Message::setting("time")];
            return Err(Error::Setting(message!["the target cannot also be the column of ", either]));
        }
        let weight = settings.weight.as_deref().map(&find).transpose()?;
        if weight.is_some() && [Some(target), group, time].contains(&weight) {
            return Err(Error::Setting(message![
                "the column of ",
                Message::setting("weight"),
                " can have no other role"
            ]));
        }
        let mut declarations = vec![None; columns];
        for (name, declaration) in &settings.declarations {
            let column = find(name)?;
            let earlier = declarations[column].replace(*declaration);
            if column == target || earlier.is_some_and(|earlier| earlier != *declaration) {
                let task = Message::setting("task");
                let cause = message!["the column {name:?} is given two roles"]
                    .with_help(message!["for the target, use ", task]);
                return Err(Error::Setting(cause));
            }
        }
        Ok(Self { target, group, time, weight, declarations, names_encoder: settings.names_encoder })
    }

    /// Takes the first column that names the subjects of the rows for their group, unless the user has chosen the split.
    /// A model could otherwise recognise a subject by its other inputs, and its scores would not hold for new ones.
    pub(crate) fn grouped_by_subject(
        self,
        unused: impl Fn(usize) -> Option<Unused>,
        settings: &ColumnSettings,
    ) -> Self {
        if self.group.is_some() || settings.split.is_some() || settings.validation.is_some() {
            return self;
        }
        let is_subject = |&column: &usize| {
            column != self.target && self.declarations[column].is_none() && unused(column) == Some(Unused::Subject)
        };
        Self { group: (0..self.declarations.len()).find(is_subject), ..self }
    }

    /// Decides which columns are inputs and of which kinds, and says why any other is none. Those of text come last.
    pub(crate) fn inputs(&self, surveys: &[ColumnSurvey], log: &Log) -> Vec<InputChoice> {
        let is_other_input = |(column, survey): (usize, &ColumnSurvey)| {
            let is_declared = self.declarations[column].is_some();
            self.input_kind(column, survey, false).is_some()
                && Some(column) != self.time
                && (is_declared || !survey.is_like_text())
        };
        let declares_text = self.declarations.contains(&Some(Declaration::UseAs(Kind::Text)));
        let uses_free_text = self.names_encoder && !declares_text || !surveys.iter().enumerate().any(is_other_input);
        let mut inputs = Vec::new();
        for (column, survey) in surveys.iter().enumerate() {
            let Some(kind) = self.input_kind(column, survey, uses_free_text) else {
                self.say_why_left_out(column, survey, log);
                continue;
            };
            if kind == Kind::Category && survey.sentences && self.declarations[column].is_none() {
                let text = Message::setting_with_data("text", survey.name);
                log.warn(message![
                    survey.name,
                    ": used as categories, though it looks like text (",
                    text,
                    " uses it so)"
                ]);
            }
            inputs.push(InputChoice { column, kind, is_declared: self.declarations[column].is_some() });
        }
        inputs.sort_by_key(|input| input.kind == Kind::Text);
        inputs
    }

    fn input_kind(&self, column: usize, survey: &ColumnSurvey, uses_free_text: bool) -> Option<Kind> {
        match (self.declarations[column], survey.unused) {
            _ if column == self.target => None,
            (Some(Declaration::UseAs(kind)), _) => Some(kind),
            (Some(Declaration::Ignore), _) => None,
            _ if Some(column) == self.group || Some(column) == self.weight => None,
            // A counter of the rows still shows how late a row is.
            (_, Some(Unused::Identifier)) if Some(column) == self.time => Some(Kind::Date),
            _ if uses_free_text && survey.is_like_text() => Some(Kind::Text),
            (_, Some(_)) => None,
            _ if Some(column) == self.time => Some(Kind::Date),
            _ => Some(survey.kind),
        }
    }

    fn say_why_left_out(&self, column: usize, survey: &ColumnSurvey, log: &Log) {
        let name = survey.name;
        match (self.declarations[column], survey.unused) {
            _ if column == self.target => {}
            (Some(Declaration::Ignore), _) => log.note(format!("{name}: left out, as asked")),
            (None, Some(unused @ Unused::Subject)) => {
                let as_input = Message::setting_with_data("categorical", name);
                log.note(message!["{name}: left out, as {unused} (", as_input, " uses it)"])
            }
            _ if Some(column) == self.group => log.note(format!("{name}: left out, as it groups the rows")),
            _ if Some(column) == self.weight => log.note(format!("{name}: left out, as it weights the rows")),
            // This column would be of use if the user mended it.
            (_, Some(unused @ (Unused::NumbersWithText | Unused::UnreadableDates))) => {
                log.warn(format!("{name}: left out, as {unused}"))
            }
            (_, Some(unused @ Unused::FreeText)) => {
                let message =
                    message!["{name}: left out, as {unused} (", Message::setting_with_data("text", name), " uses it)"];
                // Sentences are likely to hold what the target depends on, and names are not.
                if survey.sentences { log.warn(message) } else { log.note(message) }
            }
            (_, Some(unused)) => log.note(format!("{name}: left out, as {unused}")),
            (_, None) => {}
        }
    }
}
