import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from literal_lola import LiteralLayers

from qganalysis.taggers.lola import LoLa
from qganalysis.taggers.lola_layers import LorentzLayers
from qganalysis.taggers.pairnet import PairNet

NETWORKS = {
    "lola": lambda: LoLa(12, charge=True, paper=False, two_jets=False),
    "paper": lambda: LoLa(12, charge=False, paper=True, two_jets=False),
    "pairnet": lambda: PairNet(kinematics=True),
}


def padded_jets(lengths, seed=0, width=None):
    rng = np.random.default_rng(seed)
    jets = np.zeros((len(lengths), width or max(lengths), 6), np.float32)
    for jet, n in zip(jets, lengths, strict=True):
        charge = rng.integers(-1, 2, n)
        phi = (rng.normal(3.1, 0.15, n) + np.pi) % (2 * np.pi) - np.pi
        pt = np.sort(rng.exponential(20, n) + 1)[::-1]
        jet[:n] = np.column_stack(
            [
                pt,
                rng.normal(1, 0.15, n),
                phi,
                0.14 * charge**2,
                charge,
                np.where(charge, 211 * charge, 22),
            ]
        )
    return torch.from_numpy(jets)


@given(st.lists(st.integers(2, 9), min_size=1, max_size=3), st.booleans(), st.integers(0, 1000))
def test_layers_and_their_gradients_are_the_literal_equations(lengths, charge, seed):
    torch.manual_seed(seed)
    fast, literal = LorentzLayers(9, 3, charge).double(), LiteralLayers(9, 3, charge).double()
    literal.load_state_dict(fast.state_dict())
    pt, eta, phi, mass, charges, _ = padded_jets(lengths, seed).double().unbind(-1)
    momenta = (
        torch.stack(
            [torch.hypot(pt * eta.cosh(), mass), pt * phi.cos(), pt * phi.sin(), pt * eta.sinh()],
            -1,
        )
        / 100
    )
    found, expected = (layers(momenta, (mass / 100) ** 2, charges**2) for layers in (fast, literal))
    assert found.shape == (len(lengths), 1 + 9 * (1 + charge) + 3, 10)
    torch.testing.assert_close(found, expected)
    probe = torch.randn_like(found)
    for features in (found, expected):
        (features * probe).sum().backward()
    for ours, theirs in zip(fast.parameters(), literal.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("lengths", [[1, 1], [1, 20, 3]])
def test_gradients_are_finite_on_padded_and_one_particle_jets(name, lengths):
    network = NETWORKS[name]()
    network(padded_jets(lengths)).sum().backward()
    assert all(torch.isfinite(p.grad).all() for p in network.parameters())


@pytest.mark.parametrize("name", NETWORKS)
def test_padding_and_order_change_no_score(name):
    torch.manual_seed(0)
    network, lengths = NETWORKS[name]().eval(), [7, 1, 15]
    together = network(padded_jets(lengths, width=30).flip(1))
    alone = torch.cat([network(padded_jets(lengths)[k : k + 1, :n]) for k, n in enumerate(lengths)])
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=0)
    assert together.std() > 1e-4
