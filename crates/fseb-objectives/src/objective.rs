use burn::module::Module;
use burn::tensor::Tensor;
use fseb_data::{Batch, Rows, Seed};

use crate::weights::sum_of_squares;
use crate::{Error, Input, Network};

/// A loss per training example, as its named terms.
#[derive(Debug, Clone)]
pub struct Loss {
    terms: Vec<(&'static str, Tensor<1>)>,
    outputs: Option<Tensor<2>>,
}

impl Loss {
    /// A loss whose first term, `"nll"`, is the mean negative log-likelihood.
    pub fn new(nll: Tensor<1>) -> Self {
        Self { terms: vec![("nll", nll)], outputs: None }
    }

    /// Keeps the network's outputs on the training batch, for [`outputs`](Self::outputs).
    #[must_use]
    pub fn with_outputs(self, outputs: Tensor<2>) -> Self {
        Self { outputs: Some(outputs), ..self }
    }

    /// The network's outputs on the training batch, so that a metric needs no second pass. Every objective of this crate has
    /// them, and those of a variational one are of its first draw.
    pub fn outputs(&self) -> Option<Tensor<2>> {
        self.outputs.clone()
    }

    /// Adds a term of one value.
    #[must_use]
    pub fn plus(mut self, name: &'static str, term: Tensor<1>) -> Self {
        self.terms.push((name, term));
        self
    }

    /// The terms, in the order in which they were added.
    pub fn terms(&self) -> &[(&'static str, Tensor<1>)] {
        &self.terms
    }

    /// The sum of the terms.
    pub fn total(&self) -> Tensor<1> {
        self.terms[1..].iter().fold(self.terms[0].1.clone(), |total, (_, term)| total + term.clone())
    }
}

/// A way to train the module `M`.
///
/// A loop of your own needs only [`loss`](Self::loss). A method of your own implements the other three, which let
/// a trainer prepare the next step on another thread and leave the weight penalty to its optimiser.
pub trait Objective<M: Module>: Sync {
    /// A batch of inputs.
    type Input: Input;
    /// A batch of targets.
    type Targets: Rows;
    /// All of a step that does not depend on the weights.
    type Step: Send;

    /// Does the work that does not depend on the weights, such as drawing context points. All that is random must
    /// come from `seed`.
    fn prepare(&self, batch: Batch<Self::Input, Self::Targets>, seed: Seed) -> Result<Self::Step, Error>;

    /// The loss, but for the term of [`l2`](Self::l2).
    fn evaluate(&self, model: &M, step: Self::Step) -> Result<Loss, Error>;

    /// The weight in the loss of `½‖θ‖²`, over every trainable parameter of `M`.
    fn l2(&self) -> f64 {
        0.0
    }

    /// The whole loss on one batch. Give each step its own seed: `seed.at(step)`.
    fn loss(&self, model: &M, batch: Batch<Self::Input, Self::Targets>, seed: Seed) -> Result<Loss, Error> {
        let loss = self.evaluate(model, self.prepare(batch, seed)?)?;
        Ok(match (self.l2() > 0.0).then(|| sum_of_squares(model)).flatten() {
            Some(squares) => loss.plus("weights", squares * (self.l2() / 2.0)),
            None => loss,
        })
    }
}

/// Checks that a batch has rows and a target for each, and returns their number.
pub(crate) fn check_batch(batch: &Batch<impl Input, impl Rows>) -> Result<usize, Error> {
    match (batch.inputs.rows(), batch.targets.row_count()) {
        (inputs, targets) if inputs != targets => Err(fseb_data::Error::Lengths { inputs, targets }.into()),
        (0, _) => Err(fseb_data::Error::Empty.into()),
        (rows, _) => Ok(rows),
    }
}

/// The network's outputs, on inputs that it has checked.
pub(crate) fn checked_outputs<N: Network>(model: &N, inputs: N::Input) -> Result<Tensor<2>, Error> {
    model.check(&inputs)?;
    Ok(model.outputs(inputs))
}
