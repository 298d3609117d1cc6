"""The examples of the manual run, and its links lead somewhere. Those in Rust are doctests."""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import tomllib

import bellcone

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = [(page, code) for page in PAGES for code in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)]
    return [pytest.param(textwrap.dedent(code), id=page.name) for page, code in found]


@pytest.fixture
def beside_the_problems(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "problems", tmp_path / "problems"))


@pytest.mark.parametrize("code", blocks("toml"))
def test_a_problem_file_has_an_answer(code, beside_the_problems):
    Path("example.toml").write_text(code)
    if "experiment" in tomllib.loads(code):
        assert any(cell.median < 0.01 for cell in bellcone.run("example.toml", "out"))
    else:
        assert bellcone.solve("example.toml").status in ("optimal", "finished")


@pytest.mark.parametrize("code", blocks("python"))
def test_python_runs(code, beside_the_problems):
    exec(code, {})


@pytest.mark.parametrize("code", [block for block in blocks("sh") if block.values[0].startswith("bellcone")])
def test_commands_succeed(code, tmp_path):
    shutil.copytree(ROOT / "problems", tmp_path / "problems")
    for line in code.splitlines():
        words = shlex.split(line, comments=True)
        # The suite runs the whole of each experiment.
        part = ["--shard", "0/100"] if words[1] == "run" else []
        subprocess.run([sys.executable, "-m", *words, *part], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor
