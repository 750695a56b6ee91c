import tomllib
from pathlib import Path

import pytest

from redproof.fixtures.repro import Outcome, Repro, Result
from redproof.reports.exits import UsageError
from redproof.runners.repro import saving, shrink, stating
from redproof.runners.repro.reductions import places

CUT = """
[[model]]
calls = [{ write = "a.txt", content = "hello" }]
faults = [{ kind = "delay", seconds = 0 }, { kind = "cut_arguments" }]
[[step]]
do = "submit"
session = "s"
[[step]]
do = "wait"
"""
FAILING = '[[step]]\nexpect = "file"\npath = "a.txt"\nis = false\n'
PAD = """
[[model]]
calls = [{ write = "pad.txt", content = "pad" }]
[[model]]
finish = "Padded."
[[step]]
do = "submit"
[[step]]
expect = "state"
is = "done"
[[step]]
expect = "file"
path = "pad.txt"
is = "pad"
[[step]]
do = "wait"
"""
CITATION = """
[[step]]
expect = "bad_citations"
text = "A first line of no interest.\\nIt rains [E:a] and it pours [E:UNKNOWN] all the long day."
known = ["a", "b"]
is = ["[E:UNKNOWN]"]
"""
EVERY_THIRD = """
from itertools import count
from redproof.fixtures.adapters import Functions, Target
calls = count()
def check(text, known):
    return [] if next(calls) % 3 == 0 else ["[E:UNKNOWN]"]
target = Target(name="sometimes", functions=Functions(bad_citations=check))
"""


@pytest.mark.thorough
def test_fifty_steps_shrink_to_those_that_matter(repro, write, careless):
    waits = '[[step]]\ndo = "wait"\n' * 3
    name = write(PAD * 8 + CUT + waits + FAILING + PAD * 3)
    before = Path(name).read_text()
    assert len(Repro.load(name).steps) == 50
    code, out = repro("shrink", name, "--target", careless)
    small = tomllib.loads(Path("r.min.toml").read_text())
    assert (code, Path(name).read_text()) == (0, before)
    failing = {"expect": "file", "path": "a.txt", "is": False, "seen": "hel"}
    assert small["step"] == [{"do": "submit"}, {"do": "wait"}, failing]
    call, fault = {"write": "a.txt", "content": "hello"}, {"kind": "cut_arguments"}
    assert small["model"] == [{"calls": [call], "faults": [fault]}]
    assert "It still passes on reference" in out
    assert "fails as stated in 3 of 3 runs" in out


def test_an_input_keeps_what_a_working_target_needs(repro, write, careless):
    name = write('files = { "old.txt" = "x" }\n' + CITATION)
    assert repro("shrink", name, "--target", careless)[0] == 0
    assert Repro.load("r.min.toml").files == {}
    (step,) = Repro.load("r.min.toml").steps
    assert (step.text.strip(), step.known) == ("[E:UNKNOWN]", ())


def test_a_gate_goes_with_its_steps_and_a_missing_control_is_said(repro, write):
    name = write("""
    model = [{ finish = "a", gates = [{ name = "g" }] }]
    step = [
        { do = "submit" }, { do = "wait", gate = "g" }, { do = "release", gate = "g" },
        { expect = "output", is = "b", seen = "a" },
    ]""")
    code, out = repro("shrink", name, "--times", 1, "--out", "small.toml")
    assert (code, "not seen to pass anywhere" in out) == (0, True)
    small = Repro.load("small.toml")
    assert (len(small.steps), small.head.model) == (2, [{"finish": "a"}])


def test_a_failure_that_comes_and_goes_is_counted_and_shrunk(repro, write, careless):
    Path("sometimes.py").write_text(EVERY_THIRD)
    code, out = repro("run", write(CITATION), "--target", "sometimes.py", "--times", 9)
    assert code == 1
    assert "it fails as stated in 3 of 9 runs, and passes in 6 of 9 runs." in out
    assert "put in step 1: seen = []" in out
    assert repro("new", "--from", "r.toml", "--target", "sometimes.py")[0] == 0
    assert repro("shrink", "r.toml", "--target", "sometimes.py")[0] == 0
    assert Repro.load("r.min.toml").steps[0].text.strip() == "[E:UNKNOWN]"


def test_what_passes_cannot_be_shrunk(repro, write):
    code, out = repro("shrink", write(CITATION))
    assert (code, "no failure to keep" in out, Path("r.min.toml").exists()) == (3, True, False)


def test_a_folder_is_run_file_by_file(repro, write, careless):
    assert repro("run", ".")[0] == 3
    write(CITATION)
    assert repro("run", ".")[0] == 0
    write('needs = ["stream"]\n' + CITATION.replace('is = ["[E:UNKNOWN]"]', "is = []"))
    code, out = repro("run", ".", "--target", careless)
    assert (code, "has no verdict: careless lacks stream" in out) == (3, True)


