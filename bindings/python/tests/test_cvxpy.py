import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg as la
from cvxpy.tests import solver_test_helpers as helpers

from bellcone.cvxpy import Bellcone

SUITES = [suite for name, suite in vars(helpers).items() if name.startswith("StandardTest")]
CONTINUOUS = [
    getattr(suite, name) for suite in SUITES for name in vars(suite) if name.startswith("test") and "_mi_" not in name
]


def passes(test, solver):
    try:
        test(solver=solver)
    except Exception:
        return False
    return True


@pytest.mark.filterwarnings("ignore")
def test_the_standard_suites_pass_as_with_clarabel():
    ours, theirs = (
        {test.__qualname__ for test in CONTINUOUS if passes(test, solver)} for solver in [Bellcone(), "CLARABEL"]
    )
    assert len(ours) >= len(theirs) >= 30


def test_it_is_there_after_a_bare_import_and_not_before():
    script = "import bellcone, sys; assert 'numpy' not in sys.modules; print(bellcone.cvxpy.Bellcone().name())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "BELLCONE\n"


def test_a_matrix_inequality_has_its_dual():
    a = np.random.default_rng(0).normal(size=(5, 5)) / 4
    p = cp.Variable((5, 5), symmetric=True)
    decay = p - a.T @ p @ a >> np.eye(5)
    cp.Problem(cp.Minimize(cp.trace(p)), [decay]).solve(solver=Bellcone())
    assert np.allclose(p.value, la.solve_discrete_lyapunov(a.T, np.eye(5)), atol=1e-6)
    assert np.allclose(decay.dual_value, la.solve_discrete_lyapunov(a, np.eye(5)), atol=1e-6)


@pytest.mark.parametrize("backend", ["auto", "osqp"])
def test_statuses_are_checked_ones(backend):
    x, floor = cp.Variable(), cp.Parameter()
    problem = cp.Problem(cp.Minimize(x**2 + 3), [x >= floor, x <= 1e9])
    for floor.value, status, value in [(2, "optimal", 7), (1e8, "optimal", 1e16), (2e9, "infeasible", np.inf)]:
        assert (problem.solve(solver=Bellcone(), backend=backend), problem.status) == (pytest.approx(value), status)
    assert cp.Problem(cp.Minimize(x), [x <= 0]).solve(solver=Bellcone(backend=backend)) == -np.inf
