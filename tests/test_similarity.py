"""`hf-lowmt similarity`."""

import json

import pytest

from hf_lowmt.text.scripts import convert_script

from support import HINDI, ROOT, write_lines

DEMO = ROOT / "recipes/demo"


@pytest.fixture
def similarity(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("similarity", *arguments)


def test_untranslated_text_shows_the_neighbour(similarity, tmp_path):
    files = [DEMO / name for name in ("untranslated.glg_Latn", "train.eng_Latn", "train.spa_Latn")]
    status, table, _ = similarity(*files)
    assert status == 0
    galician = [cell.strip() for cell in table.splitlines()[2].split("|")[1:-1]]
    assert (galician[:2], galician[-1]) == (["glg_Latn", "100.0"], "spa_Latn")
    assert float(galician[3]) > float(galician[2]) + 20
    assert (tmp_path / "runs/similarity.png").read_bytes().startswith(b"\x89PNG")


def test_aligned_text_gives_the_mean_ratio_and_names_stay_text(similarity, tmp_path):
    one = write_lines(tmp_path / "one.txt", ["abcd", "", "XY"])
    other = write_lines(tmp_path / "other.txt", ["axc", "skipped", "xy"])
    options = ["--aligned", "--json", "--heat-map", "map.svg"]
    status, out, _ = similarity(f"$\\a$ <b>={one}", f"b={other}", *options)
    assert (status, json.loads(out)["b"]) == (0, {"$\\a$ <b>": 75.0, "b": 100.0})
    assert "<b>" not in (tmp_path / "map.svg").read_text("utf-8")


def test_scripts_can_be_converted_first(similarity, tmp_path):
    hindi = write_lines(tmp_path / "a.hin_Deva", HINDI)
    other = write_lines(
        tmp_path / "a.hin_Gujr", [convert_script(it, "Deva", "Gujr") for it in HINDI]
    )
    for options, expected in [([], 0), (["--script", "Deva"], 100)]:
        _, out, error = similarity(hindi, other, "--json", "--aligned", *options)
        assert json.loads(out)["hin_Deva"]["hin_Gujr"] == pytest.approx(expected, abs=25), error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "two or more files"),
        ([DEMO / "test.spa_Latn"], "a name of its own"),
        (["absent.txt"], "absent.txt: cannot be read"),
        (["empty.txt"], "empty.txt has 0 different words"),
        ([DEMO / "test.eng_Latn", "--aligned"], "unequal length"),
        ([DEMO / "test.eng_Latn", "--heat-map", "map.xyz"], "accepted: .png"),
        ([DEMO / "test.eng_Latn", "--script", "Latn"], "unknown Indic script"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(similarity, tmp_path, arguments, message):
    write_lines(tmp_path / "empty.txt", [])
    status, out, error = similarity(DEMO / "train.spa_Latn", *arguments)
    assert (status, out) == (2, "")
    assert message in error


def test_the_heat_map_overwrites_no_file(similarity, tmp_path):
    files = [DEMO / "untranslated.glg_Latn", DEMO / "train.spa_Latn"]
    (tmp_path / "runs").mkdir()
    (mine := tmp_path / "runs/similarity.png").write_text("mine")
    status, _, error = similarity(*files, "--heat-map", mine)
    assert (status, "exists; give --heat-map a new file" in error) == (2, True)
    assert "runs/similarity-2.png" in similarity(*files)[2]
    assert mine.read_text() == "mine"
