"""What `./dev bench models` remembers, reports and writes. Nothing here depends on a clock."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import leat
from suite import int16, isa, loading, machine, markdown, page, race, reduced, rivals, timing
from suite.contests import Contest
from suite.duel import Duel
from suite.parts import BATCH_PARTS, BF16, DEFAULT, INT16, WITHOUT_ROWS, Part, Variant
from suite.race import Race, Result, RivalResult
from suite.speed_table import SpeedTable
from suite.timing import Contender
from suite.tuning import BestSettings


@pytest.fixture(autouse=True)
def pretence(monkeypatch):
    """A contender's speed is its count of records, and the rivals need not be installed."""
    monkeypatch.setattr(timing, "time_turn", lambda contender, _: contender.record_count)
    monkeypatch.setattr(rivals, "version", lambda _: "1.0")


def contender(name, speed):
    return Contender(name, lambda: None, speed)


def settings_of(built, **speeds):
    def build(name):
        built.append(name)
        return contender(name, speeds[name])

    return {name: partial(build, name) for name in speeds}


# ---- The rivals' settings ----


def test_only_the_remembered_setting_is_built(tmp_path):
    best, built = BestSettings(tmp_path / "new" / "settings.json", "a CPU"), []
    assert best.choose("a row", settings_of(built, a=1, b=3, c=2)).setting == "b"
    assert best.choose("a row", settings_of(built, a=9, b=3, c=2)).setting == "b"
    assert built == ["a", "b", "c", "b"]


def test_anything_new_is_searched_for(tmp_path):
    best = BestSettings(tmp_path / "settings.json", "a CPU")
    best.choose("a row", settings_of([], a=1, b=3))
    changed = settings_of([], a=9, b=3)

    assert best.choose("another row", changed).setting == "a"
    assert replace(best, cpu="another").choose("a row", changed).setting == "a"
    assert best.choose("a row", changed).setting == "b"
    assert replace(best, retune=True).choose("a row", changed).setting == "a"
    assert best.choose("a row", settings_of([], c=1, d=2)).setting == "d"


def test_one_lucky_turn_does_not_win_a_search(monkeypatch):
    turns = {"lucky": [105, 90, 90], "steady": [100, 100, 100], "slow": [50]}
    monkeypatch.setattr(timing, "time_turn", lambda each, _: turns[each.setting].pop(0))
    assert timing.fastest([contender(name, 1) for name in turns]).setting == "steady"
    assert not any(turns.values())


# ---- Races and their table ----


def test_each_variant_faces_the_right_rival_and_baseline(tmp_path, monkeypatch):
    ours = {DEFAULT: 100, INT16: 160, BF16: 200, WITHOUT_ROWS: 80}
    theirs = {("onnxruntime", "f32"): 80, ("openvino", "f32"): 50, ("openvino", "bf16"): 250}
    contest = Contest(
        2.0,
        lambda variant: [contender("Model", ours[variant])],
        lambda rival, precision: settings_of([], only=theirs[rival.package, precision]),
    )
    monkeypatch.setattr(Variant, "load", lambda variant, _: variant)
    monkeypatch.setattr(Part, "workload", replace(Part("bert").workload, fetch=Path))
    monkeypatch.setattr(reduced, "is_available", lambda _: True)
    monkeypatch.setattr(race.Race, "peak", lambda _: 400.0)

    part = Part("bert", (INT16, BF16, WITHOUT_ROWS), lambda *_: contest)
    results = Race(2, 1, BestSettings(tmp_path / "settings.json", "a CPU")).run("bert", part)
    assert list(map(SpeedTable("AVX2", "a CPU", 2, True).row, results)) == [
        ["Model", "100.0", "80.0", "50.0", "1.25", "1.25, without `rows`", "50%, 40%", "only"],
        ["int16 Model", "160.0", "80.0", "50.0", "2.00", "1.60, f32", "", "only"],
        ["bf16 Model", "200.0", "80.0", "250.0 in bf16", "0.80", "2.00, f32", "", "only"],
    ]


def result(part, rates, variant=DEFAULT):
    others = [RivalResult("slow", "f32", [1, 1, 1]), RivalResult("fast", "f32", [10, 20, 40])]
    return Result(part, part, variant, rates, others, None, None)


RESULTS = [
    result("bert", [90, 180, 360], INT16),
    result("bert", [40, 80, 80]),
    result("ragged", [1, 2, 4]),
    result("vit", [10, 20, 40]),
]


def cells_of(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.split("\n")]


def test_the_mean_is_of_float32_in_batches():
    header, _, *rows = cells_of(SpeedTable("AVX2", "a CPU", 2, True).render(RESULTS))
    assert len(BATCH_PARTS) == 10
    assert {len(row) for row in rows} == {len(header)}
    assert [(row[0], row[header.index("Against the better rival")]) for row in rows] == [
        ("bert", "4.00 (2.00 to 4.00)"),
        ("vit", "1.00 (1.00 to 1.00)"),
        ("**Geometric mean of these 2**", "**2.00**"),
        ("**Least of these 2**: vit", "**1.00**"),
        ("ragged", "0.10 (0.10 to 0.10)"),
        ("int16 bert", "9.00 (9.00 to 9.00)"),
    ]


def test_rivals_that_are_not_capped_are_labelled_and_left_out():
    header, _, *rows = cells_of(SpeedTable("AVX2", "a CPU", 2, False).render(RESULTS))
    assert sum("could not be capped" in cell for cell in header) == len(rivals.RIVALS)
    assert [row[header.index("Against the better rival")] for row in rows] == [""] * len(RESULTS)


