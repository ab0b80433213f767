//! The options of a prediction, which have the names of the command's flags.

use fseb::{BadCells, Promise, Request, Wording};
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::{Map, Value};

/// Errors name an option as it is written in JavaScript.
pub(crate) const WORDING: Wording = Wording::new(|setting| format!("`{}`", setting.name));

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    coverage: Option<f64>,
    abstain_rate: Option<f64>,
    sets: Option<Sets>,
    explain: bool,
    remarks: bool,
    quantiles: Vec<f64>,
    /// All other keys must be those of a decision.
    #[serde(flatten)]
    decision: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Sets {
    PerClass,
    Overall,
}

pub(crate) fn request_of(options: &str) -> serde_json::Result<Request> {
    let refusal = |cause| serde_json::Error::custom(format!("the options cannot be read: {cause}"));
    let options: Options = serde_json::from_str(options).map_err(refusal)?;
    let mut request = Request::default();
    request.coverage = options.coverage;
    request.abstain_rate = options.abstain_rate;
    request.sets = options.sets.map(|sets| match sets {
        Sets::PerClass => Promise::PerClass,
        Sets::Overall => Promise::Overall,
    });
    request.explain = options.explain;
    request.remarks = options.remarks;
    request.quantiles = options.quantiles;
    request.decision = serde_json::from_value(options.decision.into()).map_err(refusal)?;
    // A value that cannot be read never fails the rows beside it.
    request.bad_cells = BadCells::List;
    Ok(request)
}