@pytest.mark.parametrize("verb", [["run"], ["shrink"], ["new", "--from"]])
def test_commands_are_shown_and_not_run_without_the_flag(repro, write, tmp_path, verb):
    command = f"touch {tmp_path}/ran\\n\\u001b[2Kexit"
    task = 'step = [{ do = "submit" }, { expect = "state", is = "done" }]'
    name = write(f'model = [{{ calls = [{{ shell = "{command}" }}] }}]\n{task}')
    code, out = repro(*verb, name)
    assert (code, Path("ran").exists()) == (2, False)
    assert "/ran\n    | \\x1b[2Kexit" in out
    assert "--allow-commands" in out
    if verb == ["run"]:
        code, out = repro("run", name, "--allow-commands")
        assert (Path("ran").exists(), "model 1 runs: touch" in out) == (True, True)


def test_a_file_cannot_choose_what_is_imported(repro, write):
    Path("mine.py").write_text("open('imported', 'w').close()")
    code, out = repro("run", write('target = "mine.py"\n' + CITATION))
    assert (code, "loads the file mine.py" in out, Path("imported").exists()) == (2, True, False)
    code, out = repro("run", write('target = "../x.py"\n' + CITATION), "--allow-commands")
    assert (code, "its target is elsewhere" in out) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["new", "r.toml"], "exists"),
        (["new", "r.py"], "ends in .toml"),
        (["new", "r.toml/a.toml"], "cannot be written"),
        (["new", "--point", "cut:1"], "goes with --case"),
        (["new", "--expect", "done"], "goes with --recording"),
        (["run", "r.toml", "--", "-k"], "only `redproof repro check`"),
    ],
)
def test_bad_usage_loses_nothing(repro, write, words, message):
    before = Path(write(CITATION)).read_text()
    code, out = repro(*words)
    assert (code, message in out, Path("r.toml").read_text()) == (2, True, before)


def test_a_count_must_be_a_number_from_one(repro, capfd):
    with pytest.raises(SystemExit, match="2"):
        repro("run", "r.toml", "--times", "0")
    assert "'0' is not a whole number from 1" in capfd.readouterr().err


def test_another_failure_than_the_stated_one_is_offered_as_the_one(repro, write, careless):
    code, out = repro("run", write(CITATION + 'seen = ["x"]'), "--target", careless)
    assert (code, "fails in another way" in out, "put in step 1: seen = []" in out) == (
        1,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("seen", "same"), [("key: ***** [?]", True), ("**Done**", False), ("key: ***** !", False)]
)
def test_only_stars_in_place_of_what_was_seen_are_the_same_failure(parse, seen, same):
    stated = parse(CITATION + 'seen = "key: sk-ab [?]"')
    assert stating.is_the_failure(stated, Outcome(Result.FAILS_OTHERWISE, "", 0, seen)) is same


def test_a_script_that_was_allowed_is_dropped_or_kept_but_never_cut(repro, write, careless):
    script = "cd a/folder/with/a/long/name/of/its/own\\nrm -r old"
    name = write(f"""
    files = {{ "clean.sh" = "{script}" }}
    step = [{{ expect = "file", path = "clean.sh", lacks = "rm -r" }}]
    """)
    assert repro("shrink", name, "--target", careless, "--allow-commands", "--times", 1)[0] == 0
    assert Repro.load("r.min.toml").files == Repro.load(name).files


def test_a_gate_that_the_failure_needs_keeps_its_steps(parse):
    table = parse("""
    model = [{ finish = "a", gates = [{ name = "g" }, { name = "h", at = "middle" }] }]
    step = [
        { do = "submit" }, { do = "wait", gate = "g" }, { do = "wait", gate = "h" },
        { expect = "requests", is = 1 },
    ]
    """).table
    make, place = next(places(table))
    gates = make(table, place)
    assert [step.get("gate") for step in gates.rebuild(gates.parts[1:])["step"]] == [
        None,
        "h",
        None,
    ]


def test_only_optional_keys_are_dropped(parse):
    step = '{ do = "submit", prompt = "Go.", session = "s", max_rounds = 2, seen = "refused" }'
    table = parse(f"step = [{step}]").table
    keys = next(make(table, place) for make, place in places(table) if place == ("step", 0))
    assert keys.parts == ["session", "max_rounds"]
    assert list(keys.rebuild(["max_rounds"])["step"][0]) == ["do", "prompt", "max_rounds", "seen"]


def test_a_repro_too_large_to_be_read_is_not_written(tmp_path):
    with pytest.raises(UsageError, match="larger than the limit of 4 MiB"):
        saving.save(tmp_path / "r.toml", "#" * (saving.MAX_BYTES + 1))
    assert list(tmp_path.iterdir()) == []


def test_a_shrunk_repro_shows_its_own_exchange(repro, write, careless):
    name = write('found.exchange = "Stale."' + CUT + FAILING)
    assert repro("shrink", name, "--target", careless, "--times", 1, "--budget", 1)[0] == 0
    assert "with the fault: CutArguments()" in Repro.load("r.min.toml").head.found.exchange


@pytest.mark.parametrize(
    ("between", "races"),
    [
        ('{ do = "note_settings" }, { do = "wait" }', True),
        ('{ do = "permit", allow = true }', True),
        ('{ do = "permit", allow = true, all = true }, { do = "note_settings" }', False),
    ],
)
def test_a_look_at_a_task_that_is_under_way_is_a_race(parse, between, races):
    repro = parse(f'step = [{{ do = "submit" }}, {between}, {{ expect = "requests", is = 1 }}]')
    assert shrink._races(repro) is races
