"""bellcone as a solver of CVXPY 1.9 and later: `problem.solve(solver=Bellcone())`."""

import time
from typing import Any, ClassVar

import cvxpy.settings as keys
from cvxpy.constraints import SOC, ExpCone, PowCone3D, SvecPSD
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver
from cvxpy.reductions.solvers.utilities import extract_dual_value, get_dual_values
from cvxpy.utilities.psd_utils import TriangleKind

from . import _native
from ._arrays import sparse, vector

VERDICTS = {"optimal": keys.OPTIMAL, "infeasible": keys.INFEASIBLE, "unbounded": keys.UNBOUNDED}
# An unverified point is passed on as inaccurate up to this relative error, and is a solver error beyond it.
INACCURATE = 1e-3


class Bellcone(ConicSolver):  # type: ignore[misc]
    """The options are `backend` ("auto", "clarabel", "schur" or "osqp"), `tolerance`, `threads` and `time_limit`.
    They may be given here or to `problem.solve`.

    `optimal`, `infeasible` and `unbounded` have passed bellcone's check.
    """

    MIP_CAPABLE = False
    SUPPORTED_CONSTRAINTS: ClassVar[list[type]] = [*ConicSolver.SUPPORTED_CONSTRAINTS, SOC, ExpCone, PowCone3D, SvecPSD]
    PSD_TRIANGLE_KIND = TriangleKind.UPPER
    PSD_SQRT2_SCALING = True
    EXP_CONE_ORDER: ClassVar[list[int]] = [0, 1, 2]

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.options = options

    def name(self) -> str:
        return "BELLCONE"

    def import_solver(self) -> None:
        """It is imported already."""

    def supports_quad_obj(self) -> bool:
        return True

    def cite(self, data: object) -> str:
        return ""

    def solve_via_data(
        self,
        data: dict[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: dict[str, Any],
        solver_cache: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        options = {name: value for name, value in (self.options | solver_opts).items() if name != "use_quad_obj"}
        cache = {} if solver_cache is None else solver_cache
        if not warm_start or cache.get(self.name(), [None])[0] != options:
            others = {name: value for name, value in options.items() if name != "backend"}
            cache[self.name()] = options, _native.Program(_native.Options(options.get("backend", "auto"), **others))
        sizes = data[ConicSolver.DIMS]
        cones = [
            ("zero", sizes.zero, 0.0),
            ("nonnegative", sizes.nonneg, 0.0),
            *(("second-order", size, 0.0) for size in sizes.soc),
            *(("semidefinite", side, 0.0) for side in sizes.psd),
            *[("exponential", 3, 0.0)] * sizes.exp,
            *(("power", 3, alpha) for alpha in sizes.p3d),
        ]
        start, quadratic = time.perf_counter(), sparse(data[keys.P]) if keys.P in data else None
        arrays = vector(data[keys.C]), sparse(data[keys.A]), vector(data[keys.B])
        answer: dict[str, Any] = cache[self.name()][1].solve_stacked(quadratic, *arrays, cones)
        if verbose:
            print(f"{answer['message']}, by {answer['solver']} in {answer['iterations']} iterations")
        return answer | {"seconds": time.perf_counter() - start}

    def invert(self, solution: dict[str, Any], inverse_data: Any) -> Any:
        status = VERDICTS.get(solution["status"], keys.SOLVER_ERROR)
        if status == keys.SOLVER_ERROR and len(solution["x"]) and len(solution["z"]):
            near = keys.OPTIMAL_INACCURATE if solution["error"] <= INACCURATE else keys.SOLVER_ERROR
            status = keys.USER_LIMIT if solution["is_stopped"] else near
        extra = {name: solution[name] for name in ["message", "solver", "error"]}
        statistics = {
            keys.SOLVE_TIME: solution["seconds"],
            keys.NUM_ITERS: solution["iterations"],
            keys.EXTRA_STATS: extra,
        }
        # An infeasible problem's duals are its certificate.
        z, equalities = solution["ray" if status == keys.INFEASIBLE else "z"], inverse_data[ConicSolver.DIMS].zero
        duals = {}
        if len(z):
            duals = get_dual_values(z[:equalities], extract_dual_value, inverse_data[self.EQ_CONSTR])
            duals |= get_dual_values(z[equalities:], extract_dual_value, inverse_data[self.NEQ_CONSTR])
        if status not in keys.SOLUTION_PRESENT:
            return failure_solution(status, statistics, duals)
        value = solution["objective"] + inverse_data[keys.OFFSET]
        return Solution(status, value, {inverse_data[self.VAR_ID]: solution["x"]}, duals, statistics)
