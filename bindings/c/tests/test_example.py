import ctypes.util
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1]
LIBRARIES = FOLDER.parents[1] / "target" / "release"


def build(tmp_path, *flags):
    source, linking = FOLDER / "examples" / "tour.c", [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lbellcone", "-lm"]
    strict = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{FOLDER / 'include'}"]
    subprocess.run(["cc", *strict, source, *linking, *flags, "-o", tmp_path / "tour"], check=True)
    return tmp_path / "tour"


def test_the_example_gets_its_known_answers(tmp_path):
    assert "largest eigenvalue 3.236068" in subprocess.check_output([build(tmp_path)], text=True)


@pytest.mark.skipif(not ctypes.util.find_library("openblas"), reason="OpenBLAS is not installed")
def test_a_host_keeps_its_own_lapack(tmp_path):
    tour = build(tmp_path, "-DWITH_LAPACK", "-lopenblas")
    bindings = subprocess.run([tour], env={"LD_DEBUG": "bindings"}, check=True, capture_output=True, text=True).stderr
    lapack = [line.split(" to ") for line in bindings.splitlines() if "`dpotrf_'" in line or "`dsyevr_'" in line]
    assert lapack and all("libbellcone" not in user and "openblas" in giver for user, giver in lapack)


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_the_example_is_clean_under_valgrind(tmp_path):
    subprocess.run(["valgrind", "--quiet", "--error-exitcode=1", "--leak-check=full", build(tmp_path)], check=True)
