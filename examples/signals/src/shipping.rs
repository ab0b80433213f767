//! What follows training: saving the network, calibrating it, and answering or abstaining.

use std::path::Path;

use anyhow::{Result, ensure};
use burn::prelude::*;
use fseb::{Answer, Config, Existing, Frame, Model, Policy, Series, Training};
use fseb_objectives::{Input, Network, to_host};

use crate::data::{CLASSES, Signals};
use crate::network::WaveNetwork;

const MAX_ERROR: f64 = 0.05;

/// Saves a trained network with its calibration, loads both as another program would, and tries them on new signals.
pub fn ship(network: WaveNetwork) -> Result<()> {
    let folder = tempfile::tempdir()?;
    save(network.valid(), folder.path())?;

    let network = WaveNetwork::new(&Device::flex()).try_load_file(folder.path().join("network.bpk"))?;
    let calibration = Model::load(folder.path().join("calibration"))?;
    let new = Signals::draw(1000, "new");
    let of_new = try_on("new signals", &new, &network, &calibration)?;
    let of_broken = try_on("a broken sensor", &new.broken(), &network, &calibration)?;
    ensure!(of_new > 0.5 && of_broken < 0.1, "it should answer most new signals, and few of a broken sensor");
    Ok(())
}

/// The calibration is fitted on examples that the network did not train on.
fn save(network: WaveNetwork, folder: &Path) -> Result<()> {
    let held_out = Signals::draw(1000, "held out");
    let mut columns = logits(&network, &held_out)?;
    columns.push(Series::categories("label", held_out.labels.iter().map(|&label| Some(CLASSES[label]))));

    let mut config = Config::default();
    config.max_error = Some(MAX_ERROR);
    let training = Training::new(config).saving_to(folder.join("calibration"), Existing::default());
    training.calibrate_frame(&Frame::new(columns)?, "label")?;
    Ok(network.save_file(folder.join("network.bpk"))?)
}

/// The network's outputs, in a column `logit_<class>` for each class.
fn logits(network: &WaveNetwork, signals: &Signals) -> Result<Vec<Series>> {
    let outputs = to_host(network.outputs(Tensor::<3>::upload(&signals.values, &Device::flex())))?.mapv(f64::from);
    let columns = CLASSES.iter().zip(outputs.columns());
    Ok(columns.map(|(class, values)| Series::numbers(format!("logit_{class}"), values.to_vec())).collect())
}

/// Returns the share of the signals that get an answer.
#[expect(clippy::print_stdout)]
fn try_on(name: &str, signals: &Signals, network: &WaveNetwork, calibration: &Model) -> Result<f64> {
    let predictions = calibration.predict_frame(&Frame::new(logits(network, signals)?)?, &Policy::default())?;
    let (mut answered, mut wrong) = (0, 0);
    for (prediction, &label) in predictions.iter().zip(&signals.labels) {
        if prediction.abstain.is_none() {
            answered += 1;
            wrong += usize::from(!matches!(prediction.answer, Answer::Class { class, .. } if class == label));
        }
    }
    println!("{name}: {answered} of {} are answered, {wrong} wrongly", predictions.len());
    Ok(f64::from(answered) / predictions.len() as f64)
}
