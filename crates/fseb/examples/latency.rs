//! Times a model on a folder of photos, decoding included, and prints JSON for `benchmarks/photos.py`.
//!
//!     cargo run --release --example latency -- model photos/
#![expect(clippy::print_stdout)]

use std::error::Error;
use std::time::Instant;

use fseb::{Input, Model, Request};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, model, folder] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: latency MODEL PHOTOS".into());
    };
    let model = Model::load(model)?;
    let photos = fseb_photo::Listing::of(folder.as_ref())?.photos;
    let time = |photos| -> Result<f64, fseb::Error> {
        let start = Instant::now();
        model.predict(Input::PhotoFiles(photos), &Request::default())?.try_for_each(|photo| photo.map(drop))?;
        Ok(start.elapsed().as_secs_f64())
    };
    time(photos.get(..16).ok_or("it takes at least 16 photos")?)?;
    let (all, mut single) = (time(&photos)?, photos.chunks(1).take(31).map(time).collect::<Result<Vec<_>, _>>()?);
    single.sort_by(f64::total_cmp);
    println!("{}", serde_json::json!({ "batched": all / photos.len() as f64, "single": single[single.len() / 2] }));
    Ok(())
}
