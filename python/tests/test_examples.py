import os
import re
import subprocess
from pathlib import Path

import torch

import samebits
from _samebits import command_path
from calls import python

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "python"


def test_the_decode_step():
    done = python(EXAMPLES / "decode_step.py")
    assert (done.returncode, done.stdout) == (0, "selected tokens: [1000, 2048]\n"), done.stderr


def test_the_decode_loop():
    done = python(EXAMPLES / "decode_loop.py", 3000)
    assert done.returncode == 0, done.stderr
    assert re.fullmatch("3000 steps: .* chose the same tokens at all 7 checked lengths\n", done.stdout)


def test_the_triton_kernel_under_check():
    interpreted = {} if torch.cuda.is_available() else {"TRITON_INTERPRET": "1"}
    done = python(EXAMPLES / "check_triton.py", env=os.environ | interpreted)
    assert done.returncode == 0, done.stderr
    assert re.search("200 cases in .* all agree", done.stdout)


def test_numpy_needs_no_pytorch(tmp_path):
    Path("torch.py").write_text("raise ImportError")
    hidden = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    done = python(EXAMPLES / "check_numpy.py", env=os.environ | hidden)
    assert done.returncode == 0, done.stderr
    assert re.match(r"\[\[1 3\]\]\n.*300 cases in .* all agree", done.stdout, re.DOTALL)


def test_the_capture():
    done = python(EXAMPLES / "capture.py")
    assert done.returncode == 0, done.stderr
    subprocess.run([command_path(), "replay", "topk.safetensors"], check=True)


def test_the_command_is_the_packages():
    assert python("-m", "samebits", "--version").stdout == f"samebits {samebits.__version__}\n"


def test_the_manuals_snippets_come_from_the_examples():
    def lines(text):
        return "\n".join(line.strip() for line in text.splitlines())

    sources = [lines(path.read_text()) for path in EXAMPLES.glob("*.py")]
    snippets = re.findall("```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    assert snippets
    assert [one for one in snippets if not any(lines(one) in source for source in sources)] == []
