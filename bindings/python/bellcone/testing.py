"""Snapshot assertions, for pytest."""

import os
from pathlib import Path
from typing import Any

from . import _native
from ._document import Document, Problem


def assert_snapshot(problem: Problem, path: str | os.PathLike[str], **options: Any) -> None:
    """Solves a problem, and compares what is unique in its answer with a stored snapshot, as `bellcone check` does.

    With BELLCONE_ACCEPT=1 in the environment, a snapshot that is missing or differs is written. An answer that is not
    verified never is. The options are those of `solve`.
    """
    __tracebackhide__ = True
    found, is_verified = _native.snapshot(Document.of(problem).input(), _native.Options(**options))
    file = Path(path)
    if not is_verified:
        raise AssertionError(f"{file}: the answer is not verified")
    differences = _native.differences(file.read_text("utf-8"), found) if file.exists() else ["there is no snapshot"]
    if differences and os.environ.get("BELLCONE_ACCEPT") == "1":
        file.parent.mkdir(parents=True, exist_ok=True)
        _native.Report.write(file, found)
    elif differences:
        raise AssertionError(
            "\n".join([f"{file}:", *differences, "If the new answer is right, set BELLCONE_ACCEPT=1."])
        )
