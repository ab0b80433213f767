//! A vision transformer.

use burn::module::Param;
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{BlockShape, Conv, Engine, NormPlacement, Pooling, TransformerBlocks};
use ndarray::{ArrayViewD, Ix4, s};
use serde::{Deserialize, Serialize};

use super::resize::{Filter, resize_planes, resizing};
use super::tensors::tensor;
use super::{TransformerConfig, UpperBlocks, engine_for, take_blocks, with_blocks};
use crate::{Error, Weights};

/// The settings of a [`VisionTransformer`]. [`import_dinov2`](Self::import_dinov2) reads them from the hub's files.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VisionTransformerConfig {
    /// Its blocks.
    #[serde(flatten)]
    pub transformer: TransformerConfig,
    /// The side of a patch, in pixels.
    pub patch: usize,
    /// The number of patches along each side of an image.
    pub grid: usize,
}

impl VisionTransformerConfig {
    /// The side of the images that it takes.
    pub fn side(&self) -> usize {
        self.patch.saturating_mul(self.grid)
    }

    /// Changes the number of patches along a side. The vectors of their positions are interpolated as `transformers` does it.
    pub fn with_grid(self, grid: usize, weights: &mut Weights) -> Result<Self, Error> {
        let width = self.transformer.width;
        let old = self.positions(weights)?;
        let of_patches = old.slice(s![0, 1.., ..]);
        let planes = of_patches.t().to_shape((width, self.grid, self.grid)).map_err(misshapen)?.into_owned();
        let resized = resize_planes(planes.view(), &resizing(self.grid, grid, Filter::Plain));
        let resized = resized.to_shape((width, grid * grid)).map_err(misshapen)?;
        let mut positions = ndarray::Array3::zeros((1, 1 + grid * grid, width));
        positions.slice_mut(s![0, 0, ..]).assign(&old.slice(s![0, 0, ..]));
        positions.slice_mut(s![0, 1.., ..]).assign(&resized.t());
        weights.insert("pos_embed", positions.into_dyn());
        Ok(Self { grid, ..self })
    }

    /// Changes the side of a patch. The first layer then computes what it did on the patch resized to the old side.
    pub fn with_patch(self, patch: usize, weights: &mut Weights) -> Result<Self, Error> {
        let width = self.transformer.width;
        let filters = self.filters(weights)?;
        let planes = filters.to_shape((3 * width, self.patch, self.patch)).map_err(misshapen)?;
        // Resizing is linear, so a filter on the resized patch is a filter on the patch itself.
        let transposed = resizing(patch, self.patch, Filter::Antialiased).reversed_axes();
        let filters = resize_planes(planes.view(), &transposed);
        let filters = filters.into_shape_with_order(Ix4(width, 3, patch, patch)).map_err(misshapen)?;
        weights.insert("patch_embed.proj.weight", filters.into_dyn());
        Ok(Self { patch, ..self })
    }

    /// Builds the network on a device without autodiff. Weights that nothing else shares are freed as they are packed.
    pub fn build(&self, weights: Weights, device: &Device) -> Result<VisionTransformer, Error> {
        self.build_blocks(weights, self.transformer.blocks, device)
    }

    /// Builds the last blocks, `count` at most, to be trained on this device. The frozen network of those below gives them its
    /// [hidden states](VisionTransformer::hidden_states).
    pub fn split(
        &self,
        weights: &Weights,
        count: usize,
        device: &Device,
    ) -> Result<(VisionTransformer, UpperBlocks), Error> {
        let upper = self.transformer.upper(count);
        let lower = self.build_blocks(weights.clone(), upper.start, &device.clone().without_autodiff())?;
        Ok((lower, UpperBlocks::new(weights, self.shape()?, upper, device)?))
    }

    fn shape(&self) -> Result<BlockShape, Error> {
        self.transformer.shape(NormPlacement::Before, Pooling::First)
    }

