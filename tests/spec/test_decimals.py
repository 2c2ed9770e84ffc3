"""`type: decimal`, `min` and `max`: in definitions, expressions and scripts."""

import decimal
import json
import operator
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stateward
from stateward.spec.loading.load import load_text
from stateward.spec.model.domain import Domain
from stateward.spec.model.script import parse_script, write_script
from stateward.spec.printing import json_value, show_value
from stateward.spec.problems import LoadError
from stateward.spec.semantics.evaluate import NoValueError, calculate, compare
from stateward.spec.writers import convert

LONG = "0.12345678901234567890123456789012345"
TEMPLATE = """\
machine: m
initial: a
data:
  amount: {type: decimal, initial: 0.10}
  score: {type: float, initial: 0.1}
  n: {type: int, initial: 3}
  loose: {type: any, initial: 1}
  word: {type: str, initial: a}
  rate: {values: [0.5, 1], initial: 1}
  x: DOMAIN
events:
  go: {with: {sum: {type: decimal}}}
  rate: {with: {stars: {type: float}}}
states:
  a: {on: {go: MOVE, rate: {}}}
  b: {entry: ENTRY}
"""
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}
numbers = st.builds(
    lambda digits, places: Decimal(f"{digits}e-{places}"),
    st.integers(-(10**45), 10**45),
    st.integers(0, 40),
)


def spec_of(move="b", x="{type: decimal, initial: 0}", entry="[]"):
    text = TEMPLATE.replace("MOVE", move).replace("DOMAIN", x).replace("ENTRY", entry)
    return load_text(text, "m.yaml")[0]


def after_go(spec, amount="0.2"):
    executor = stateward.Executor(spec)
    executor.create("1")
    outcome = executor.send("1", "go", payload={"sum": amount}).outcome
    return outcome, executor.get("1").data


def problem_of(**parts):
    with pytest.raises(LoadError) as caught:
        spec_of(**parts)
    (problem,) = caught.value.problems
    return problem


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(OPERATORS)), numbers, numbers | st.integers(-9, 9))
def test_arithmetic_is_that_of_fractions_whatever_the_context(op, a, b):
    with decimal.localcontext(prec=2, traps=[decimal.Inexact, decimal.Rounded]):
        if op in ("//", "%") and not b:
            with pytest.raises(NoValueError):
                calculate(op, a, b)
            return
        result = calculate(op, a, b)
    assert Fraction(result) == OPERATORS[op](Fraction(a), Fraction(b))
    assert type(result) is (int if op == "//" else Decimal)
    assert calculate(op, Fraction(a), b) == result
    assert compare("<", a, b) == compare("<", Fraction(a), b) == (Fraction(a) < Fraction(b))


@pytest.mark.parametrize("other", [0.5, None, "1"])
def test_a_decimal_has_no_sum_with_what_is_not_exact(other):
    with pytest.raises(NoValueError):
        calculate("+", Decimal(1), other)


@pytest.mark.parametrize(
    ("given", "held"),
    [
        (10, "10"),
        ("10.50", "10.50"),
        ("+.5", "0.5"),
        (Decimal("1E+3"), "1000"),
        ("1e-9", "0.000000001"),
        ("-0.0", "0.0"),
        ("0e999", "0"),
        ("9" * 100, "9" * 100),
        ("1." + "0" * 300, "1." + "0" * 100),
    ],
)
def test_a_decimal_takes_whole_numbers_and_text(given, held):
    value = Domain("decimal").taken(given)
    assert type(value) is Decimal
    assert value in Domain("decimal")
    assert show_value(value) == held
    assert json_value({"a": [value]}) == {"a": [held]}


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (19.99, 'pass a Decimal or the text "19.99"'),
        *((odd, "pass a finite") for odd in (True, None, "", "1,5", " 1", "1_0", "NaN", [1])),
        *((Decimal(word), "pass a finite") for word in ("NaN", "sNaN", "-Infinity")),
        *((long, "100 digits") for long in (10**100, "1e-101", Decimal("1e999999999"))),
    ],
)
def test_it_refuses_all_else_and_says_what_to_pass(given, advice):
    domain = Domain("decimal")
    assert domain.taken(given) not in domain
    assert advice in domain.refusal("amount", given)


