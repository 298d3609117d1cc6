"""Print bellcone's times beside those of the best other tools, one thread each."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import choice
import criteria
import discounted
import fronts
import learning
import limits
import modeling
import predictive
import regulators
import semidefinite
import sweeps
import tall
from harness import cargo_bench

TABLES: dict[str, Callable[[Path, int, float], None]] = {
    "mdp": discounted.against_quantecon,
    "million": discounted.million_states,
    "total": criteria.total_cost,
    "average": criteria.average_cost,
    "horizon": criteria.finite_horizon,
    "limits": limits.against_lp_solvers,
    "riccati": regulators.riccati,
    "static": regulators.static_gain,
    "response": regulators.finite_response,
    "mpc": predictive.masses,
    "saturated": predictive.saturated,
    "soft": predictive.soft_tracking,
    "learning": learning.against_lp_solvers,
    "logs": learning.long_logs,
    "policies": learning.policies,
    "sweeps": sweeps.against_numpy,
    "modeling": modeling.against_cvxpy,
    "lmi": semidefinite.control_lmis,
    "tall": tall.against_peers,
    "auto": choice.on_generated,
    "tallest": tall.million_rows,
    "python": fronts.from_python,
    "readers": fronts.readers,
    "start": fronts.start_up,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--programs", nargs="+", default=[], metavar="FOLDER", help="folders of program files to time")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the generated instances")
    parser.add_argument("--scale", type=float, default=1.0, help="a factor on their sizes")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"unknown table {unknown.pop()}")

    for name in arguments.tables or ([] if arguments.programs else TABLES):
        with TemporaryDirectory() as folder:
            TABLES[name](Path(folder), arguments.seed, arguments.scale)
    for name in arguments.programs:
        programs = Path(os.environ.get("BELLCONE_CALLED_FROM", ".")).resolve() / name
        if matrices := sorted(programs.glob("*.dat-s")):
            semidefinite.against_specialists(programs.name, matrices)
        else:
            print(f"\n## {programs.name}, against bare Clarabel\n{cargo_bench('bare', 'overhead', programs)}")
        if "auto" in arguments.tables:
            files = sorted(
                file for file in programs.iterdir() if file.suffix.lower() in [".mps", ".qps", ".dat-s", ".cbf"]
            )
            choice.against_named(f"The choice of solver on {programs.name}", ((file.stem, file) for file in files))


if __name__ == "__main__":
    main()
