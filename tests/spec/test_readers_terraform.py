import json

import pytest
from trees import problems_of

import stateward
from stateward.spec.loading.discover import PassedOver, discover

WASH = (
    '{"StartAt": "Soak", "States": {\n'
    '  "Soak": {"Type": "Task", "Resource": "${aws_lambda_function.f["a"].arn}", "End": true,\n'
    '           "Parameters": {"subnets": ${jsonencode({ids = var.ids})}}},\n'
    '  "Spare": {"Type": "Succeed"}}}\n'
)
OBJECT = """{
  StartAt = "Soak"
  States = merge({
    "Soak" : { Type = "Task", Resource = aws_lambda_function.f.arn, Next = local.last }
    (local.last) = { Type = "Succeed" }
  }, {
    Spare = { Type = "Succeed" } # left over
  })
}"""
LOCALS = {"locals.tf": 'locals {\n  last = "${var.v}ing"\n}\nvariable "v" { default = "Dry" }'}


def resource(definition):
    return f'resource "aws_sfn_state_machine" "wash" {{\n  definition = {definition}\n}}\n'


FORMS = {
    "heredoc": {"main.tf": resource(f"<<-EOF\n{WASH}  EOF")},
    "jsonencode": {"main.tf": resource(f"jsonencode({OBJECT})"), **LOCALS},
    "local": {
        "main.tf": resource("jsonencode(local.all.wash)"),
        "flows.tf": f"locals {{\n all = {{ wash = {OBJECT} }}\n}}",
        **LOCALS,
    },
    "template": {"main.tf": resource('templatefile("${path.module}/w.tpl", {})'), "w.tpl": WASH},
    "replace": {
        "main.tf": resource('replace(templatefile("w.tpl", {}), "/\\"(Seconds)\\"/", "$1")'),
        "w.tpl": WASH,
    },
    "odd suffix": {"main.tf": resource('file("w.txt")'), "w.txt": WASH},
    "data": {
        "main.tf": resource("data.template_file.w.rendered")
        + 'data "template_file" "w" {\n template = file("${path.module}/w.json")\n}',
        "w.json": WASH,
    },
    "module": {"main.tf": f'module "wash" {{\n source = "./m"\n definition = <<E\n{WASH}E\n}}'},
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    passed_over = PassedOver()
    return list(discover([str(folder)], passed_over=passed_over)), passed_over.unread


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_found_once_and_points_at_its_line(tmp_path, form):
    found, unread = write(tmp_path, FORMS[form])
    (spec,) = (spec for _, specs in found for spec in specs)
    assert not unread
    for source in (spec, tmp_path / "main.tf"):
        (finding,) = stateward.check(source).findings
        assert (finding.code, finding.subject) == ("unreachable-state", "Spare")
        text = (tmp_path / finding.position.file).read_text()
        assert "Spare" in text.split("\n")[finding.line - 1]


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("var.flow", "known only when Terraform runs: `var.flow`"),
        (f'replace(<<E\n{WASH}E\n, "Spare", var.name)', "known only when Terraform runs"),
        ('file("gone.json")', "no file `gone.json`"),
        ('jsonencode({StartAt = "A", States = {for s in var.x : s => 1}})', "placeholder"),
        ('<<E\n{"StartAt": "A", "States": {%{ if a }"A": 1%{ endif }}}\nE', "template decides"),
        ('<<E\n{"StartAt": "A", "States": {${more}}}\nE', "until the placeholder"),
        ('<<E\n{"StartAt": "${first}", "States": {"A": {"Type": "Succeed"}}}\nE', "placeholder"),
    ],
)
def test_what_only_terraform_knows_is_listed_and_hides_nothing(tmp_path, definition, cause):
    text = resource(definition).replace("wash", "odd") + FORMS["heredoc"]["main.tf"]
    ((_, (spec,)),), (problem,) = write(tmp_path, {"main.tf": text})
    assert spec.name == "wash"
    assert cause in problem.message


def test_a_map_of_machines_is_read(tmp_path):
    text = resource("jsonencode(each.value)") + f"locals {{\n all = {{ rinse = {OBJECT} }}\n}}"
    ((_, (spec,)),), _ = write(tmp_path, {"main.tf": text, **LOCALS})
    assert spec.name == "rinse"


def test_a_fault_in_the_file_is_an_error():
    wrong = resource('jsonencode({StartAt = "B", States = {A = {Type = "Succeed"}}})')
    assert [p.code for p in problems_of(wrong, "terraform")] == ["unknown-name"]
    assert problems_of(wrong.replace("}}})", "}})"), "terraform")[0].code == "syntax"
    assert (
        "too-large"
        in problems_of(resource("local.a") + "locals {\n a = [local.a]\n}", "terraform")[0].code
    )


def test_a_fault_that_the_parser_takes_for_labels_is_an_error():
    states = "{ A = { Branches = [ so on\nfor x in y : { a = x }\n] } }"
    flow = f'jsonencode({{\nStartAt = "A"\nStates = {states} }})'
    (problem,) = problems_of(resource(flow), "terraform")
    assert problem.code == "syntax"


def test_a_synthesised_stack_is_read_once(tmp_path):
    start = '{"StartAt":"A","States":{"A":{"Type":"Task","End":true,"Resource":"arn:'
    joined = {"Fn::Join": ["", [start, {"Ref": "AWS::Partition"}, ':x"}}}']]}
    stack = {"Resources": {"Wash0A": {"Properties": {"DefinitionString": joined}}}}
    tree = {"version": "tree-0.1", "tree": {"props": {"definitionString": joined}}}
    files = {"Shop.template.json": json.dumps(stack), "tree.json": json.dumps(tree)}
    ((_, (spec,)),), _ = write(tmp_path, files)
    assert spec.name == "Wash0A"


def test_a_for_over_what_the_module_lists_is_written_out(tmp_path):
    branch = '{ StartAt = name, States = { (name) = { Type = "Pass", End = true } } }'
    flow = f"""jsonencode({{ StartAt = "All", States = merge(
      {{ All = {{ Type = "Parallel", Next = "Dry"
        Branches = [for name in concat(local.first, ["Spin"]) : {branch}] }} }},
      {{ for name, step in local.rest : name => {{ Type = step.kind }} }}) }})"""
    known = 'locals {\n first = ["Soak"]\n rest = { Dry = { kind = "Succeed" } }\n}\n'
    ((_, (spec,)),), unread = write(tmp_path, {"main.tf": known + resource(flow)})
    names = {state.name for state in spec.machines["wash"].states}
    assert names >= {"All", "Soak", "Spin", "Dry"}
    assert (unread, stateward.check(spec).ok) == ([], True)
