//! A linear model on the same inputs, which shows whether the networks are worth having.

use fseb_data::{Rows, Seed};
use fseb_decide::{AnyTask, Numbers, class_predictions};
use fseb_error::Result;
use fseb_folds::{Examples, FoldData, FoldJob, FoldSchedule, FoldTrainer, Learner, NetworkLearner, Recipe, Start};
use fseb_inputs::Encoding;
use fseb_models::{Mlp, MlpConfig, NetworkSpec, Weights};
use fseb_predict::{EnsembleSpec, Purpose};
use fseb_prepare::{Labels, Split};
use fseb_train::Method;
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::compact::CompactTable;

/// Least squares is fitted to, and scored on, about this many inputs at once at most.
const MOST_VALUES: usize = 1 << 23;
const MOST_ITERATIONS: usize = 40;
const STAGE: &str = "training a linear model to compare";

/// For each held-out row, the loss of a linear model that did not train on it: 1 for a wrong class or any wrong
/// tag, or the squared error.
pub(super) fn linear_losses(table: &CompactTable, labels: &Labels, trainer: &FoldTrainer) -> Result<Vec<f64>> {
    match labels.task {
        AnyTask::Classify(_) | AnyTask::Tags(_) => logistic_regression(table, labels, trainer),
        AnyTask::Regress(Numbers { std, .. }) => {
            let errors = least_squares(table, labels, trainer)?;
            Ok(errors.into_iter().map(|error| (std * f64::from(error)).powi(2)).collect())
        }
    }
}

fn logistic_regression(table: &CompactTable, labels: &Labels, trainer: &FoldTrainer) -> Result<Vec<f64>> {
    let width = table.schema.width(Encoding::Plain);
    let network = MlpConfig::new(width, labels.task.outputs()).with_hidden([]);
    let inputs_of = |rows: &[usize], _: Seed| Ok(table.inputs(rows, Encoding::Plain));
    let data = |split: &Split| {
        Ok(FoldData {
            training: Examples::of_rows(&split.training, labels, inputs_of),
            held_out: Examples::of_rows(&split.held_out, labels, inputs_of),
            contexts: None,
        })
    };
    // Random weights would never be trained away from the many inputs that matter little.
    let mut zeros = Weights::default();
    zeros.insert("head.weight", Array2::zeros((labels.task.outputs(), width)).into_dyn());
    zeros.insert("head.bias", Array1::zeros(labels.task.outputs()).into_dyn());
    let recipe = Recipe {
        method: Method::PsMap,
        steps: 800,
        batch_size: 256,
        // Many inputs move the outputs together, so each must take smaller steps.
        learning_rate: (1.5 / width as f64).clamp(0.003, 0.1),
        weight_decay: 0.0,
        tau_theta: 0.0,
        strength: 0.0,
        context_points: 1,
        training_weight: 0.0,
        sigma: 0.01,
        pause_steps: 40,
        patience: 4.0,
        averages_weights: true,
        clips_gradients: false,
    };
    let job = NetworkLearner {
        key: "logistic",
        spec: EnsembleSpec::single("linear", Purpose::Predictor, Encoding::Plain, NetworkSpec::Mlp(network)),
        task: labels.task.clone(),
        recipe,
        rounds: 1,
        finishes_every_other_round: false,
        is_small: true,
        start: Start::Shared(&zeros),
        data: Box::new(data),
    };
    let rows = &trainer.plan.held_out;
    let distributions = job.train::<Mlp>(STAGE, trainer)?.results.out_of_fold(rows)?;
    if let Some(tags) = labels.task.tags() {
        let is_wrong = |(&row, probabilities): (&usize, ArrayView1<f64>)| {
            let truth = labels.targets[row].truth().tags();
            f64::from((0..tags.len()).any(|tag| (probabilities[tag] > 0.5) != truth.contains(tag)))
        };
        return Ok(rows.iter().zip(distributions.outer_iter()).map(is_wrong).collect());
    }
    let answers = rows.iter().zip(class_predictions(distributions.view())?.classes());
    Ok(answers.map(|(&row, class)| f64::from(labels.targets[row].class() != Some(class))).collect())
}