    fn build_blocks(&self, mut others: Weights, count: usize, device: &Device) -> Result<VisionTransformer, Error> {
        let width = self.transformer.width;
        if self.side() == 0 {
            return Err(Error::ZeroSize("images"));
        }
        let engine = engine_for(&others);
        let blocks = take_blocks(&mut others, self.shape()?, count, device)?;
        let weights = &others;
        let patches = Conv2d {
            weight: Param::from_tensor(upload(self.filters(weights)?, device)),
            bias: Some(Param::from_tensor(upload(tensor(weights, "patch_embed.proj.bias", &[width])?, device))),
            ..Conv2dConfig::new([3, width], [self.patch; 2]).with_stride([self.patch; 2]).init(device)
        };
        Ok(VisionTransformer {
            config: *self,
            engine,
            patches,
            class_token: upload(tensor(weights, "cls_token", &[1, 1, width])?, device),
            positions: upload(self.positions(weights)?, device),
            blocks,
            others,
        })
    }

    fn positions<'a>(&self, weights: &'a Weights) -> Result<ArrayViewD<'a, f32>, Error> {
        tensor(weights, "pos_embed", &[1, self.grid.saturating_pow(2).saturating_add(1), self.transformer.width])
    }

    fn filters<'a>(&self, weights: &'a Weights) -> Result<ArrayViewD<'a, f32>, Error> {
        tensor(weights, "patch_embed.proj.weight", &[self.transformer.width, 3, self.patch, self.patch])
    }
}

fn misshapen(error: ndarray::ShapeError) -> Error {
    Error::Weights(error.to_string())
}

fn upload<const D: usize>(values: ArrayViewD<f32>, device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values.iter().copied().collect(), values.shape().to_vec()), device)
}

/// A frozen vision transformer (Dosovitskiy et al., 2021), whose features are those of its class token.
///
/// Its weights are those of timm's `VisionTransformer`, without the head.
#[derive(Debug)]
pub struct VisionTransformer {
    config: VisionTransformerConfig,
    engine: Engine,
    patches: Conv2d,
    class_token: Tensor<3>,
    positions: Tensor<3>,
    blocks: TransformerBlocks,
    /// All its tensors but those of the blocks.
    others: Weights,
}

impl VisionTransformer {
    /// Turns standardised images, `[N, side, side, 3]`, into `[N, width]`.
    pub fn features(&self, images: Tensor<4>) -> Result<Tensor<2>, Error> {
        let (embedded, lengths) = self.embed(images)?;
        Ok(self.blocks.forward(embedded, &lengths))
    }

    /// Returns `[tokens, width]` as its last block leaves them, with one image after another.
    pub fn hidden_states(&self, images: Tensor<4>) -> Result<Tensor<2>, Error> {
        let (embedded, lengths) = self.embed(images)?;
        Ok(self.blocks.hidden_states(embedded, &lengths))
    }

    /// The weights that it was built from.
    pub fn weights(&self) -> Weights {
        with_blocks(&self.others, &self.blocks)
    }

    /// Returns the vector of each token in its position, and the number of tokens of each image.
    fn embed(&self, images: Tensor<4>) -> Result<(Tensor<2>, Vec<usize>), Error> {
        let [count, shape @ ..] = images.dims();
        let side = self.config.side();
        if count == 0 || shape != [side, side, 3] {
            return Err(Error::Inputs(format!(
                "the images are {:?}, and must be [N, {side}, {side}, 3]",
                images.dims()
            )));
        }
        let [_, tokens, width] = self.positions.dims();
        let patches = Conv::new(&self.patches).engine(self.engine).forward(images).reshape([count, tokens - 1, width]);
        let embedded = Tensor::cat(vec![self.class_token.clone().expand([count, 1, width]), patches], 1);
        Ok(((embedded + self.positions.clone()).flatten(0, 1), vec![tokens; count]))
    }
}
