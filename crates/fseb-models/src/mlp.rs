use burn::module::Module;
use burn::nn::Linear;
use burn::tensor::{Device, Tensor};
use fseb_cpu::{Activation, Dense, EmbeddedColumn};
use fseb_data::Seed;
use fseb_network::Network;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::embedding::{Embedding, EmbeddingConfig};
use crate::error::check_sizes;
use crate::init::Init;
use crate::shape::check_rows;

/// The settings of an [`Mlp`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct MlpConfig {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
    hidden: Vec<usize>,
    activation: Activation,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    embedding: Option<EmbeddingConfig>,
}

impl MlpConfig {
    /// Two hidden layers of 200, with tanh.
    pub fn new(inputs: usize, outputs: usize) -> Self {
        Self { inputs, outputs, hidden: vec![200, 200], activation: Activation::Tanh, embedding: None }
    }

    /// Sets the widths of the hidden layers. With none, the network is linear.
    pub fn with_hidden(self, hidden: impl Into<Vec<usize>>) -> Self {
        Self { hidden: hidden.into(), ..self }
    }

    /// Sets the activation of the hidden layers.
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Begins the network with an embedding. It then has the embedding's inputs, whatever it had before.
    pub fn with_embedding(self, embedding: EmbeddingConfig) -> Self {
        Self { inputs: embedding.inputs(), embedding: Some(embedding), ..self }
    }

    /// The activation of the hidden layers.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// The number of hidden layers.
    pub fn depth(&self) -> usize {
        self.hidden.len()
    }

    /// The same hidden layers, between other inputs and outputs. Any embedding gets these `columns` in place of its own.
    pub fn reshaped(&self, inputs: usize, columns: Vec<EmbeddedColumn>, outputs: usize) -> Self {
        let embedding = self.embedding.as_ref().map(|embedding| embedding.with_columns(columns));
        Self { inputs, outputs, embedding, ..self.clone() }
    }

    /// The number of inputs of the first linear layer.
    fn first_width(&self) -> usize {
        self.embedding.as_ref().map_or(self.inputs, EmbeddingConfig::outputs)
    }

    /// The number of weights and biases, or `usize::MAX` if there are more.
    pub fn parameters(&self) -> usize {
        let widths = [&[self.first_width()], &self.hidden[..], &[self.outputs]].concat();
        let of_layers = widths.array_windows().map(|[from, to]| from.saturating_add(1).saturating_mul(*to));
        of_layers.fold(self.embedding.as_ref().map_or(0, EmbeddingConfig::parameters), usize::saturating_add)
    }

    /// Draws the initial weights.
    pub fn init(&self, seed: Seed, device: &Device) -> Result<Mlp, Error> {
        check_sizes(&[self.inputs], self.outputs)?;
        if self.hidden.contains(&0) {
            return Err(Error::ZeroSize("hidden layers"));
        }
        let mut init = Init::new(seed, device);
        let embedding = self.embedding.as_ref().map(|config| config.init(&mut init)).transpose()?;
        let mut width = self.first_width();
        let hidden =
            self.hidden.iter().map(|&next| init.linear(std::mem::replace(&mut width, next), next, true)).collect();
        Ok(Mlp { embedding, hidden, head: init.linear(width, self.outputs, true), activation: self.activation })
    }
}

/// A multilayer perceptron on `[N, inputs]`, which may begin with an [embedding](EmbeddingConfig).
#[derive(Module, Debug)]
pub struct Mlp {
    embedding: Option<Embedding>,
    hidden: Vec<Linear>,
    head: Linear,
    #[module(skip)]
    activation: Activation,
}

/// An MLP in two halves, which meet at the weighted sums of its first layer. If few inputs change, those sums can be
/// brought up to date for less than it costs to compute them again.
impl Mlp {
    /// The inputs of the first layer: the vectors of any embedding, column after column, and then the plain inputs.
    pub fn first_layer_inputs(&self, rows: Tensor<2>) -> Tensor<2> {
        match &self.embedding {
            Some(embedding) => embedding.forward(rows),
            None => rows,
        }
    }

    /// The first hidden layer, or the head if there is none.
    pub fn first_layer(&self) -> &Linear {
        self.hidden.first().unwrap_or(&self.head)
    }

    /// The outputs of the network, from those of its first layer before the activation.
    pub fn outputs_after_first_layer(&self, sums: Tensor<2>) -> Tensor<2> {
        match self.hidden.split_first() {
            Some((_, later)) => self.apply_head(self.through(later, self.activation.apply(sums))),
            None => sums,
        }
    }

    fn through(&self, layers: &[Linear], rows: Tensor<2>) -> Tensor<2> {
        layers.iter().fold(rows, |rows, layer| Dense::new(layer).activation(self.activation).forward(rows))
    }
}

impl Network for Mlp {
    type Input = Tensor<2>;

    fn features(&self, rows: Tensor<2>) -> Tensor<2> {
        self.through(&self.hidden, self.first_layer_inputs(rows))
    }

    fn head(&self) -> &Linear {
        &self.head
    }

    fn apply_head(&self, features: Tensor<2>) -> Tensor<2> {
        Dense::new(&self.head).forward(features)
    }

    fn check(&self, rows: &Tensor<2>) -> Result<(), fseb_network::Error> {
        let [first_width, _] = self.first_layer().weight.dims();
        check_rows(&rows.dims(), &[self.embedding.as_ref().map_or(first_width, Embedding::inputs)])
    }
}