def test_a_duel_gives_both_engines_every_shape(monkeypatch):
    def settings(path, by_size, cores, precision):
        assert by_size == {1: ["a"] * 4 + ["b"] * 4, 2: ["aa"] * 2 + ["bb"] * 2}
        return settings_of([], slow=1, fast=4)

    monkeypatch.setattr("suite.duel.onnxruntime_settings", settings)
    runs = []
    model = SimpleNamespace(threads=2, run=runs.append)
    score = Duel(["a".__mul__, "b".__mul__], 2, 1, 0).run(model, Path(), 3)
    assert (runs, score.ratios, score.rival_setting) == (["aaaa", "bbbb"], [2, 2, 2], "fast")


# ---- The page ----


def test_the_page_has_a_row_for_each_model_and_a_column_for_each_precision():
    header, _, *rows = cells_of(page.speeds(SpeedTable("AVX2", "a CPU", 2, True), RESULTS))
    assert header[0].endswith("AVX2: a CPU, 2 cores") and header[3:] == ["Leat", "`int16`"]
    assert [[cell.replace(markdown.TIMES, "x") for cell in row] for row in rows] == [
        ["bert", "1.0", "20.0", "80.0 (4.00x)", "180.0 (9.00x)"],
        ["vit", "1.0", "20.0", "20.0 (1.00x)", ""],
        ["**Geometric mean of these 2**", "", "", "**2.00x**", ""],
        ["ragged", "1.0", "20.0", "2.0 (0.10x)", ""],
    ]


def test_the_chart_has_the_float32_rows():
    results = [
        replace(each, peak_rate=1.0) if each.variant == DEFAULT else each for each in RESULTS
    ]
    chart = page.chart(SpeedTable("AVX2", "a CPU", 2, True), results)
    assert "AVX2: a CPU" in chart and ">4.00" in chart and ">9.00" not in chart


def test_each_cpu_has_one_table_of_speeds_and_the_last_has_the_rest(tmp_path):
    def load_times(cpu):
        return markdown.table([loading.FIRST_CELL_START + cpu, "Leat"], [["Model", "1 ms"]])

    file, link = tmp_path / page.PAGE, "![Chart](performance.svg)"
    file.write_text(f"{link}\n\nWords.\n\n{load_times('none')}\n")
    first, second = (SpeedTable("AVX2", name, 2, True) for name in ("X (1)", "X"))
    results = [replace(each, peak_rate=1.0) for each in RESULTS]
    for table, measured in [(first, results[1:]), (second, results), (first, results)]:
        page.write(tmp_path, table, measured, load_times(table.cpu))

    speeds = [page.speeds(table, results) for table in (first, second)]
    assert file.read_text() == "\n\n".join([link, *speeds, "Words.", load_times(first.cpu)]) + "\n"
    assert first.cpu in (tmp_path / page.CHART).read_text()


def test_the_real_page_has_a_place_for_each_table():
    text = (Path(__file__).parents[3] / "docs" / page.PAGE).read_text()
    table = page.speeds(SpeedTable("AVX2", "a CPU", 2, True), RESULTS)
    assert table in page.with_speeds(text, table)
    assert len(markdown.find_tables(text, loading.FIRST_CELL_START)) == 1


# ---- Instructions ----


@pytest.mark.parametrize(
    ("best", "asked", "used", "cpu_class"),
    [
        ("avx512 avx512 amx amx", "", None, "AVX-512 with VNNI, BF16 and AMX"),
        ("avx512 avx512-crossed avx512 avx512", "", None, "AVX-512 with VNNI and BF16"),
        ("avx512 avx512 - avx512", "", None, "AVX-512 with VNNI"),
        ("avx512 - - avx512bw", "avx512", None, "AVX-512"),
        ("avx2 avx-vnni - avx-vnni", "", None, "AVX2 with VNNI"),
        ("neon - neon-mmla neon-mmla", "", None, "NEON with BF16 and I8MM"),
        ("avx512 avx512 amx amx", "bf16=avx2,int8=avx2", "avx512 avx512 - avx2", "AVX-512"),
        ("avx512 avx512 - avx512", "avx2", "avx2 avx2 - avx2", "AVX2"),
        ("avx2 avx2 - avx2", "avx2", None, "AVX2"),
        ("avx2 avx2 - avx2", "portable", "portable " * 4, "portable C"),
    ],
)
def test_the_class_is_what_leat_may_use(monkeypatch, best, asked, used, cpu_class):
    def kernels(precision):
        names = used if used and os.environ["LEAT_ISA"] else best
        return names.split()[isa.PRECISIONS.index(precision)]

    monkeypatch.setattr(leat, "precision_kernels", kernels)
    monkeypatch.setenv("LEAT_ISA", asked)
    assert (isa.cpu_class(), isa.cap()) == (cpu_class, asked if used else None)


def test_a_library_sees_no_avx512_once_the_rivals_are_capped():
    """NumPy stands for a rival. It is imported after the cap, so this takes a new process."""
    build = Path(os.environ.get("LEAT_COMMAND", machine.BUILD / "leat")).resolve().parent
    library = build / isa.ONLY_AVX2.relative_to(machine.BUILD)
    script = (
        f"import ctypes; is_capped = ctypes.CDLL({str(library)!r}).show_only_avx2() & 1\n"
        "from numpy._core._multiarray_umath import __cpu_features__ as has\n"
        "print(is_capped, int(has['AVX2']), int(has['AVX512F']))"
    )
    flags = machine.cpu_field("flags").split()
    if "cpuid_fault" not in flags:
        pytest.skip("this machine cannot make CPUID fault")
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["1", str(int("avx2" in flags)), "0"]


def test_int16_is_close_on_real_text():
    if not reduced.is_available("int16"):
        pytest.skip("int16 is not available on this CPU")
    found = int16.measure("MiniLM-L6")
    assert found.token_count > 3000 and found.is_close, found
