"""The penalty for PyTorch."""

import json

import pytest

torch = pytest.importorskip("torch")

from fseb.torch import FunctionPrior, penalty  # noqa: E402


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
