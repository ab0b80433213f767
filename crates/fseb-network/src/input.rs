use burn::tensor::{Device, Float, Int, Tensor, TensorData};
use fseb_data::Rows;
use ndarray::{Array, Dim};

use crate::Error;

/// A batch of inputs on a device, and its counterpart on the host.
///
/// Float tensors go with arrays of `f32`, integer tensors with arrays of `i64`, and pairs with pairs.
pub trait Input: Clone + Send + Sized + 'static {
    /// What data sets and samplers hold.
    type Host: Rows;

    /// Copies a batch to a device.
    fn upload(host: &Self::Host, device: &Device) -> Self;

    /// The number of rows.
    fn rows(&self) -> usize;

    /// These rows, and then those of `context`.
    fn join(self, context: Self) -> Result<Self, Error>;

    /// The same values, for a network without autodiff.
    #[must_use]
    fn without_autodiff(self) -> Self;

    /// The first `count` rows, where `count` is at least 1 and below [`rows`](Self::rows).
    ///
    /// This only saves time: see `training_sample` of a prior's settings. The default is `None`, and
    /// then the whole batch is used.
    fn first_rows(&self, _count: usize) -> Option<Self> {
        None
    }
}

macro_rules! tensor_input {
    ($kind:ty, $element:ty, $($rank:literal),+) => {$(
        impl Input for Tensor<$rank, $kind> {
            type Host = Array<$element, Dim<[usize; $rank]>>;

            fn upload(host: &Self::Host, device: &Device) -> Self {
                let values = host.as_slice().map_or_else(|| host.iter().copied().collect(), <[_]>::to_vec);
                Tensor::from_data(TensorData::new(values, host.shape().to_vec()), device)
            }

            fn rows(&self) -> usize {
                self.dims()[0]
            }

            fn join(self, context: Self) -> Result<Self, Error> {
                if self.dims()[1..] != context.dims()[1..] {
                    let expected = format!("rows like those of the inputs, {:?}", &self.dims()[1..]);
                    return Err(Error::Shape { what: "context points", found: context.dims().to_vec(), expected });
                }
                Ok(Tensor::cat(vec![self, context], 0))
            }

            fn without_autodiff(self) -> Self {
                Tensor::without_autodiff(self)
            }

            fn first_rows(&self, count: usize) -> Option<Self> {
                Some(self.clone().narrow(0, 0, count))
            }
        }
    )+};
}

tensor_input!(Float, f32, 1, 2, 3, 4, 5);
tensor_input!(Int, i64, 1, 2, 3);

impl<A: Input, B: Input> Input for (A, B) {
    type Host = (A::Host, B::Host);

    fn upload(host: &Self::Host, device: &Device) -> Self {
        (A::upload(&host.0, device), B::upload(&host.1, device))
    }

    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn join(self, context: Self) -> Result<Self, Error> {
        Ok((self.0.join(context.0)?, self.1.join(context.1)?))
    }

    fn without_autodiff(self) -> Self {
        (self.0.without_autodiff(), self.1.without_autodiff())
    }

    fn first_rows(&self, count: usize) -> Option<Self> {
        self.0.first_rows(count).zip(self.1.first_rows(count))
    }
}
