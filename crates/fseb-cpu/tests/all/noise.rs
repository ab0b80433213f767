//! Scaled noise, on every engine that the machine has.

use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{Engine, scaled_noise};

#[test]
fn values_and_gradients_are_those_of_the_formula() {
    let ln_scales = Vec::from_iter((0..40_003).map(|index| index as f32 / 1000.0 - 30.0));
    let noise = Vec::from_iter((0..40_003).map(|index| (index as f32).sin()));
    let tensor =
        |values: &[f32], device| Tensor::<1>::from_data(TensorData::new(values.to_vec(), [values.len()]), &device);
    for engine in Engine::available() {
        let ln_scale = tensor(&ln_scales, Device::flex().autodiff()).require_grad();
        let scaled = scaled_noise(engine, ln_scale.clone(), tensor(&noise, Device::flex()));
        let gradient = ln_scale.grad(&(scaled.clone() * 3.0).sum().backward()).unwrap();
        for (found, factor) in [(scaled, 1.0), (gradient, 3.0)] {
            for ((found, ln_scale), noise) in
                found.try_into_vec_as::<f32>().unwrap().into_iter().zip(&ln_scales).zip(&noise)
            {
                let expected = factor * ln_scale.exp() * noise;
                assert!((found - expected).abs() <= 1e-5 * expected.abs(), "{engine}: {found} at {ln_scale}");
            }
        }
    }
}
