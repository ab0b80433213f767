use serde::{Deserialize, Serialize};

use crate::Error;

/// A setting that changes over a training run, such as the size of its images or the strength of their augmentation.
///
/// It is a list of `[share of the run, value]`, joined by straight lines. Two points at the same share make a jump.
///
/// ```
/// use fseb_data::{Images, Ramp, Resample, Seed, Transform};
///
/// let (sides, steps) = (Ramp::new([[0.5, 16.0], [0.75, 32.0]])?, 100.0);
/// let resize = move |images: Images, seed: Seed| {
///     let side = sides.at(seed.step() as f64 / steps) as usize;
///     Resample::Cubic([side; 2]).apply(images, seed)
/// };
/// let side_at = |step| resize.apply(Images::zeros((1, 8, 8, 3)), Seed::new(0).at(step)).unwrap().dim().1;
/// assert_eq!([side_at(0), side_at(60), side_at(99)], [16, 22, 32]);
/// # Ok::<(), fseb_data::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<[f64; 2]>")]
pub struct Ramp(Vec<[f64; 2]>);

impl Ramp {
    /// From at least one point, in order.
    pub fn new(points: impl Into<Vec<[f64; 2]>>) -> Result<Self, Error> {
        let points = points.into();
        let are_valid = points.iter().all(|[share, value]| (0.0..=1.0).contains(share) && value.is_finite());
        if points.is_empty() || !are_valid || !points.is_sorted_by_key(|[share, _]| *share) {
            let expected = "a list of [share of the run, value], with shares that rise from 0 to 1";
            return Err(Error::Setting { name: "a schedule", expected });
        }
        Ok(Self(points))
    }

    /// The value when this share of the run is done. It is constant before the first point and after the last.
    pub fn at(&self, done: f64) -> f64 {
        let passed = self.0.partition_point(|[share, _]| *share <= done);
        let [start, from] = self.0[passed.saturating_sub(1)];
        match self.0.get(passed) {
            Some([end, to]) if passed > 0 => from + (to - from) * (done - start) / (end - start),
            _ => from,
        }
    }

    /// The value of each point.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|[_, value]| *value)
    }
}

impl TryFrom<Vec<[f64; 2]>> for Ramp {
    type Error = Error;

    fn try_from(points: Vec<[f64; 2]>) -> Result<Self, Error> {
        Self::new(points)
    }
}
