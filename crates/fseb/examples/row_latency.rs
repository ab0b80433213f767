//! Times one row at a time, as `benchmarks/wasm_latency.js` does in WebAssembly.
//!
//!     RAYON_NUM_THREADS=1 cargo run --release --example row_latency -- model rows.jsonl
#![expect(clippy::print_stdout)]

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use fseb::{Model, Request};
use serde_json::value::RawValue;

const ROUNDS: usize = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, file] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: row_latency MODEL ROWS.jsonl".into());
    };
    let model = Model::load(model)?;
    let text = std::fs::read_to_string(file)?;
    let rows: Vec<&RawValue> = text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let request = Request::default();
    let time_a_row = |_| {
        let start = Instant::now();
        for row in rows.chunks(1) {
            black_box(model.predict_each(row, &request));
        }
        start.elapsed().as_secs_f64() / rows.len() as f64
    };
    let mut times: Vec<_> = (0..ROUNDS).map(time_a_row).collect();
    times.sort_by(f64::total_cmp);
    println!("fseb: {:.2} ms a row", 1000.0 * times[ROUNDS / 2]);
    Ok(())
}
