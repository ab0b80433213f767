//! The first layer of a network on tables, which gives each cell a learned vector.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use fseb_cpu::{Embed, EmbeddedColumn, Engine};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::init::Init;

/// Each column's scale begins at this, which makes its vectors learn that much faster than the other layers.
const FIRST_SCALE: f64 = 2.0;
/// The scales learn this much faster still, so that a column of no use fades early (Holzmüller et al., 2024).
const SCALE_RATE: f64 = 12.0;
/// A knot's vector is a sum of many steps, so they begin smaller than the vector of a category.
const FIRST_STEP: f32 = 0.15;
const FIRST_VECTOR: f32 = 0.5;

/// The settings of the embedding of an [`Mlp`](crate::Mlp). [`fseb_cpu::Embed`] says what it computes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EmbeddingConfig {
    columns: Vec<EmbeddedColumn>,
    width: usize,
    #[serde(default)]
    plain_inputs: usize,
}

impl EmbeddingConfig {
    /// Gives each cell of these columns a vector of `width` values. The CPU is fastest with 2, 4, 8 or 16.
    pub fn new(columns: impl Into<Vec<EmbeddedColumn>>, width: usize) -> Self {
        Self { columns: columns.into(), width, plain_inputs: 0 }
    }

    /// Lets this many further inputs follow those of the columns. They go to the next layer as they are.
    #[must_use]
    pub fn with_plain_inputs(self, plain_inputs: usize) -> Self {
        Self { plain_inputs, ..self }
    }

    pub(crate) fn with_columns(&self, columns: Vec<EmbeddedColumn>) -> Self {
        Self { columns, ..self.clone() }
    }

    /// Each column takes two inputs: a position and a value.
    pub(crate) fn inputs(&self) -> usize {
        self.plain_inputs.saturating_add(2 * self.columns.len())
    }

    pub(crate) fn outputs(&self) -> usize {
        self.columns.len().saturating_mul(self.width).saturating_add(self.plain_inputs)
    }

    pub(crate) fn parameters(&self) -> usize {
        let vectors = self.columns.iter().map(|column| column.rows()).fold(self.columns.len(), usize::saturating_add);
        vectors.saturating_mul(self.width).saturating_add(self.columns.len())
    }

    pub(crate) fn init(&self, init: &mut Init) -> Result<Embedding, Error> {
        if self.width == 0 || self.columns.iter().any(|column| column.rows() == 0) {
            return Err(Error::ZeroSize("embeddings"));
        }
        let mut step_bounds = Vec::new();
        for column in &self.columns {
            step_bounds
                .extend((0..column.rows()).map(|row| if row < column.knots { FIRST_STEP } else { FIRST_VECTOR }));
        }
        let count = self.columns.len();
        Ok(Embedding {
            steps: init.uniform_rows(&step_bounds, self.width),
            slopes: init.uniform_rows(&vec![FIRST_VECTOR; count], self.width),
            scales: init.zeros(count),
            columns: self.columns.clone(),
            plain_inputs: self.plain_inputs,
        })
    }
}

#[derive(Module, Debug)]
pub(crate) struct Embedding {
    steps: Param<Tensor<2>>,
    slopes: Param<Tensor<2>>,
    /// How far each column's scale has moved, before [`SCALE_RATE`].
    scales: Param<Tensor<1>>,
    #[module(skip)]
    columns: Vec<EmbeddedColumn>,
    plain_inputs: usize,
}

impl Embedding {
    pub(crate) fn inputs(&self) -> usize {
        2 * self.columns.len() + self.plain_inputs
    }

    pub(crate) fn forward(&self, cells: Tensor<2>) -> Tensor<2> {
        let scales = self.scales.val() * SCALE_RATE + FIRST_SCALE;
        let embed = Embed { columns: &self.columns, steps: self.steps.val(), slopes: self.slopes.val(), scales };
        if self.plain_inputs == 0 {
            return embed.forward(Engine::default(), cells);
        }
        let of_columns = 2 * self.columns.len();
        let vectors = embed.forward(Engine::default(), cells.clone().narrow(1, 0, of_columns));
        Tensor::cat(vec![vectors, cells.narrow(1, of_columns, self.plain_inputs)], 1)
    }
}
