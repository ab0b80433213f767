//! The paper's Table 1.

use anyhow::{Result, bail};
use fseb_context::{Pool, Sampler, corrupted, scrambled};
use fseb_data::{Augment, Seed, Source, Standardiser};
use fseb_datasets::{Mnist, Split};
use fseb_models::Architecture;
use fseb_objectives::Categorical;
use serde::{Deserialize, Serialize};

use super::{Experiment, Run};
use crate::classification::{self, ACCURACY, Curves, ECE, NLL, SELECTIVE_AUC};
use crate::contexts::mixture;
use crate::method::{Boxed, Problem};
use crate::output::Captioned;
use crate::results::{Column, Scores};
use crate::settings::ScoreOn;

const CLASSES: usize = 10;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FashionMnist {
    score_on: ScoreOn,
    network: String,
    augment: Augment,
}

impl Experiment for FashionMnist {
    const NAME: &str = "fashion-mnist";
    const ABOUT: &str = "Ten classes of clothes (Xiao, Rasul and Vollgraf, 2017), as in Table 1 of the paper. The outside \
        inputs are the handwritten digits of MNIST's test set (LeCun, Cortes and Burges). A validation run is scored on \
        a sixth of the training set, against KMNIST (Clanuwat et al., 2018).";
    const RECIPE: &str = include_str!("../../recipes/fashion-mnist.toml");
    const COLUMNS: &[Column] = &[ACCURACY, SELECTIVE_AUC, NLL, ECE, Column::percent("ood_auroc", "AUROC %")];
    const CONTEXTS: &[&str] = &["corrupt", "scramble", "kmnist"];
    type Plot = Curves;

    fn run(run: &Run<Self>) -> Result<(Vec<Scores>, Curves)> {
        let (setup, load) = (&run.settings.setup, |set: Mnist, split| set.load(split, run.store));
        let architecture: Architecture = setup.network.parse()?;
        let train = load(Mnist::Fashion, Split::Train)?;
        let ((train, held), outside) = match setup.score_on {
            ScoreOn::Test => ((train, load(Mnist::Fashion, Split::Test)?), load(Mnist::Digits, Split::Test)?),
            ScoreOn::Validation => {
                (train.split_stratified(1.0 / 6.0, Seed::new(0))?, load(Mnist::Kuzushiji, Split::Test)?)
            }
        };
        let (standardiser, (_, height, width, channels)) =
            (Standardiser::fit(train.inputs().view())?, train.inputs().dim());

        let context = |name: &str| -> Result<Boxed<_>> {
            Ok(match name {
                "corrupt" => Box::new(corrupted(train.shared_inputs())?.then(standardiser.clone())),
                "scramble" => Box::new(scrambled(train.shared_inputs())?.then(standardiser.clone())),
                _ if setup.score_on == ScoreOn::Validation => bail!("a validation run is scored against KMNIST"),
                _ => Box::new(Pool::new(
                    standardiser.standardise(load(Mnist::Kuzushiji, Split::Test)?.inputs().clone())?,
                )?),
            })
        };
        let fitted = run.fit(&Problem {
            model: &|seed| Ok(architecture.init([height, width, channels], CLASSES, seed, run.device)?),
            likelihood: Categorical,
            data: &train.clone().then(setup.augment).then(standardiser.clone()),
            contexts: &|| mixture(&run.settings.context, Self::CONTEXTS, context),
        })?;

        let [inside, outside] =
            [&held, &outside].map(|set| fitted.classify(&standardiser.standardise(set.inputs().clone())?));
        let (scores, curves) = classification::score(&inside?, held.targets(), &outside?)?;
        Ok((vec![fitted.with_cost(scores)], curves))
    }

    fn figures(runs: &[(String, Curves)]) -> Vec<Captioned> {
        vec![classification::diagnostics(runs.iter().map(|(name, curves)| (name.as_str(), curves)))]
    }
}
