//! The WebAssembly module of the npm package. `npm/fseb.js` is its only caller, and they talk in JSON.
#![cfg(target_family = "wasm")]

mod options;

use std::sync::OnceLock;

use fseb::rows::JsonRow;
use fseb::{Error, Input, Outcome, Request};
use serde_json::value::RawValue;
use wasm_bindgen::prelude::*;

/// This many rows are predicted at once, which bounds the memory.
const ROWS_AT_ONCE: usize = 1024;

static PANIC_MESSAGE: OnceLock<String> = OnceLock::new();

/// The message of the panic that stopped this instance of the module, if one did.
#[wasm_bindgen]
pub fn panic_message() -> Option<String> {
    PANIC_MESSAGE.get().cloned()
}

/// A loaded model.
#[wasm_bindgen]
pub struct Model(fseb::Model);

#[wasm_bindgen]
impl Model {
    /// Takes the contents of the three files of a model.
    #[wasm_bindgen(constructor)]
    pub fn new(manifest: &[u8], calibration: &[u8], weights: &[u8]) -> Result<Self, JsError> {
        std::panic::set_hook(Box::new(|panic| {
            PANIC_MESSAGE.get_or_init(|| panic.to_string());
        }));
        fseb::Model::from_bytes(manifest, calibration, weights).map(Self).map_err(thrown)
    }

    /// Describes the model, as the server's `GET /model` does.
    pub fn describe(&self) -> String {
        self.0.describe().to_string()
    }

    /// Makes the model ready to predict with these options.
    pub fn prepare(&self, options: &str) -> Result<Prepared, JsError> {
        let request = options::request_of(options)?;
        let model = self.0.with_defaults(&request).map_err(thrown)?;
        model.check(&request).map_err(thrown)?;
        Ok(Prepared { model, request })
    }
}

/// A model, and a request that it can answer.
#[wasm_bindgen]
pub struct Prepared {
    model: fseb::Model,
    request: Request,
}

#[wasm_bindgen]
impl Prepared {
    /// Says in words what the model has too few held-out examples to promise.
    pub fn shortfalls(&self) -> Vec<String> {
        self.model.shortfalls()
    }

    /// Predicts a list of rows.
    pub fn predict_rows(&self, rows: &str) -> Result<String, JsError> {
        let rows: Vec<&RawValue> = serde_json::from_str(rows)?;
        self.to_json(rows.chunks(ROWS_AT_ONCE).flat_map(|rows| self.model.predict_each(rows, &self.request)))
    }

    /// Predicts the file of one photo. The result is a list of one.
    pub fn predict_photo(&self, file: &[u8]) -> Result<String, JsError> {
        let outcomes =
            self.model.predict(Input::Photos(&[file]), &self.request).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        self.to_json(outcomes.map_err(thrown)?.into_iter())
    }

    fn to_json(&self, outcomes: impl Iterator<Item = Outcome>) -> Result<String, JsError> {
        let layout = self.model.layout(&self.request);
        let columns = &layout.columns();
        let mut objects = Vec::new();
        for (mut outcome, row) in outcomes.zip(1..) {
            outcome.row = row;
            let remarks = self.request.remarks.then_some(&outcome.remarks[..]);
            objects.push(serde_json::to_string(&JsonRow { columns, cells: layout.cells(&outcome), remarks })?);
        }
        Ok(format!("[{}]", objects.join(",")))
    }
}

fn thrown(error: Error) -> JsError {
    error.with_wording(options::WORDING).into()
}
