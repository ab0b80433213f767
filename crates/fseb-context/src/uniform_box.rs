use fseb_data::{Seed, check_finite};
use ndarray::{Array, ArrayView, Axis, Ix2, RemoveAxis, Zip};
use rand::RngExt;

use crate::{Context, Error, Sampler};

/// Points drawn uniformly from a box around the data, for rows of any shape.
#[derive(Debug, Clone)]
pub struct UniformBox<D: RemoveAxis = Ix2> {
    /// The corners, each as one row.
    low: Array<f32, D>,
    high: Array<f32, D>,
}

impl<D: RemoveAxis> UniformBox<D> {
    /// The smallest box that holds `data`, widened by `margin` on every side.
    pub fn around(data: ArrayView<f32, D>, margin: f32) -> Result<Self, Error> {
        check_finite(data.view())?;
        if !(margin.is_finite() && margin >= 0.0) {
            return Err(Error::Setting { name: "margin", value: margin.into(), expected: "finite and not negative" });
        }
        let corner = |extreme: fn(f32, f32) -> f32, margin: f32| {
            let mut corner = data.slice_axis(Axis(0), (..1).into()).to_owned();
            for row in data.axis_chunks_iter(Axis(0), 1) {
                Zip::from(&mut corner).and(row).for_each(|corner, &value| *corner = extreme(*corner, value));
            }
            corner + margin
        };
        Ok(Self { low: corner(f32::min, -margin), high: corner(f32::max, margin) })
    }
}

impl<D: RemoveAxis + 'static> Sampler<Array<f32, D>> for UniformBox<D> {
    fn sample(&self, count: usize, seed: Seed) -> Result<Context<Array<f32, D>>, Error> {
        let mut stream = seed.stream("box");
        let mut shape = self.low.raw_dim();
        shape[0] = count;
        let mut points = Array::from_shape_simple_fn(shape, || stream.random::<f32>());
        Zip::from(&mut points).and_broadcast(&self.low).and_broadcast(&self.high).for_each(|point, low, high| {
            *point = low + *point * (high - low);
        });
        Ok(Context::new(points))
    }
}
