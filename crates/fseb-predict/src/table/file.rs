//! Finding the columns of a model in a file.

use std::collections::HashMap;

use fseb_error::{At, Result};
use fseb_inputs::Schema;
use fseb_message::{listed, message};
use fseb_table::{BadCells, Remedy, Request, TableError, TableFile};

/// Makes the request for each column of the schema. It fails if one is absent, or has a bad cell that is to be refused.
pub(super) fn requests_for(schema: &Schema, file: &TableFile, bad_cells: BadCells) -> Result<Vec<Request>> {
    // A single absent column is reported below, with the nearest name in the file.
    let names = schema.columns().map(|column| column.name);
    let absent: Vec<_> = names.filter(|name| file.find(name).is_err()).collect();
    if absent.len() > 1 {
        let cause = message!["the model reads the columns ", listed(&absent), ", which are not here"];
        return Err(cause.with_help(message!["the file has ", listed(&file.names())])).at(file.path());
    }

    let mut requests = Vec::new();
    let mut name_of_column = HashMap::new();
    for needed in schema.columns() {
        let column = file.find(needed.name)?;
        if let Some(other) = name_of_column.insert(column, needed.name) {
            let both = listed(&[other, needed.name]);
            return Err(format!("the model reads the columns {both}, and only one of them is here")).at(file.path());
        }
        let request = file.request_known(column, needed.kind, needed.notation, bad_cells);
        requests.push(request.map_err(with_advice_to_abstain)?);
    }
    Ok(requests)
}

fn with_advice_to_abstain(error: TableError) -> TableError {
    match error.remedy() {
        Some(Remedy::CorrectCell(_) | Remedy::CorrectCells(_)) => error.with_remedy(Remedy::CorrectOrAbstain),
        _ => error,
    }
}
