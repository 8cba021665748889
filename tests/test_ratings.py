"""`hf-lowmt ratings`, on real workbooks. Every rating here is made up."""

import json
import shutil
import zipfile
from pathlib import Path
from tempfile import mkdtemp
from xml.sax.saxutils import escape

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from support import read_json, write_lines

SIZE = 12
ONE, TWO = "out/rater-1.xlsx", "out/rater-2.xlsx"
EXPORT = ["ratings", "export", "alpha.txt", "beta.txt", "--source", "source.txt"]
AWKWARD = [
    *("=1+1", "+1", "-1", "@a", "<script>", "{{ x }}", "---", "#N/A", "007", "TRUE", "'a"),
    *("_x000D_", "_x005F_x0041_", "_x000D\x01", "a\x01\x0b\x1b\r\tb", "a  b\u2028c", "क्\u200dष 😀"),
]
with_fixtures = settings(
    max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The systems agree on the first two sentences."""
    monkeypatch.chdir(tmp_path)
    write_lines(Path("source.txt"), [f"frase {it}" for it in range(SIZE)])
    write_lines(Path("alpha.txt"), [f"good {it}" for it in range(SIZE)])
    write_lines(Path("beta.txt"), [f"{'good' if it < 2 else 'poor'} {it}" for it in range(SIZE)])
    return tmp_path


@pytest.fixture
def ok(cli):
    def run(*arguments):
        status, output, error = cli(*arguments)
        assert status == 0, error
        return json.loads(output) if "--json" in arguments else output + error

    return run


@pytest.fixture
def filled(ok):
    ok(*EXPORT, "--out", "out")
    for file in (ONE, TWO):
        fill(file, lambda text: [(4 if "good" in text else 1) + int(text.split()[1]) % 2])


def rows_of(file):
    with CalamineWorkbook.from_path(file) as book:
        return book.get_sheet_by_name("Ratings", load_merged_cells=False).to_python()


def save(file, rows):
    book = openpyxl.Workbook()
    book.active.title = "Ratings"
    for row in rows:
        book.active.append(row)
    book.save(file)


def save_as_ods(file, rows):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    table = "".join(f"<table:table-row>{''.join(map(cell, it))}</table:table-row>" for it in rows)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{table}</table:table>')


def fill(file, grades_of):
    head, *rows = rows_of(file)
    at = head.index("Translation")
    save(file, [head, *([*row[: at + 1], *grades_of(row[at])] for row in rows)])


def with_cell(rows, row, column, value):
    rows[row][column] = value
    return rows


def with_column(rows, column, values):
    for row, value in zip(rows[1:], list(values), strict=True):
        row[column] = value
    return rows


def typed(spell):
    return lambda rows: with_column(rows, 3, (spell(int(row[3])) for row in rows[1:]))


def test_sheets_are_blind_and_hold_the_same_rows_in_their_own_order(ok):
    for out in ("out", "again"):
        ok(*EXPORT, "--out", out, "--sentences", 9)
    one, two = ([row[1:3] for row in rows_of(file)[1:]] for file in (ONE, TWO))
    assert one != two
    assert sorted(one) == sorted(two)
    assert len({source for source, _ in one}) == 9
    assert len({text for _, text in one}) == len(one)
    assert rows_of("again/rater-1.xlsx") == rows_of(ONE)
    assert [int(row[0][-4:]) for row in rows_of(ONE)[1:]] == list(range(1, len(one) + 1))
    with zipfile.ZipFile(ONE) as archive:
        content = b"".join(archive.read(it) for it in archive.namelist() if "theme" not in it)
    assert b"alpha" not in content
    assert b"beta" not in content


def test_the_workbook_is_ready_to_fill(ok):
    write_lines(Path("urdu.txt"), ["BBC یہ ایک جملہ ہے"] * SIZE)
    ok(*EXPORT, "--out", "out", "--reference", "urdu.txt", "--scale", "adequacy-fluency")
    instructions, sheet = openpyxl.load_workbook(ONE)
    assert "Fluency (1-5)" in [cell.value for cell in instructions["A"]]
    headings = ["Reference", "Translation", "Adequacy (1-5)", "Fluency (1-5)"]
    assert [cell.value for cell in sheet[1][2:6]] == headings
    [rule] = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1, rule.formula2) == ("E2:F23", "1", "5")
    assert sheet.freeze_panes == "A2"
    assert [cell.alignment.readingOrder for cell in sheet[2][1:4]] == [1, 2, 1]
    assert sheet["D2"].alignment.wrap_text


def test_systems_are_named_after_their_folder_in_a_run(ok):
    files = [Path(f"run/systems/{name}/translations/test.txt") for name in ("lr=3", "b.seed2")]
    for file in files:
        file.parent.mkdir(parents=True)
        shutil.copy("alpha.txt", file)
    ok(*EXPORT, *files, f"mine={files[0]}", "--out", "out")
    assert read_json(Path("out/key.json"))["systems"] == [
        "alpha",
        "beta",
        "lr=3",
        "b.seed2",
        "mine",
    ]


def round_trip(ok, lines, names=("a",)):
    """Rates the exported file itself, and gives the export's output, its texts and the result."""
    out = Path(mkdtemp(dir="."))
    write_lines(text := out / "text.txt", lines)
    options = ["--source", text, "--out", out, "--raters", 1]
    output = ok("ratings", "export", *options, "--", *(f"{name}={text}" for name in names))
    with zipfile.ZipFile(file := out / "rater-1.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    assert b"<f>" not in parts[sheet]
    for row in range(2, len(lines) + 2):
        before, start, after = parts[sheet].partition(b'<c r="D%d"' % row)
        cell, _, rest = after.partition(b"/>" if b"/>" in after[:18] else b"></c>")
        parts[sheet] = before + start + cell + b"><v>3</v></c>" + rest
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output, [row[2] for row in rows_of(file)[1:]], ok("ratings", "read", out, "--json")


def test_text_stays_text(ok):
    names = [*AWKWARD[:7], "a\x1b_x000D_", "n" * 40_000]
    _, texts, result = round_trip(ok, AWKWARD, names)
    assert sorted(texts) == sorted(AWKWARD)
    assert [(it["system"], it["ratings"]) for it in result["means"]] == [
        (name, len(AWKWARD)) for name in names
    ]


def test_what_no_cell_can_hold_is_changed_openly(ok):
    output, texts, _ = round_trip(ok, ["a" * 40_000, "b" + "😀\x01" * 9000, "c\uffff"])
    assert "line 2: fits no cell, and is cut short" in output
    assert "line 3: fits no cell, and is shown with U+FFFD" in output
    assert [text.endswith("too long for a cell]") for text in sorted(texts)] == [True, True, False]
    assert max(map(len, texts)) == 32_767


@with_fixtures
@given(st.lists(st.text("_x05FD=&<\x01\r\x85 é", max_size=12), min_size=5, max_size=20))
def test_any_text_comes_back(ok, middles):
    lines = [f"_{middle}_" for middle in middles]
    assert sorted(round_trip(ok, lines)[1]) == sorted(lines)


def test_means_credit_a_shared_translation_to_each_system(ok, filled):
    result = ok("ratings", "read", "out", "--json")
    alpha, beta = result["means"]
    assert (alpha["mean"], beta["mean"], beta["ratings"]) == (4.5, 2, 24)
    # Twelve coins. Resampling the 24 ratings would give a narrower interval.
    assert alpha["interval"] == pytest.approx([4.25, 4.75])
    assert result["agreement"][0]["items"] == 22
    assert "100.0% exact; ordinal Krippendorff's alpha 1.000" in ok("ratings", "read", "out")


def test_alpha_is_that_of_krippendorffs_worked_example(ok):
    """Four observers and twelve units, from Computing Krippendorff's Alpha-Reliability (2011)."""
    ok(*EXPORT[:3], *EXPORT[4:], "--out", "out", "--raters", 4)
    for rater, row in enumerate(["123321412   ", "1233224125 3", " 3332342251 ", "12332441251 "]):
        fill(f"out/rater-{rater + 1}.xlsx", lambda text, row=row: [row[int(text.split()[1])]])
    [found] = ok("ratings", "read", "out", "--json")["agreement"]
    assert (round(found["alpha"], 3), found["items"]) == (0.815, 11)
    assert found["exact"] == pytest.approx(43 / 55)


def test_agreement_that_cannot_be_measured_is_explained(ok):
    ok(*EXPORT, "--out", "out", "--scale", "adequacy-fluency", "--raters", 3)
    fill(ONE, lambda text: [3, 2 if text == "poor 5" else None])
    fill(TWO, lambda text: [3])
    output = ok("ratings", "read", "out/key.json", ONE, TWO)
    assert "100.0% exact; ordinal Krippendorff's alpha undefined, as their ratings do not" in output
    assert "fluency: unknown, as there is one rater" in output
    assert "rater-3: no sheet" in output
    means = ok("ratings", "read", "out", "--json")["means"][2:]
    assert [(it["mean"], it["interval"]) for it in means] == [(None, None), (2, None)]


def test_sheets_as_people_return_them_give_the_same_result(ok, filled):
    def result():
        found = ok("ratings", "read", "out", "--json")
        return found["means"], found["agreement"]

    expected, rows = result(), rows_of(ONE)
    Path("out/~$rater-1.xlsx").write_text("a lock")
    for change in (
        lambda rows: sorted(rows, key=lambda it: it[2].lower()),
        lambda rows: [["mine", None, *reversed(row)] for row in rows],
        lambda rows: [["Asha's ratings"], [], *rows[:5], [], *rows[5:], ["Mean", "", "", 3.1]],
        lambda rows: [[f" {it.upper()}" for it in rows[0]], *rows[1:]],
        *map(typed, [str, " {}\xa0".format, "{}.0".format, "{},0".format, "०१२३४५".__getitem__]),
        typed(lambda grade: "\u200f" + "٠١٢٣٤٥"[grade]),
    ):
        save(ONE, change([list(row) for row in rows]))
        assert result() == expected
    # The unfilled export stays in the folder, beside what came back.
    save(ONE, [rows[0], *(row[:3] for row in rows[1:])])
    save_as_ods("out/आशा (final).ODS", rows)
    assert result() == expected


@with_fixtures
@given(fates=st.lists(st.sampled_from(["rated", "empty", "deleted"]), min_size=21, max_size=21))
def test_every_row_is_accounted_for(ok, filled, fates):
    head, first, *rows = rows_of(ONE)
    kept = [row[: 4 if fate == "rated" else 3] for row, fate in zip(rows, fates, strict=True)]
    kept = [row for row, fate in zip(kept, fates, strict=True) if fate != "deleted"]
    save("back.xlsx", [["A title"], head, first, *kept])
    [sheet] = ok("ratings", "read", "out", "back.xlsx", "--json")["sheets"]
    assert sheet["read"] == len(kept) + 2 == sheet["rated"] + sum(sheet["dropped"].values())
    assert (sheet["rated"], sheet["missing"]) == (fates.count("rated") + 1, fates.count("deleted"))


def test_a_spoiled_sheet_is_refused_with_its_row(cli, ok, filled):
    ok(*EXPORT, "--out", "other", "--seed", 1)
    changes = {
        "row 4, meaning: '6' is no rating": lambda rows: with_cell(rows, 3, 3, 6),
        "row 4, meaning: '3.5' is no": lambda rows: with_cell(rows, 3, 3, 3.5),
        "row 4, meaning: 'TRUE' is no": lambda rows: with_cell(rows, 3, 3, True),
        "row 4, meaning: '#N/A' is no": lambda rows: with_cell(rows, 3, 3, "#N/A"),
        "row 6, meaning: '3 or 4' is no": lambda rows: [[], [], *with_cell(rows, 3, 3, "3 or 4")],
        "row 4: '' is no ID": lambda rows: with_cell(rows, 3, 0, None),
        "the translation is not that of ID": lambda rows: with_column(
            rows, 2, sorted(row[2] for row in rows[1:])
        ),
        "is also in row 2": lambda rows: [*rows, rows[1]],
        "row 24: a row of rater-2": lambda rows: [*rows, rows_of(TWO)[1]],
        "row 1: 2 columns are headed 'meaning'": lambda rows: with_cell(rows, 0, 4, "Meaning"),
        "no row has the headings": lambda rows: rows[1:],
        "no row has an ID": lambda rows: rows[:1],
        "from another export": lambda rows: rows_of("other/rater-1.xlsx"),
        "both the sheet of rater-2": lambda rows: rows_of(TWO),
    }
    for message, change in changes.items():
        save("back.xlsx", change(rows_of(ONE)))
        status, _, error = cli("ratings", "read", "out", "back.xlsx", TWO)
        assert status == 2, message
        assert "back.xlsx" in error
        assert message in error


def test_bad_input_is_named_and_changes_nothing(cli, ok, folder):
    def contents():
        return {it: it.read_bytes() for it in folder.rglob("*") if it.is_file()}

    ok(*EXPORT, "--out", "out")
    write_lines(Path("short.txt"), ["a"])
    write_lines(Path("blank.txt"), [""] * SIZE)
    Path("newer.json").write_text('{"version": 2}')
    Path("cut.json").write_text(json.dumps(read_json(Path("out/key.json")) | {"items": []}))
    Path("cut.xlsx").write_bytes(Path(ONE).read_bytes()[:2000])
    before, export = contents(), "export alpha.txt --source source.txt --out"
    for command, message in {
        f"{export} out": "key.json exists",
        f"{export} beta.txt": "no folder that you can write to",
        f"{export} new short.txt": "unequal length",
        f"{export} new a=none.txt": "none.txt: cannot be read",
        f"{export} new alpha=beta.txt": "both named 'alpha'",
        f"{export} new --raters 0": "--raters is 0",
        f"{export} new --sentences 0": "--sentences is 0",
        f"{export} new --encoding none": "give --encoding",
        "export alpha.txt --source blank.txt --out new": "has no text",
        "read out": "no ratings yet",
        "read .": "key.json: cannot be read",
        f"read {ONE}": "is no key",
        "read newer.json": "upgrade",
        "read cut.json": "do not match",
        "read out none.xlsx": "none.xlsx: cannot be read",
        "read out cut.xlsx": "cut.xlsx: cannot be read",
        "read out alpha.txt": "accepted: .xlsx",
    }.items():
        status, _, error = cli("ratings", *command.split())
        assert status == 2, command
        assert message in error
    assert contents() == before
