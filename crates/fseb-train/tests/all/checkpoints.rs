//! A run that is paused, saved and resumed.

use fseb_context::scrambled;
use fseb_data::{Dataset, Images, Seed};
use fseb_models::{MlpConfig, VggConfig, Weights};
use fseb_objectives::{EbMapConfig, PsMapConfig};
use fseb_train::{Backend, Checkpoint, Error, Optimizer, TrainConfig};
use ndarray::array;

const SEED: Seed = Seed::new(0);

#[test]
fn a_resumed_run_ends_with_the_weights_and_statistics_of_an_unbroken_one() {
    let images = Images::from_shape_fn((12, 8, 8, 1), |(n, y, x, _)| ((n * 64 + y * 8 + x) as f32).sin().abs());
    let data = Dataset::new(images, (0..12).map(|row| row % 2).collect::<Vec<_>>()).unwrap();
    let model = || VggConfig::new([8, 8, 1], 2).init(SEED, &Backend::Cpu.device().unwrap().autodiff()).unwrap();
    let objective = || EbMapConfig::new(12).init(&model(), scrambled(data.shared_inputs()).unwrap(), SEED).unwrap();
    let config = |optimizer| TrainConfig::new(3, optimizer, 0.01).with_batch_size(4);
    for config in [
        config(Optimizer::sgd()),
        config(Optimizer::AdamW { weight_decay: 0.1 }).with_averaged_share(0.8),
        config(Optimizer::Muon { momentum: 0.9, weight_decay: 0.1 }),
    ] {
        let trainer = || config.init().unwrap();
        let unbroken = trainer().fit(model(), &objective(), &data, SEED).unwrap();

        let (first, second) = (objective(), objective());
        let mut saved =
            trainer().start(model(), &first, &data, SEED).unwrap().advance(4).unwrap().checkpoint().unwrap();
        saved.attach("note", b"mine".into());
        let saved = Checkpoint::from_bytes(&saved.to_bytes().unwrap()).unwrap();
        assert_eq!((saved.step(), saved.attached("note")), (4, Some(&b"mine"[..])));
        let resumed = trainer().start(model(), &second, &data, SEED).unwrap().resume(&saved).unwrap();
        let resumed = resumed.advance(1).unwrap().advance(100).unwrap();
        assert_eq!(resumed.step(), 9);
        assert!(Weights::of(resumed.model()).unwrap() == Weights::of(&unbroken).unwrap());
    }
}

/// A run of four steps on a network of this width, resumed from `saved` or else taken to its second step.
fn small_run(width: usize, saved: Option<&[u8]>) -> Result<(Checkpoint, Weights), Error> {
    let data = Dataset::new(array![[0.0_f32], [1.0]], vec![0, 1])?;
    let model = MlpConfig::new(1, 2).with_hidden([width]).init(SEED, &Backend::Cpu.device()?.autodiff()).unwrap();
    let objective = PsMapConfig::new(2).init()?;
    let run = TrainConfig::new(4, Optimizer::adamw(), 0.1).init()?.start(model, &objective, &data, SEED)?;
    let run = if let Some(saved) = saved { run.resume(&Checkpoint::from_bytes(saved)?)? } else { run.advance(2)? };
    Ok((run.checkpoint()?, Weights::of(run.advance(2)?.model()).unwrap()))
}

#[test]
fn a_checkpoint_of_format_1_still_resumes() {
    let saved = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checkpoint-1.safetensors")).unwrap();
    let [(_, resumed), (_, unbroken)] = [Some(&saved[..]), None].map(|saved| small_run(2, saved).unwrap());
    for ((_, found), (name, expected)) in resumed.iter().zip(unbroken.iter()) {
        assert!((&found - &expected).abs().iter().all(|&gap| gap < 1e-4), "{name}");
    }
}

#[test]
fn a_checkpoint_that_is_truncated_or_of_another_model_is_refused() {
    let saved = small_run(2, None).unwrap().0.to_bytes().unwrap();
    assert!(small_run(3, Some(&saved)).unwrap_err().to_string().contains("another model"));
    assert!(small_run(2, Some(&saved[..saved.len() - 1])).unwrap_err().to_string().contains("damaged"));
}
