import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from _samebits import command_path
from calls import python

ROOT = Path(__file__).parents[2]
PAGE = """Before.

<!-- bench machine=here name=slots op=translate_slots across=backend chart=Some_slots -->

| Cell | Floor | `generic` | `absent_peer` | Lead |
|---|--:|--:|--:|--:|
| `1000,mapping.dtype=int32,locations.dtype=int32` | | | 7 | |
| `1000,locations.dtype=int64` | | | 7 | |

<!-- bench machine=elsewhere name=slots op=translate_slots across=backend -->

| Cell | `amx` |
|---|--:|
| `1000` | 12,345 |

After.
"""
CALLS = {
    "mamba_state_scatter": "2x3x8x2",
    "scatter_states": "2x64",
    "gather_states": "2x64",
    "translate_slots": "10",
    "topk": "2x100",
    "store_keys": "3",
    "paged_mqa_logits": "2x70",
    "mqa_logits": "2x70",
    "select_tokens": "2x70",
}


def figures(page, *arguments):
    Path("page.md").write_text(page)
    done = python(ROOT / "bench" / "figures", "--page", "page.md", "--command", command_path(), *arguments)
    return done, Path("page.md").read_text()


def rows(page):
    lines = [line for line in page.splitlines() if line.startswith("| ")]
    return [[cell.strip(" `") for cell in line[1:-1].split("|")] for line in lines]


def peer(old="", new=""):
    Path("peer.c").write_text((ROOT / "examples/plugin/translate.c").read_text().replace(old, new))
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{ROOT}/kernels/include", "peer.c", "-opeer.so"], check=True)
    return "--kernel=./peer.so"


def test_a_table_gets_the_peers_at_hand_and_the_rest_stays():
    done, page = figures(PAGE, "here", peer())
    assert done.returncode == 0, done.stderr
    header, supported, unsupported, *_ = rows(page)
    assert header == ["Cell", "Floor", "generic", "my_translate", "Lead"]
    ours, theirs, lead = map(float, supported[2:])
    assert theirs / ours - 0.011 < lead <= theirs / ours + 1e-9
    assert [bool(cell) for cell in unsupported] == [True, True, True, False, False]
    assert page.startswith(PAGE[: PAGE.index("|")])
    assert page.endswith(PAGE[PAGE.index("\n<!-- bench machine=elsewhere") :])
    assert ">Some slots<" in Path("page.svg").read_text()
    assert f">{supported[4]}<" in Path("page.svg").read_text()


def test_a_wrong_peer_changes_no_figure():
    done, page = figures(PAGE, "here", peer("mapping[locations[i]]", "mapping[0]"))
    assert (done.returncode, page) == (1, PAGE)
    assert "WRONG" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["there"], "one of here, elsewhere, got 'there'"), (["here", "--table=topk"], "(slots), got 'topk'")],
)
def test_an_unknown_name_is_refused(arguments, message):
    done, page = figures(PAGE, *arguments)
    assert (done.returncode, page) == (2, PAGE)
    assert message in done.stderr


def test_every_op_is_timed_through_each_interface():
    table = "<!-- bench machine=here name=eager backend=generic across=interface -->\n"
    table += "| Op | Cell | C++ | Python | torch.ops |\n|---|\n"
    done, page = figures(table + "".join(f"| {op} | {cell} | | | |\n" for op, cell in CALLS.items()), "here")
    assert done.returncode == 0, done.stderr
    assert {op: cell for op, cell, *times in rows(page)[1:] if all(times)} == CALLS


def test_the_manuals_chart_shows_its_tables():
    done, _ = figures((ROOT / "docs/performance.md").read_text())
    assert done.returncode == 0, done.stderr

    def texts(path):
        return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]

    assert texts("page.svg") == texts(ROOT / "docs/performance.svg")
