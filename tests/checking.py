"""Checks definitions that are written in a few lines of YAML."""

import textwrap

import yaml

import stateward


def check(*parts, **options):
    """The parts, joined, are a system or else a machine `m` that starts in `a`."""
    data = {}
    for part in parts:
        data |= yaml.safe_load(textwrap.dedent(part)) or {}
    head = {"system": "s"} if "machines" in data else {"machine": "m", "initial": "a"}
    return stateward.check(head | data, **options)


def found(*parts, **options):
    """The errors and warnings of a complete check, as `code subject`, with the states of each."""
    report = check(*parts, **options)
    assert report.complete, report.stopped
    findings = [f for f in report.findings if f.severity != "note"]
    return {f"{f.code} {f.subject}": list(f.states) for f in findings}


def only(code, *parts, **options):
    (finding,) = (f for f in check(*parts, **options).findings if f.code == code)
    return finding


def steps(finding):
    return [f"{step.kind} {step.event or step.machine}" for step in finding.trace]


def reaches(condition, *parts, **options):
    rule = yaml.safe_dump({"rules": {"probe": {"never": condition}}})
    return "rule-broken probe" in found(*parts, rule, **options)
