"""Fills fuzz/corpus from the repository's own files. It needs the path of a built netrig."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
ROOT = FUZZ.parent
# The first byte of an input, as the targets read it.
TABLES = {"csv": 0, "tsv": 1, "txt": 2, "json": 3, "xlsx": 4, "parts": 5}
PATTERNS = {"ex": 0, "csv": 1, "tsv": 2}
NETWORKS = ["model", "racer"]


def add(target: str, content: bytes, *choices: int) -> None:
    folder = FUZZ / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    content = bytes(choices) + content
    (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


def scripts() -> None:
    """Paragraphs, because short inputs are tried far faster than whole scripts."""
    for folder in ["examples", "grammar", "stdlib", "tests"]:
        for path in (ROOT / folder).rglob("*.net"):
            for paragraph in re.split(rb"\n\n(?=\S)", path.read_bytes()):
                add("script", re.sub(rb"(?m)^#.*\n", b"", paragraph))


def tables_and_patterns() -> None:
    """The files that the readers' tests spell out, and the workbook both whole and in parts."""
    tests = (ROOT / "src/files/tests.rs").read_text()
    for kind, raw, escaped in re.findall(r'\(\s*(?:"a\.(\w+)",\s*)?(?:r#"(.*?)"#|("(?:[^"\\]|\\[nrt"])*")),?', tests):
        content = (raw or json.loads(escaped, strict=False)).encode()
        if (kind or "csv") in TABLES:
            add("table", content, TABLES[kind or "csv"], 0)
        if kind in PATTERNS:
            add("patterns", content, PATTERNS[kind])
    for path in (ROOT / "tests/data").glob("*.xlsx"):
        add("table", path.read_bytes(), TABLES["xlsx"], 0)
        with zipfile.ZipFile(path) as book:
            names = [name for name in book.namelist() if not re.search("theme|docProps", name)]
            add("table", b"\0".join(name.encode() + b"\0" + book.read(name) for name in names), TABLES["parts"], 0)


def networks(netrig: str) -> None:
    for path in (ROOT / "tests/data").glob("network_*.json"):
        add("network", path.read_bytes(), 0)
    for choice, name in enumerate(NETWORKS):
        for use in ["", "train(net, examples, epochs: 2, measure: squared_error)", "net.w.gain = [0.5, inf]"]:
            code = f'{(FUZZ / "networks.net").read_text()}let net = {name}()\n{use}\nsave(net, "a.json")'
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run([netrig, "eval", "--seed", "1", code], cwd=folder, check=True)
                saved = json.loads((Path(folder) / "a.json").read_text())
            add("network", json.dumps(saved, separators=(",", ":")).encode(), choice)


if __name__ == "__main__":
    scripts()
    tables_and_patterns()
    networks(str(Path(sys.argv[1]).resolve()))
