"""Python code that was written for any release still runs. python_names.py made the records."""

import inspect
import pickle
from pathlib import Path

import pytest
import python_names

import tilewright

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def parameters_of(form):
    scope = {}
    exec(f"def function{form}: ...", scope)
    return inspect.signature(scope["function"]).parameters


def takes_every_call(new_form, old_form):
    """Whether each call that fits the old parameters gives its values to the same new ones."""
    new, old = parameters_of(new_form), parameters_of(old_form)
    in_order, kept = list(new.values()), set()
    for position, was in enumerate(old.values()):
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            found = [one for one in in_order if one.kind == was.kind]
            now = found[0] if found else None
            fits = now and (was.kind == was.VAR_KEYWORD or in_order.index(now) == position)
        elif was.kind == was.KEYWORD_ONLY:
            now = new.get(was.name)
            fits = now and now.kind in (was.KEYWORD_ONLY, was.POSITIONAL_OR_KEYWORD)
        else:
            now = in_order[position] if position < len(in_order) else None
            kinds = was.kind, was.POSITIONAL_OR_KEYWORD
            is_named_alike = now and (was.kind == was.POSITIONAL_ONLY or now.name == was.name)
            fits = is_named_alike and now.kind in kinds
        if not fits or (was.default is not was.empty and now.default is now.empty):
            return False
        kept.add(now.name)
    added = [one for one in in_order if one.name not in kept]
    return all(
        one.default is not one.empty or one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        for one in added
    )


def broken(recorded, current):
    """The recorded lines that the current ones do not keep."""

    def is_kept(line):
        head, bracket, form = line.partition("(")
        if not bracket:
            return line in current
        forms = [now.removeprefix(head) for now in current if now.startswith(f"{head}(")]
        return any(takes_every_call(now, f"({form}") for now in forms)

    return [line for line in recorded if not is_kept(line)]


@each_release
def test_every_recorded_name_can_be_used_as_it_was(release):
    recorded = (release / python_names.NAMES).read_text().splitlines()
    assert len(recorded) > 400
    assert broken(recorded, set(python_names.lines())) == []


@each_release
def test_pickled_values_load(release):
    loaded = pickle.loads((release / python_names.VALUES).read_bytes())
    expected = python_names.values()
    assert loaded.pop("tensor").to_list() == [[0, 1, 2], [3, 4, 5]]
    for name, values in loaded.items():
        assert (values, repr(values)) == (expected[name], repr(expected[name]))


def test_a_star_imports_every_name_but_these():
    missing = python_names.public(tilewright).keys() - set(tilewright.__all__)
    assert missing == {"__version__", "abs", "pow", "round", "ttnn"}


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("(a, b=...)", "(a, b=..., c=..., *, d=..., **options)", True),
        ("(a, b)", "(a, b=...)", True),
        ("(a, /)", "(renamed)", True),
        ("(a, *, b=...)", "(a, c=..., b=...)", True),
        ("(a, *rest)", "(a, *others, b=...)", True),
        ("(a, b)", "(b, a)", False),
        ("(a, b)", "(a, renamed)", False),
        ("(a, b)", "(a, *, b)", False),
        ("(a, b)", "(a, b, /)", False),
        ("(a, b=...)", "(a, b)", False),
        ("(a, b=...)", "(a)", False),
        ("(a)", "(a, *, b)", False),
        ("(*, a=...)", "(**options)", False),
        ("(a, **options)", "(a)", False),
        ("(a, *rest)", "(a, b=..., *rest)", False),
    ],
)
def test_which_changes_to_parameters_count_as_breaks(old, new, is_kept):
    assert (broken([f"f function {old}"], {f"f function {new}"}) == []) == is_kept


def test_other_changes_that_count_as_breaks():
    recorded = ["E.A member 0", "C.a writable", "C.b method ()", "f function ()"]
    assert broken(recorded, {"E.A member 1", "C.a attribute", "C.b attribute"}) == recorded
