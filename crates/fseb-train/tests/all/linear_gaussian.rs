//! On a linear model with Gaussian noise, training reaches what algebra gives.

use fseb_context::{Context, Sampler};
use fseb_data::{Dataset, Seed};
use fseb_metrics::Gaussians;
use fseb_models::{Mlp, MlpConfig};
use fseb_objectives::{EbMapConfig, Gaussian, PriorConfig, Sigma, Variational, ViConfig};
use fseb_train::{Backend, Ensemble, Error, Member, Optimizer, TrainConfig, predict};
use ndarray::{Array2, Axis, array};

const SEED: Seed = Seed::new(0);
const NOISE: f64 = 0.5;
const TAU_THETA: f64 = 8.0;

fn data() -> Dataset<Array2<f32>, Array2<f32>> {
    let inputs = Array2::from_shape_fn((12, 2), |(row, column)| ((row * (column + 2)) as f32).sin() + 0.3);
    let targets = inputs.dot(&array![[2.0, -1.0], [1.0, 0.5]])
        + Array2::from_shape_fn((12, 2), |(i, j)| ((5 * i + j) as f32).cos());
    Dataset::new(inputs, targets).unwrap()
}

fn model(seed: Seed) -> Mlp {
    MlpConfig::new(2, 2).with_hidden([]).init(seed, &Backend::Cpu.device().unwrap().autodiff()).unwrap()
}

fn with_ones(inputs: &Array2<f32>) -> Array2<f64> {
    ndarray::concatenate![Axis(1), inputs.mapv(f64::from), Array2::ones((inputs.nrows(), 1))]
}

/// `a⁻¹ b` for a positive definite `a`, by Gauss and Jordan.
fn solve(a: &Array2<f64>, b: &Array2<f64>) -> Array2<f64> {
    let mut both = ndarray::concatenate![Axis(1), *a, *b];
    for pivot in 0..a.nrows() {
        let unit = &both.row(pivot) / both[[pivot, pivot]];
        both -= &both.column(pivot).insert_axis(Axis(1)).dot(&unit.view().insert_axis(Axis(0)));
        both.row_mut(pivot).assign(&unit);
    }
    both.slice(ndarray::s![.., a.ncols()..]).to_owned()
}

/// The precision of the weights without a prior on functions.
fn precision() -> Array2<f64> {
    let design = with_ones(data().inputs());
    design.t().dot(&design) / NOISE.powi(2) + Array2::<f64>::eye(3) * TAU_THETA
}

