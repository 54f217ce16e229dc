"""Parameters with a key of their own, families such as `lambda.<view>`, and names that depend on the data."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from orchestrator import Input, InputError, Method, Parameters, Preset, parameter
from orchestrator.cli.commands import list as list_command


class Settings(Parameters):
    variant: str = parameter("all", "Which columns")
    columns: list[str] | None = parameter(None, "Columns to read")
    weight: float = parameter(0.5, "Weight of a column", key="lambda", family="column", ge=0)
    depth: int = parameter(1, "Depth", key="tree.depth")


def train(params, run):
    settings = Settings(**params)
    return settings.value_for("lambda", "a") + 10 * settings.value_for("lambda", "b")


def choices(part):
    names = part.columns["x"]
    return {"lambda": names, "columns": names, "variant": ["all", *(f"single_{name}" for name in names)]}


METHOD = Method(
    name="weighed", train=train, parameters=Settings, inputs={"x": Input(kinds=("columns",))}, choices=choices
)


@pytest.fixture
def tried(tune, project, table):
    """Each configuration of a space's grid, with its score."""

    def tried(space, method=METHOD, **options):
        tune(method, space, data=table, sampler="grid", **options)
        return [(trial["params"], trial["value"]) for trial in project.summary()["trials"]]

    return tried


def test_params_hold_keys_and_members_and_can_be_read_again():
    params = METHOD.complete({"lambda.a.b": 2, "tree.depth": 3})
    assert params == {"variant": "all", "columns": None, "lambda": 0.5, "lambda.a.b": 2.0, "tree.depth": 3}
    settings = Settings(**params)
    assert (settings.weight, settings.depth, settings.value_for("lambda", "a.b")) == (0.5, 3, 2)
    assert Settings().value_for("lambda", "a.b") == 0.5
    assert METHOD.complete(params) == params


@pytest.mark.parametrize("key", ["lambda.a", "lambda", "lambda.", "weight", "tree.depth.a"])
def test_a_bad_value_or_key_is_named(key):
    with pytest.raises(ValidationError) as error:
        METHOD.complete({key: -1})
    assert error.value.errors()[0]["loc"] == (key,)


def test_members_are_searched_tied_and_set(tried):
    assert {value for _, value in tried({"lambda.a": [1, 2], "lambda.b": {"same_as": "lambda.a"}})} == {11, 22}


def test_a_member_that_is_set_leaves_the_others_to_the_family(tried):
    assert {value for _, value in tried({"lambda": [1, 2]}, set={"lambda.b": 3})} == {31, 32}


def test_a_question_mark_varies_one_member_at_a_time(tried):
    assert {value for _, value in tried({"lambda": 1, "lambda.?": [2, 3]})} == {12, 13, 21, 31}


def test_a_question_mark_passes_over_a_member_that_is_named(tried):
    assert {value for _, value in tried({"lambda.a": 0, "lambda.?": [2, 3]})} == {20, 30}


def test_a_methods_own_space_may_name_members_that_the_data_lacks(tried, project):
    file = project.write("own.yaml", "{lambda.b: 2, lambda.z: 3, lambda.y: {same_as: lambda.z}}")
    assert tried("own", replace(METHOD, spaces={"own": Preset(file=file)})) == [({"lambda.b": 2}, 20.5)]


@pytest.mark.parametrize(
    ("space", "fixed", "message"),
    [
        ({"lambda.a": [1, -1]}, {}, "lambda.a cannot be -1"),
        ({"lambda": 1}, {"lambda.a": "high"}, "--set: lambda.a cannot be 'high'"),
        ({"tree.depth": [1, -1], "lambda.a": {"same_as": "tree.depth"}}, {}, "lambda.a cannot be -1"),
        ({"lamda.a": 1}, {}, "Did you mean 'lambda.a'"),
        ({"lambda": 1}, {"lamda.a": 1}, "Did you mean 'lambda.a'"),
        ({"weight": 1}, {}, "no parameter 'weight'"),
        ([{"lambda.a": 1}, {"lambda.B": 1}], {}, "the data has no column 'B'. Did you mean 'b'"),
        ({"lambda": 1}, {"lambda.c": 1}, "the data has no column 'c'. Choose from: a, b"),
        ({"variant": ["all", "single_a", "single_bb"]}, {}, "no 'single_bb' for this data. Did you mean 'single_b'"),
        ({"columns": [None, ["a"], ["a", "A"]]}, {}, "no 'A' for this data. Did you mean 'a'"),
        ({"lambda.?": [1, 2], "lambda": {"same_as": "lambda.?"}}, {}, "cannot name lambda.?"),
        ({"variant": "single_a", "lambda": {"value": 1, "when": {"variant": "all"}}}, {"lambda.a": 1}, "no effect"),
    ],
)
def test_a_mistake_anywhere_in_the_space_is_refused_before_training(tried, project, space, fixed, message):
    with pytest.raises(InputError) as error:
        tried(space, set=fixed)
    assert message in str(error.value)
    assert not (project.path / "out" / "checkpoints").exists()


def test_a_question_mark_needs_the_methods_choices(tried):
    with pytest.raises(InputError, match="lists no members of lambda"):
        tried({"lambda.?": [1, 2]}, replace(METHOD, choices=None))


def test_the_methods_check_sees_every_word_of_the_space_once(tried):
    seen = []
    method = replace(METHOD, check=lambda params, part: seen.append(params["variant"]))
    tried([{"variant": ["all", "single_a"], "lambda": [1, 2, 3]}, {"variant": ["all", "single_b"]}], method, trials=1)
    assert seen == ["all", "single_a", "single_b"]


def test_list_shows_keys_and_members(capsys):
    list_command.run(METHOD)
    keys = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert keys[-3:] == ["lambda", "lambda.<column>", "tree.depth"]
