use base64::Engine;
use ndarray::Array2;
use plotters::style::RGBColor;

use crate::Error;

/// The first seven are from the palette of Okabe and Ito. Its yellow is too pale for a line, so a purple, a brown, an
/// olive and a light grey follow.
const PALETTE: [[u8; 3]; 11] = [
    [0, 114, 178],
    [213, 94, 0],
    [0, 158, 115],
    [204, 121, 167],
    [230, 159, 0],
    [86, 180, 233],
    [60, 60, 60],
    [130, 60, 190],
    [140, 86, 75],
    [150, 150, 20],
    [165, 165, 165],
];

pub(crate) fn series(index: usize) -> RGBColor {
    let [red, green, blue] = PALETTE[index % PALETTE.len()];
    RGBColor(red, green, blue)
}

/// Paler than the series' colours, so that their dots show on it. A NaN is black.
fn probability(p: f64) -> [u8; 3] {
    let depth = 0.72 * (2.0 * p.clamp(0.0, 1.0) - 1.0).abs();
    PALETTE[usize::from(p > 0.5)].map(|full| (255.0 + depth * (f64::from(full) - 255.0)) as u8)
}

/// Probabilities as the address of an inline PNG, with the first row at the bottom.
pub(crate) fn inline_png(probabilities: &Array2<f64>) -> Result<String, Error> {
    let (height, width) = probabilities.dim();
    let pixels: Vec<_> = probabilities.outer_iter().rev().flatten().flat_map(|&p| probability(p)).collect();
    inline_rgb(&pixels, [height, width])
}

/// Rows of RGB pixels as the address of an inline PNG.
pub(crate) fn inline_rgb(pixels: &[u8], [height, width]: [usize; 2]) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels)).map_err(Error::from_cause)?;
    Ok(format!("data:image/png;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes)))
}