@pytest.mark.parametrize(
    "domain", [Domain("any"), Domain("int"), Domain("float"), Domain("values", (1,))]
)
def test_no_other_domain_takes_a_decimal(domain):
    assert 1 in domain
    assert domain.taken(Decimal(1)) not in domain


@pytest.mark.parametrize(
    ("domain", "inside", "outside"),
    [
        ("{type: int, min: 1}", [1, 10**30], [0, 1.0]),
        ("{type: float, min: 0, max: 0.5}", [0, 0.5], [1, -0.1, 0.51]),
        (f"{{type: decimal, max: {LONG}}}", [-1, LONG], [LONG + "1", 1]),
        ("{type: decimal, min: '0.01', max: null}", ["0.01", 10**30], ["0.009"]),
    ],
)
def test_min_and_max_are_included(domain, inside, outside):
    domain = spec_of(x=domain).machines["m"].variables[-1].domain
    assert [v for v in inside + outside if domain.taken(v) in domain] == inside


@pytest.mark.parametrize(
    ("domain", "cause", "fix"),
    [
        ("{type: decimal, min: 2, max: 1.50}", "`min` of 2, above its `max` of 1.50", "swap"),
        ("{type: str, min: 1}", "is type str, so it cannot have a `min`", "remove `min`"),
        ("{range: [0, 9], max: 5}", "is 0 to 9, so it cannot have a `max`", "remove `max`"),
        ("{range: [0.01, 9]}", "two whole numbers", "`type: decimal` with `min`"),
        ("{type: int, min: 0.5}", "`min` must be a whole number", "`min: 10`"),
        ("{type: float, max: .inf}", "`max` must be a finite number", "`max: 0.5`"),
        ("{type: decimal, max: [1]}", "must be a decimal number, not a list", "`max: 19.99`"),
        ("{type: decimal, min: 1, initial: 0.99}", "it is type decimal with min 1", "widen"),
        ("{type: decimal, initial: $5}", "cannot start as `$5`", "`initial: 19.99`"),
        ("{type: decimal, initial: .nan}", "cannot start as `.nan`", "`initial: 19.99`"),
        ("{type: decimal, initial: 1e200}", "cannot start as `1e200`", "100 digits"),
    ],
)
def test_a_bad_domain_has_a_line_a_cause_and_a_fix(domain, cause, fix):
    problem = problem_of(x=domain)
    assert problem.position.line == 10
    assert cause in problem.message
    assert fix in problem.help


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("amount + event.sum", "0.30"),
        ("19.90", "19.90"),
        (LONG, LONG),
        (f"'-{LONG} + 0'", f"-{LONG}"),
        (f"\"('é' != word) * {LONG}\"", LONG),
        ("n * 0.1", "0.3"),
        ("n", "3"),
        ("-amount // 0.03", "-4"),
        ("-amount % 0.03", "0.02"),
        ("(amount * 123.456 * 100 + 0.5) // 1 * 0.01", "12.35"),
        ("score < 0.2 and 1.1 or 2.2", "1.1"),
    ],
)
def test_a_set_is_exact(expression, value):
    outcome, data = after_go(spec_of(f"{{set: {{x: {expression}}}}}"))
    assert (outcome, repr(data["x"])) == ("applied", repr(Decimal(value)))


@pytest.mark.parametrize(
    "guard",
    [
        "amount + event.sum == 0.3",
        "amount == 0.1 and score == 0.1 and score + 0.2 != 0.3",
        "amount in [0.1, 5]",
        "not amount - 0.1",
        "0.1 <= amount < 0.10000000000000000000001",
        "0.1 + 0.2 != 0.3",
    ],
)
def test_a_fraction_is_a_decimal_only_beside_one(guard):
    assert after_go(spec_of(f"{{when: '{guard}'}}"))[0] == "applied"


def test_work_that_is_tied_to_no_event_knows_the_type_of_a_field():
    assert after_go(spec_of(entry="{set: {x: event.sum + 0.1}}"))[1]["x"] == Decimal("0.3")
    assert "is a float" in problem_of(entry="{set: {x: event.stars}}").message


