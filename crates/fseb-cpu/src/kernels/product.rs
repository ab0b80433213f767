//! The linear part of a layer.

/// How many tasks a product is cut into where its size allows. Fixed, so that results do not depend on the machine.
pub(super) const TASKS: usize = 16;

/// How Burn lays a layer's weights out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Weights {
    /// `[outputs, inputs, height, width]`.
    Conv,
    /// `[inputs, outputs]`.
    Dense,
}

/// A convolution of `[batch, height, width, inputs]`. A dense layer is the 1×1 convolution of 1×1 images.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Product {
    pub batch: usize,
    pub inputs: usize,
    pub outputs: usize,
    /// Down and across.
    pub axes: [Window; 2],
    pub weights: Weights,
}

/// A window that slides along one axis of an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window {
    /// The length of the axis.
    pub input: usize,
    pub size: usize,
    pub stride: usize,
    /// On each side.
    pub padding: usize,
}

impl Window {
    pub(crate) fn is_valid(self) -> bool {
        self.input > 0 && self.stride > 0 && (1..=self.input + 2 * self.padding).contains(&self.size)
    }

    /// The number of positions.
    pub(crate) fn output(self) -> usize {
        (self.input + 2 * self.padding - self.size) / self.stride + 1
    }
}

/// Is given each finished run of whole output pixels while it is in the cache, with the offset of its first value.
pub(super) trait Epilogue<R>: Fn(usize, &mut [f32]) -> R + Sync {}
impl<R, F: Fn(usize, &mut [f32]) -> R + Sync> Epilogue<R> for F {}

impl Product {
    pub(super) fn taps(&self) -> usize {
        self.axes[0].size * self.axes[1].size
    }

    pub(super) fn input_pixels(&self) -> usize {
        self.batch * self.axes[0].input * self.axes[1].input
    }

    pub(super) fn output_pixels(&self) -> usize {
        self.batch * self.axes[0].output() * self.axes[1].output()
    }

    /// Whether it has too few multiply-adds to keep several threads busy.
    pub(super) fn is_small(&self) -> bool {
        self.output_pixels() * self.taps() * self.inputs * self.outputs < 1 << 25
    }

    /// The distances in the weights between input channels, and between output channels. Taps are adjacent.
    pub(super) fn weight_strides(&self) -> (usize, usize) {
        match self.weights {
            Weights::Conv => (self.taps(), self.inputs * self.taps()),
            Weights::Dense => (self.outputs, 1),
        }
    }
}
