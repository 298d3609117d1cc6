"""Another crate builds on the bare library, and gets none of the command line's dependencies."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANIFEST = f"""
[package]
name = "outside"
edition = "2024"

[dependencies]
bellcone = {{ path = '{ROOT}', default-features = false }}

[profile.dev]
debug = false
"""


def test_an_outside_crate_builds_without_default_features(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text(MANIFEST)
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    shutil.copy(ROOT / "examples" / "embedded_mpc.rs", tmp_path / "src" / "main.rs")
    environment = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target" / "outside")}
    output = subprocess.check_output(["cargo", "run", "--quiet"], cwd=tmp_path, env=environment, text=True)
    assert output.endswith("the cart rests at 2.0000\n")
    locked = (tmp_path / "Cargo.lock").read_text()
    assert not any(f'name = "{name}"' in locked for name in ["clap", "plotters", "osqp", "pyo3"])
