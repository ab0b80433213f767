use pulp::Simd;

use super::PIXEL_BLOCK;
use crate::kernels::simd::splat;

/// The mean and biased variance of each channel.
#[derive(Debug, Clone)]
pub(crate) struct Moments {
    pub mean: Vec<f32>,
    pub variance: Vec<f32>,
}

/// Sums over a run of pixels. They are taken around its first pixel, so that a large mean does not drown the variance.
pub(in crate::kernels) struct RunMoments {
    pixels: usize,
    origin: Vec<f32>,
    sum: Vec<f32>,
    squares: Vec<f32>,
}

impl RunMoments {
    pub(in crate::kernels) fn of<S: Simd>(simd: S, values: &[f32], channels: usize) -> Self {
        let (origin, mut sum, mut squares) = (values[..channels].to_vec(), vec![0.0; channels], vec![0.0; channels]);
        vectorized!(simd, {
            for block in values.chunks(PIXEL_BLOCK * channels) {
                for_lanes!(lanes in (simd, channels) {
                    let (origin, mut first, mut second) = (lanes.load(&origin), splat(simd, 0.0), splat(simd, 0.0));
                    let mut pixel = 0;
                    while pixel < block.len() {
                        let gap = lanes.at(pixel).load(block) - origin;
                        (first, second) = (first + gap, gap.mul_add(gap, second));
                        pixel += channels;
                    }
                    lanes.add_to(&mut sum, first);
                    lanes.add_to(&mut squares, second);
                });
            }
            Self { pixels: values.len() / channels, origin, sum, squares }
        })
    }

    /// The moments of all the runs together.
    pub(in crate::kernels) fn merge(runs: &[Self]) -> Moments {
        let pixels = runs.iter().map(|run| run.pixels).sum::<usize>() as f64;
        let centre = &runs[0].origin;
        let mut totals = vec![(0.0, 0.0); centre.len()];
        for run in runs {
            for (channel, (first, second)) in totals.iter_mut().enumerate() {
                let (count, sum) = (run.pixels as f64, f64::from(run.sum[channel]));
                let gap = f64::from(run.origin[channel]) - f64::from(centre[channel]);
                *first += sum + count * gap;
                *second += f64::from(run.squares[channel]) + gap * (2.0 * sum + count * gap);
            }
        }
        let moments = totals.iter().zip(centre).map(|(&(first, second), &centre)| {
            let (gap, square) = (first / pixels, second / pixels);
            ((f64::from(centre) + gap) as f32, (square - gap * gap).abs() as f32)
        });
        let (mean, variance) = moments.unzip();
        Moments { mean, variance }
    }
}
