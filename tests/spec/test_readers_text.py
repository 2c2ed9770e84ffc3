import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stateward.spec.problems import LoadError
from stateward.spec.readers import FORMATS, SUFFIXES, is_definition, read, read_file
from stateward.spec.tree import MAX_BYTES

SAMPLES = {
    "a.yaml": "machine: café\ninitial: ouvert\nstates:\n  ouvert: {on: {go: 完了}}\n  完了:\n",
    "a.json": '{\n"machine": "café",\n"states": {"完了": {"x": [1, 2.5, null, "\\n"]}}\n}\n',
    "a.scxml": """<?xml version="1.0" encoding="UTF-8"?>
<scxml name="café"><datamodel><data id="n" expr="0"/></datamodel>
<state id="完了"><onentry><send id="t" event="e" delay="1s"/></onentry>
<onexit><cancel sendid="t"/></onexit><history id="h"/><final id="f"/>
<transition event="e" cond="n > 1" target="h"><assign location="n" expr="n + 1"/></transition>
</state></scxml>""",
}


def refusal(function, *args):
    with pytest.raises(LoadError) as caught:
        function(*args)
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_encoding_and_line_ends_change_nothing(tmp_path, name, line_end, mark, encoding):
    path = tmp_path / name
    path.write_bytes((mark + SAMPLES[name].replace("\n", line_end)).encode(encoding))
    assert read(read_file(str(path)), name) == read(SAMPLES[name], name)


def test_a_legacy_encoding_is_refused_at_its_first_byte(tmp_path):
    path = tmp_path / "a.yaml"
    path.write_bytes("# x\r\nmachine: café\r\n".encode("cp1252"))
    problem = refusal(read_file, str(path))
    assert problem.position[1:] == (2, 13)
    assert "0xE9" in problem.message
    assert "UTF-8" in problem.help


def test_xml_may_declare_a_legacy_encoding(tmp_path):
    path = tmp_path / "a.scxml"
    text = '<?xml version="1.0" encoding="{}"?><scxml name="café"><state id="a"/></scxml>'
    path.write_bytes(text.format("ISO-8859-1").encode("latin-1"))
    assert read(read_file(str(path)), "a.scxml")[0].tree.get("machine").value == "café"
    path.write_bytes(text.format("nonesuch").encode("latin-1"))
    assert "nonesuch" in refusal(read_file, str(path)).message


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "order.yaml").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert "not a text file" in refusal(read_file, str(tmp_path / "order.yaml")).message
    assert "`order.yaml`" in refusal(read_file, str(tmp_path / "ordre.yaml")).help
    assert "cannot read" in refusal(read_file, str(tmp_path)).message
    (tmp_path / "big.yaml").write_bytes(b"#" * (MAX_BYTES + 1))
    assert refusal(read_file, str(tmp_path / "big.yaml")).code == "too-large"


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"machine: m\r\n")))
    assert read(read_file("-"), "-")[0].tree.position == ("<stdin>", 1, 1)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_format_comes_from_the_option_the_suffix_or_the_content(name):
    text, notation = SAMPLES[name], name.removeprefix("a.")
    assert name.endswith(SUFFIXES)
    assert read(text, "a.txt") == read(text, "a.txt", notation)
    assert read(text, "A.JSON", notation)[0].tree.get("machine").value == "café"
    assert "`yaml`" in refusal(read, text, name, "yml").help


@pytest.mark.parametrize("text", ["", " \n", "# nothing\n", "---\n"])
def test_an_empty_file_says_so(text):
    assert "empty" in refusal(read, text, "a.yaml").message


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        *((name, text, True) for name, text in SAMPLES.items()),
        ("a.yaml", "# note\n---\nstates: {a: [\nsystem: shop\n", True),
        ("a.yaml", "  'machine' : m\n  states: {}\n", True),
        ("a.yaml", "{machine: m, states: {", True),
        ("a.yaml", "machine:\nstates: {}\n", True),
        ("a.json", '{"states": {"a": ["}"]}, "machine": "m",,,', True),
        ("a.xml", "<!-- <a> --><sc:scxml xmlns:sc='x'><", True),
        ("docker-compose.yml", "services:\n  web:\n    machine: big\n", False),
        ("circle.yml", "machine:\n  python: {version: 3}\n", False),
        ("package.json", '{"name": "machine", "x": "system: 1", "a": {"system": 1}}', False),
        ("report.json", '{"system": {"cores": 2}, "machine": "big"}', False),
        ("pom.xml", "<!-- <scxml> --><project><scxml/></project>", False),
        ("empty.yaml", "", False),
    ],
)
def test_only_our_own_files_are_definitions(name, text, expected):
    assert is_definition(text, name) is expected


def test_a_parser_is_imported_only_when_needed():
    code = (
        "import sys; from stateward.spec.readers import read; read('{}', 'a.json');"
        "assert not {'yaml', 'pyexpat'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_check_of_yaml_imports_no_markdown_parser(tmp_path):
    (tmp_path / "m.yaml").write_text("machine: m\ninitial: a\nstates: {a: {}, b: {}}\n")
    command = [sys.executable, "-X", "importtime", "-m", "stateward", "check", "m.yaml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "unreachable-state" in done.stdout
    assert "markdown_it" not in done.stderr


PIECES = [*"{}[]:,\"'\\\n\t -#&*!|>%<=/?0a\0\x85\xa0\ud800", "<<: ", "&a ", "*a", "\\u", "---\n"]


@st.composite
def damaged(draw):
    text = draw(st.sampled_from([*SAMPLES.values(), ""]))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(text)))
        new = "".join(draw(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=4)))
        text = text[:at] + new + text[at + draw(st.integers(0, 8)) :]
    return text


def read_or_refuse(text, notation):
    try:
        read(text, "a", notation)
    except LoadError as error:
        return error.problems
    return ()


@settings(max_examples=400, derandomize=True, deadline=None)
@given(damaged())
def test_damaged_text_is_read_or_refused_with_a_position(text):
    is_definition(text, "a")
    for notation in FORMATS:
        for problem in read_or_refuse(text, notation):
            assert problem.code in ("syntax", "unknown-name", "unsupported", "too-large")
            assert min(problem.position[1:]) >= 1
            assert problem.help
            str(problem).encode()


@settings(max_examples=200, derandomize=True, deadline=None)
@given(data=st.binary(max_size=40))
def test_any_bytes_are_read_or_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "bytes"
    path.write_bytes(data)
    try:
        text = read_file(str(path))
    except LoadError:
        return
    read_or_refuse(text, None)
