//! The network that is fine-tuned: an encoder's upper blocks, the standardisation of their features, and a head.

use burn::module::Module;
use burn::nn::Linear;
use burn::tensor::{Device, Int, Tensor, TensorData};
use fseb_models::{Mlp, UpperBlocks};
use fseb_network::{Input, Network};
use ndarray::{Array1, Array2, Axis};

/// One example, as the frozen part of the encoder leaves it.
#[derive(Debug, Clone)]
pub(crate) struct HiddenStates {
    /// The tokens of its photo, or those of each of its texts. An empty text has no rows.
    pub sequences: Vec<Array2<f32>>,
    /// The inputs of the head that come before the features. Only a table with other columns has any.
    pub other_inputs: Vec<f32>,
}

/// How the encoder's vectors become inputs of the head. It is fixed, and is what the frozen model does.
#[derive(Debug, Clone)]
pub(crate) enum Standardisation {
    /// As [`TextColumn::standardise`](fseb_inputs::TextColumn::standardise) does it, with a row of `means` for each column, and
    /// then times `scale`.
    Texts { means: Array2<f32>, scale: f32 },
    /// As [`Features::standardise`](crate::frozen::features::Features::standardise) does it.
    Photos { mean: Array1<f32>, std: f32 },
}

#[derive(Module, Debug)]
pub(crate) struct TunedNetwork {
    pub blocks: UpperBlocks,
    #[module(skip)]
    pub standardisation: Standardisation,
    pub mlp: Mlp,
}

/// Examples differ in length, so they stay on the host until the network joins their tokens.
#[derive(Debug, Clone)]
pub(crate) struct StatesBatch(Vec<HiddenStates>);

impl Input for StatesBatch {
    type Host = Vec<HiddenStates>;

    fn upload(host: &Self::Host, _: &Device) -> Self {
        Self(host.clone())
    }

    fn rows(&self) -> usize {
        self.0.len()
    }

    fn join(mut self, context: Self) -> Result<Self, fseb_network::Error> {
        self.0.extend(context.0);
        Ok(self)
    }

    fn without_autodiff(self) -> Self {
        self
    }

    fn first_rows(&self, count: usize) -> Option<Self> {
        Some(Self(self.0[..count].to_vec()))
    }
}

impl Standardisation {
    fn width(&self) -> usize {
        match self {
            Self::Texts { means, .. } => means.ncols(),
            Self::Photos { mean, .. } => mean.len(),
        }
    }

    /// Standardises vectors, each of which is from the column of its place in `columns`.
    fn apply(&self, vectors: Tensor<2>, columns: &[usize]) -> Tensor<2> {
        let device = vectors.device();
        let at_unit_length = |rows: Tensor<2>| rows.clone() / rows.square().sum_dim(1).clamp_min(1e-6).sqrt();
        match self {
            Self::Texts { means, scale } => {
                let centred = at_unit_length(vectors) - Tensor::<2>::upload(&means.select(Axis(0), columns), &device);
                at_unit_length(centred) * (scale * (self.width() as f32).sqrt())
            }
            Self::Photos { mean, std } => (vectors - Tensor::<1>::upload(mean, &device).unsqueeze()) / *std,
        }
    }
}

impl TunedNetwork {
    /// Returns a row for each example, with the features of one sequence after another. Those of an empty one are zeros.
    fn encode(&self, examples: &[HiddenStates], device: &Device) -> Tensor<2> {
        let width = self.standardisation.width();
        let mut tokens = Vec::new();
        let mut lengths = Vec::new();
        let mut columns = Vec::new();
        // Each sequence is given its row of the features. Row 0 has the zeros.
        let mut places = Vec::new();
        for (column, sequence) in examples.iter().flat_map(|example| example.sequences.iter().enumerate()) {
            if sequence.is_empty() {
                places.push(0);
                continue;
            }
            tokens.extend_from_slice(sequence.as_standard_layout().as_slice().unwrap_or_default());
            lengths.push(sequence.nrows());
            columns.push(column);
            places.push(lengths.len() as i64);
        }

        let mut features = Tensor::zeros([1, width], device);
        if !lengths.is_empty() {
            let tokens = Tensor::from_data(TensorData::new(tokens, [lengths.iter().sum(), width]), device);
            let encoded = self.standardisation.apply(self.blocks.features(tokens, &lengths), &columns);
            features = Tensor::cat(vec![features, encoded], 0);
        }
        let shape = [examples.len(), places.len() / examples.len() * width];
        features.select(0, Tensor::<1, Int>::upload(&places.into(), device)).reshape(shape)
    }
}

impl Network for TunedNetwork {
    type Input = StatesBatch;

    fn features(&self, StatesBatch(examples): StatesBatch) -> Tensor<2> {
        let device = self.head().weight.val().device();
        let mut inputs = self.encode(&examples, &device);
        let others: Vec<_> = examples.iter().flat_map(|example| example.other_inputs.iter().copied()).collect();
        if !others.is_empty() {
            let shape = [examples.len(), others.len() / examples.len()];
            inputs = Tensor::cat(vec![Tensor::from_data(TensorData::new(others, shape), &device), inputs], 1);
        }
        self.mlp.features(inputs)
    }

    fn head(&self) -> &Linear {
        self.mlp.head()
    }

    fn apply_head(&self, features: Tensor<2>) -> Tensor<2> {
        self.mlp.apply_head(features)
    }
}
