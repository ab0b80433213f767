"""The penalty for PyTorch."""

import json

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from fseb.torch import FunctionPrior, noise, penalty, shuffled, spikes  # noqa: E402


def test_the_penalty_and_its_gradient_are_those_of_the_oracle(crates):
    cases = json.loads((crates / "fseb-kernel/tests/vectors/penalty.json").read_text())
    assert cases
    for case in cases:
        features, outputs, gradient = (torch.tensor(case[key], dtype=torch.float64) for key in ("h", "f", "gradient"))
        value = penalty(features, outputs.requires_grad_(), case["tau_f"], case["feature_scale"], case["bias"])
        (3 * value).backward()
        assert value.item() == pytest.approx(case["penalty"], rel=1e-6), case["name"]
        torch.testing.assert_close(outputs.grad, 3 * gradient, rtol=1e-5, atol=1e-5)


def test_the_prior_is_frozen_and_sets_its_batch_norms_once():
    torch.manual_seed(0)
    body = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.BatchNorm1d(8), torch.nn.ReLU())
    prior = FunctionPrior(body, strength=0.5)
    contexts, outputs = 100 + torch.randn(16, 2), torch.randn(16, 3)
    first = prior(contexts, outputs)
    features = prior.frozen(contexts)
    assert features.max() < 4
    kernel = 0.2 * features @ features.T / features.square().sum(1).mean() + torch.eye(16)
    torch.testing.assert_close(first, 0.5 / 16 / 2 * (outputs * torch.linalg.solve(kernel, outputs)).sum())

    torch.nn.init.zeros_(body[0].weight)
    prior(-contexts, outputs)
    assert prior(contexts, outputs) == first


def test_a_prior_is_restored_from_its_state_and_changes_its_type():
    def body():
        return torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.BatchNorm1d(8))

    torch.manual_seed(0)
    contexts, outputs = torch.randn(16, 2), torch.randn(16, 3)
    prior, restored = FunctionPrior(body(), strength=0.5), FunctionPrior(body(), strength=2)
    prior(5 + contexts, outputs)
    restored.load_state_dict(prior.state_dict())
    assert restored(contexts, outputs) == prior(contexts, outputs)
    in_double = restored.to(torch.float64)(contexts.double(), outputs.double())
    torch.testing.assert_close(in_double.float(), prior(contexts, outputs))


def test_a_penalty_too_large_for_half_precision_is_finite():
    outputs = torch.full((64, 8), 30.0, dtype=torch.float16, requires_grad=True)
    value = penalty(torch.zeros(64, 4, dtype=torch.float16), outputs, 1.0, 1.0, 0.0)
    value.backward()
    assert value.item() == 64 * 8 * 30 * 30 / 2 and (outputs.grad == 30).all()


def test_outputs_at_the_mean_cost_nothing_and_a_checkpoint_keeps_the_mean():
    body, contexts = torch.nn.Linear(2, 4), torch.ones(3, 2)
    mean = torch.tensor([0.9, 0.1]).log()
    restored = FunctionPrior(body)
    restored.load_state_dict(FunctionPrior(body, mean=mean).state_dict())
    assert restored(contexts, mean.expand(3, 2)) == 0
    assert restored(contexts, mean + torch.ones(3, 2)) == pytest.approx(FunctionPrior(body)(contexts, torch.ones(3, 2)))
    with pytest.raises(ValueError, match="each of 3 outputs"):
        restored(contexts, torch.ones(3, 3))


def test_with_a_teacher_and_a_model_as_the_mean_it_is_a_direct_solve_and_is_restored():
    def prior():
        teacher = torch.nn.Sequential(torch.nn.Conv1d(2, 3, 2), torch.nn.ReLU()).double()
        old = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(10, 4)).double()
        return FunctionPrior(teacher, strength=2.0, feature_scale=0.5, mean=old), teacher, old

    torch.manual_seed(0)
    (first, teacher, old), restored = prior(), prior()[0]
    contexts, outputs = torch.randn(8, 2, 5).double(), torch.randn(8, 4).double().requires_grad_()
    features, offsets = teacher(contexts).flatten(1).detach().numpy(), (outputs - old(contexts)).detach().numpy()
    gradient = 2.0 / 8 * np.linalg.solve(0.5 * features @ features.T + np.eye(8), offsets)
    torch.nn.init.zeros_(old[1].weight)
    restored.load_state_dict(first.state_dict())
    value = restored(contexts, outputs)
    value.backward()
    assert value.item() == pytest.approx((offsets * gradient).sum() / 2)
    np.testing.assert_allclose(outputs.grad.numpy(), gradient)


def test_the_samplers_take_sequences():
    torch.manual_seed(0)
    zeros = torch.zeros(20, 6, 3)
    assert noise(zeros, 200, std=3.0).std() == pytest.approx(3.0, rel=0.05)

    spiked = spikes(zeros, 200, most=2)
    assert set(spiked.count_nonzero((1, 2)).tolist()) == {1, 2}
    assert spiked[spiked != 0].abs().min() >= 4 and spiked.abs().max() <= 32

    data = torch.arange(20 * 18.0).reshape(20, 6, 3)
    mixed = shuffled(data, 50)
    assert (mixed % 18 == data[0]).all() and ((mixed // 18).flatten(1).std(1) > 0).all()