def test_a_whole_quotient_may_go_into_an_int():
    assert repr(after_go(spec_of("{set: {n: event.sum * 100 // 1}}"))[1]["n"]) == "20"


@pytest.mark.parametrize(
    ("x", "amount"), [("max: 0.03", "0.2"), ("min: 0", "1e-60"), ("min: 0", "1e60")]
)
def test_a_set_past_a_bound_or_the_digits_is_refused(x, amount):
    spec = spec_of("{set: {x: event.sum * event.sum}}", f"{{type: decimal, initial: 0, {x}}}")
    outcome, data = after_go(spec, amount)
    assert (outcome, data["x"]) == ("refused", 0)


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        ("{when: amount > score}", "`score` is a float, and cannot meet the decimal `amount`"),
        ("{when: amount * rate > 1}", "`rate` may be a float"),
        ("{when: event.sum == loose}", "`loose` may be a float"),
        ("{set: {x: score}}", "`score` is a float, and cannot meet the decimal `x`"),
        ("{set: {x: word}}", "`word` is text"),
        ("{set: {n: amount * 100}}", "`amount * 100` is a decimal, but `n` is type int"),
        ("{set: {score: amount}}", "but `score` is type float"),
        ("{set: {loose: amount or 0}}", "but `loose` is type any"),
        ("{set: {word: event.sum}}", "but `word` is type str"),
        ("{send: {m.rate: {stars: amount}}}", "but `stars` is type float"),
        ("{send: {m.go: {sum: score}}}", "cannot meet the decimal `sum`"),
    ],
)
def test_what_would_lose_digits_does_not_load(move, cause):
    problem = problem_of(move=move)
    assert problem.position.line == 15
    assert cause in problem.message
    assert "`type: decimal`" in problem.help


def test_a_decimal_is_no_deadline():
    with pytest.raises(LoadError, match="`x` cannot hold a time"):
        spec_of(entry="[], after: {x: a}")


@pytest.mark.parametrize("target", ["yaml", "json"])
def test_our_own_notations_keep_every_digit(target):
    domain = f"{{type: decimal, min: -1e-9, max: 5.00, initial: {LONG}}}"
    spec = spec_of(f"{{set: {{amount: -{LONG}}}}}", domain)
    (back,) = load_text(convert([spec], target)[0], "again", target)
    assert convert([back], "yaml") == convert([spec], "yaml")
    assert "min: -0.000000001, max: 5.00" in convert([back], "yaml")[0]
    _, data = after_go(back)
    assert (data["x"], data["amount"]) == (Decimal(LONG), Decimal(f"-{LONG}"))


@pytest.mark.parametrize("target", ["scxml", "xstate"])
def test_another_notation_says_that_it_has_none(target):
    _, losses = convert([spec_of("{set: {x: 0.5}}")], target)
    assert any("has no decimals" in loss.message for loss in losses)


def test_json_and_a_dict_give_every_digit_too():
    variable = {"type": "decimal", "initial": Decimal(LONG)}
    definition = {"machine": "m", "initial": "a", "data": {"x": variable}, "states": {"a": {}}}
    text = json.dumps(json_value(definition)).replace(f'"{LONG}"', LONG)
    for spec in (stateward.load(definition), *load_text(text, "m.json")):
        assert spec.machines["m"].variables[0].initial == Decimal(LONG)


def test_a_script_reads_a_decimal_from_its_text_and_writes_it_as_text():
    text = (
        f'{{"create": {{"data": {{"x": {LONG}, "score": 0.5}}}}}}\n'
        '{"event": "go", "with": {"sum": 1e-7}}\n'
        '{"event": "rate", "with": {"stars": 0.1}}\n'
    )
    script = parse_script(text, spec=spec_of())
    assert script.data == {"x": Decimal(LONG), "score": 0.5}
    assert [line.payload for line in script.lines] == [{"sum": Decimal("1e-7")}, {"stars": 0.1}]
    written = write_script(script)
    assert written == text.replace(LONG, f'"{LONG}"').replace("1e-7", '"0.0000001"')
    assert parse_script(written, spec=spec_of()) == script
