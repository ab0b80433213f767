//! Losses with known gradients, on every engine that the machine has.

use burn::tensor::{Device, Tensor};
use fseb_cpu::{Engine, Summand, cross_entropy, sum_of, with_gradient};

#[test]
fn the_value_and_the_gradient_are_those_given_and_the_chain_rule_holds() {
    let device = Device::flex();
    for engine in Engine::available() {
        let weights = Tensor::<2>::from_floats([[1.0, 2.0], [3.0, 4.0]], &device.clone().autodiff()).require_grad();
        let gradient = Tensor::<2>::from_floats([[1.0, 0.5], [-2.0, 0.0]], &device).transpose();
        let value = Tensor::from_floats([7.0], &device);
        let number = with_gradient(engine, value, weights.clone() * 2.0, gradient.clone());

        let found = weights.grad(&(number.clone() * 3.0 + weights.clone().sum()).backward()).unwrap();
        assert_eq!(number.try_into_vec_as::<f32>().unwrap(), [7.0], "{engine}");
        assert_eq!(found.try_into_vec_as::<f32>().unwrap(), [7.0, -11.0, 4.0, 1.0], "{engine}");
        assert_eq!(gradient.try_into_vec_as::<f32>().unwrap(), [1.0, -2.0, 0.5, 0.0], "{engine}");
    }
}

#[test]
fn the_cross_entropy_and_its_gradient_are_those_of_the_formula_even_for_huge_logits() {
    for engine in Engine::available() {
        let rows = [[0.0, 3.0_f32.ln()], [500.0, -500.0]];
        let logits = Tensor::<2>::from_floats(rows, &Device::flex().autodiff()).require_grad();
        let mean = cross_entropy(engine, logits.clone(), &[0, 1]);
        let gradient = logits.grad(&mean.backward()).unwrap();

        let found = [mean.try_into_vec_as::<f32>().unwrap(), gradient.try_into_vec_as().unwrap()].concat();
        let expected = [(4.0_f32.ln() + 1000.0) / 2.0, -0.375, 0.375, 0.5, -0.5];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{engine}: {found:?}");
        assert_eq!(logits.try_into_vec_as::<f32>().unwrap(), rows.concat(), "{engine}");
    }
}

#[test]
fn a_sum_and_its_gradient_are_those_of_stock_operations() {
    let values = Vec::from_iter((0..2051).map(|index| (index as f32).sin()));
    for summand in [Summand::VALUE, Summand::SQUARE, Summand { linear: -2.0, square: 0.5, exp_of_twice: 3.0 }] {
        let differentiated = |engine| {
            let values = Tensor::<1>::from_floats(&values[..], &Device::flex().autodiff()).require_grad();
            let sum = sum_of(engine, summand, values.clone());
            let gradient = values.grad(&sum.backward()).unwrap();
            [sum.try_into_vec_as::<f32>().unwrap(), gradient.try_into_vec_as().unwrap()].concat()
        };
        for (found, expected) in differentiated(Engine::default()).into_iter().zip(differentiated(Engine::Stock)) {
            assert!((found - expected).abs() < 1e-4 * (1.0 + expected.abs()), "{summand:?}: {found} for {expected}");
        }
    }
}

#[test]
fn the_gradient_of_flat_images_returns_to_its_pixels() {
    let images = Tensor::<4>::zeros([1, 1, 3, 2], &Device::flex().autodiff()).require_grad();
    let weights = Tensor::<2>::from_floats([[1.0, 2.0, 3.0, 10.0, 20.0, 30.0]], &Device::flex());
    let gradient = images.grad(&(fseb_cpu::flatten(images.clone()) * weights).sum().backward()).unwrap();
    assert_eq!(gradient.try_into_vec_as::<f32>().unwrap(), [1.0, 10.0, 2.0, 20.0, 3.0, 30.0]);
}
