"""The manual's examples, and the example notebook in a real kernel."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import nbformat
import pytest
from nbclient import NotebookClient

import netrig

ROOT = Path(__file__).parents[2]


def blocks(language: str) -> list[str]:
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


@pytest.fixture(autouse=True)
def elsewhere(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))


def test_the_python_in_the_manual() -> None:
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks("pycon")), {}, "python.md", None, 0)
    assert doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed == 0
    assert doctest.testmod(netrig).failed == 0


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_r_in_the_manual() -> None:
    check = """
        stopifnot(identical(dim(trials), c(2000L, 4L)), is.logical(trials$correct), is.character(trials$condition))
        cat(sprintf("%.17g", trials$rt))
    """
    Path("manual.R").write_text("\n".join(blocks("r")) + check)
    printed = subprocess.check_output(["Rscript", "manual.R"], text=True).splitlines()[-1]
    session = netrig.Session()
    session.run_file("model.net", {"n": 1000}, seed=1)
    assert [float(rt) for rt in printed.split()] == pytest.approx(session["trials"]["rt"].tolist(), rel=1e-15)


def test_the_notebook() -> None:
    notebook = nbformat.read("examples/notebook.ipynb", as_version=4)
    further = {
        "manual": blocks("ipython")[0],
        "markup": '%%netrig\nlet t = table({ x: ["<b>$x"], y: [1] })\nshow(plot(t, "x", "y"))\nprint("after")\nt',
        "line": 'y = 5\nshown = %netrig "{t.y}"\nprint(shown)',
        "reset": "%%netrig --reset\nt",
    }
    count = len(notebook.cells)
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in further.values()]
    notebook.cells[-1].metadata.tags = ["raises-exception"]
    NotebookClient(notebook, timeout=300).execute()

    kinds = {kind for cell in notebook.cells[:count] for out in cell.get("outputs", []) for kind in out.get("data", {})}
    assert kinds >= {"text/html", "image/svg+xml"}
    outputs: dict[str, Any] = {name: cell.outputs for name, cell in zip(further, notebook.cells[count:], strict=True)}
    figure, printed, table = outputs["markup"]
    for markup in [figure.data["image/svg+xml"], table.data["text/html"]]:
        assert "&lt;b&gt;$x" in markup and "<b>" not in markup
    assert printed.text == "after\n"
    assert outputs["line"][0].text == "[1]\n"
    assert outputs["reset"][0].traceback[0] == "Error: unknown name `t`"