/// Least squares, by conjugate gradients.
struct LeastSquares<'a> {
    table: &'a CompactTable,
    labels: &'a Labels,
}

impl Learner for LeastSquares<'_> {
    /// The standardised error on each held-out row after each iteration.
    type Fitted = Array2<f32>;

    fn schedule(&self) -> FoldSchedule<'_> {
        // One fold at a time keeps the memory within `MOST_VALUES`.
        FoldSchedule { key: "linear", rounds: 1, is_small: false }
    }

    fn fit(&self, &FoldJob { split, progress, .. }: &FoldJob) -> Result<Array2<f32>> {
        let Self { table, labels } = self;
        let most_rows = (MOST_VALUES / table.schema.width(Encoding::Plain).max(1)).max(1000);
        let targets_of = |rows: &[usize]| Array1::from_iter(rows.iter().map(|&row| labels.targets[row].number()));

        let rows: Vec<_> = split.training.iter().copied().step_by(split.training.len().div_ceil(most_rows)).collect();
        let mut inputs = table.inputs(&rows, Encoding::Plain);
        let means = inputs.sum_axis(Axis(0)) / rows.len() as f32;
        inputs -= &means;
        let targets = targets_of(&rows);
        let intercept = targets.sum() / rows.len() as f32;
        let weights = conjugate_gradients(&inputs, targets - intercept);

        let mut errors = Array2::zeros((0, MOST_ITERATIONS));
        for batch in split.held_out.chunks(most_rows) {
            let predictions = (table.inputs(batch, Encoding::Plain) - &means).dot(&weights) + intercept;
            errors = errors.chain_rows(predictions - targets_of(batch).insert_axis(Axis(1)))?;
        }
        progress(1.0)?;
        Ok(errors)
    }
}

/// The standardised error on each held-out row. Stopping the solver early regularises it, and the held-out rows choose
/// where.
fn least_squares(table: &CompactTable, labels: &Labels, trainer: &FoldTrainer) -> Result<Array1<f32>> {
    let plan = trainer.plan;
    let mut errors = Array2::<f32>::zeros((plan.held_out.len(), MOST_ITERATIONS));
    for (split, of_fold) in trainer.fit(STAGE, &LeastSquares { table, labels })? {
        for (&row, of_row) in split.held_out.iter().zip(of_fold.outer_iter()) {
            errors.row_mut(plan.held_out.partition_point(|&other| other < row)).assign(&of_row);
        }
    }

    let loss_of = |errors: &ArrayView1<f32>| -> f32 {
        let ordinary = errors.iter().zip(plan.held_out.iter()).filter(|&(_, &row)| !plan.is_outlier(row));
        ordinary.map(|(error, _)| error * error).sum()
    };
    let best = errors.columns().into_iter().min_by(|a, b| loss_of(a).total_cmp(&loss_of(b)));
    Ok(best.expect("there are iterations").to_owned())
}

/// The weights after each step of conjugate gradients on the normal equations, as `[inputs, steps]`.
fn conjugate_gradients(inputs: &Array2<f32>, mut residuals: Array1<f32>) -> Array2<f32> {
    let gradient_of = |residuals: &Array1<f32>| {
        let mut gradient = Array1::zeros(inputs.ncols());
        inputs.outer_iter().zip(residuals).for_each(|(row, &residual)| gradient.scaled_add(residual, &row));
        gradient
    };
    let mut steps = Array2::zeros((inputs.ncols(), MOST_ITERATIONS));
    let mut weights = Array1::zeros(inputs.ncols());
    let mut direction = gradient_of(&residuals);
    let mut squared_gradient = direction.dot(&direction);
    let converged = 1e-10 * squared_gradient;
    for mut step in steps.columns_mut() {
        if squared_gradient > converged {
            let change = inputs.dot(&direction);
            let length = squared_gradient / change.dot(&change);
            weights.scaled_add(length, &direction);
            residuals.scaled_add(-length, &change);
            let gradient = gradient_of(&residuals);
            let previous = std::mem::replace(&mut squared_gradient, gradient.dot(&gradient));
            direction = gradient + direction * (squared_gradient / previous);
        }
        step.assign(&weights);
    }
    steps
}