/// The largest gap between a model's outputs and those of the optimum under this precision, at points that fix it.
fn gap(model: &Mlp, precision: &Array2<f64>) -> f64 {
    let optimum =
        solve(precision, &(with_ones(data().inputs()).t().dot(&data().targets().mapv(f64::from)) / NOISE.powi(2)));
    let probes = array![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    (predict(model, &probes).unwrap().mapv(f64::from) - with_ones(&probes).dot(&optimum))
        .fold(0.0, |a, b| b.abs().max(a))
}

#[test]
fn eb_map_reaches_the_closed_form_optimum() {
    struct Always(Array2<f32>);

    impl Sampler<Array2<f32>> for Always {
        fn sample(&self, _: usize, _: Seed) -> Result<Context<Array2<f32>>, fseb_context::Error> {
            Ok(Context::new(self.0.clone()))
        }
    }

    let context = array![[3.0, -2.0], [-1.0, 0.5], [0.0, 4.0], [-3.0, -3.0]];
    let (features, design) = (context.mapv(f64::from), with_ones(&context));
    let kernel = (features.dot(&features.t()) + 1.0) * 0.1 + Array2::<f64>::eye(4);
    let with_prior = precision() + design.t().dot(&solve(&kernel, &design)) * 3.0;

    let prior = PriorConfig::default().with_tau_f(3.0).with_feature_scale(0.1).with_bias(1.0);
    let config = EbMapConfig::new(12).with_likelihood(Gaussian::fixed(NOISE).unwrap()).with_tau_theta(TAU_THETA);
    let objective = config.with_prior(prior).init(&model(SEED), Always(context), SEED).unwrap();
    let trained = TrainConfig::new(400, Optimizer::sgd(), 0.02)
        .init()
        .unwrap()
        .fit(model(SEED), &objective, &data(), SEED)
        .unwrap();
    assert!(gap(&trained, &with_prior) < 1e-4 && gap(&trained, &precision()) > 0.1);
}

#[test]
fn ps_vi_reaches_the_posterior_mean_and_its_draws_have_the_mean_field_variance() {
    let start = Variational::new(model(SEED), Sigma::Learned(0.01)).unwrap();
    let config = ViConfig::new(12).with_likelihood(Gaussian::fixed(NOISE).unwrap()).with_tau_theta(TAU_THETA);
    let objective = config.with_likelihood_draws(4).init_ps_vi(&start).unwrap();
    let trained =
        TrainConfig::new(3000, Optimizer::adamw(), 0.02).init().unwrap().fit(start, &objective, &data(), SEED).unwrap();
    assert!(gap(trained.mean(), &precision()) < 0.02, "{}", gap(trained.mean(), &precision()));

    let outputs = Ensemble::of_draws(&trained, 2000, SEED).unwrap().predict(&array![[1.0, 2.0]]).unwrap();
    let [means, variances] = Gaussian::fixed(NOISE).unwrap().moments(outputs.view()).unwrap();
    let found = Gaussians::from_draws(means.view(), variances.view()).unwrap();
    let expected = (array![1.0, 4.0, 1.0] / precision().diag()).sum();
    assert!(found.model_variance().iter().all(|variance| (variance / expected - 1.0).abs() < 0.15), "{found:?}");
    assert_eq!(found.noise_variance(), array![[0.25, 0.25]]);
}

#[test]
fn an_ensemble_holds_each_members_draws_in_order_and_predicts_the_same_twice() {
    let inputs = array![[1.0, 2.0]];
    let points = Ensemble::fit(2, SEED, |seed| Ok::<_, Error>(Ensemble::of(&model(seed)))).unwrap();
    let posterior = Variational::new(model(SEED), Sigma::Fixed(0.1)).unwrap();
    let ensemble = points.and(Ensemble::of_draws(&posterior, 3, SEED).unwrap());

    assert!(matches!(ensemble.members(), [Member::Point(_), Member::Point(_), Member::Posterior { draws: 3, .. }]));
    let outputs = ensemble.predict(&inputs).unwrap();
    assert_eq!((outputs.dim(), &outputs), ((5, 1, 2), &ensemble.predict(&inputs).unwrap()));
    assert_eq!(outputs.index_axis(Axis(0), 1), predict(&model(SEED.member(1)), &inputs).unwrap());
    assert!((0..4).all(|draw| outputs[[draw, 0, 0]] != outputs[[draw + 1, 0, 0]]));
    assert!(Ensemble::of_draws(&posterior, 0, SEED).is_err());
    assert!(Ensemble::fit(0, SEED, |seed| Ok::<_, Error>(Ensemble::of(&model(seed)))).is_err());
}

#[test]
fn a_long_gradient_is_scaled_to_the_limit_and_a_short_one_is_not() {
    let objective =
        fseb_objectives::PsMapConfig::new(12).with_likelihood(Gaussian::fixed(NOISE).unwrap()).init().unwrap();
    let step = |config: TrainConfig| {
        let trained = config.with_max_steps(1).init().unwrap().fit(model(SEED), &objective, &data(), SEED).unwrap();
        let probes = array![[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
        let moved = predict(&trained, &probes).unwrap() - predict(&model(SEED), &probes).unwrap();
        array![[1.0, 0.0, 0.0], [-1.0, 1.0, 0.0], [-1.0, 0.0, 1.0]].dot(&moved)
    };
    let config = TrainConfig::new(50, Optimizer::Sgd { momentum: 0.0, nesterov: false }, 1.0);
    let free = step(config);
    let expected = &free * (0.5 / free.pow2().sum().sqrt());
    assert!((step(config.with_max_gradient_norm(0.5)) - expected).iter().all(|gap| gap.abs() < 1e-5));
    assert!((step(config.with_max_gradient_norm(1e3)) - free).iter().all(|gap| gap.abs() < 1e-4));
}
