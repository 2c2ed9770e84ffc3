from itertools import chain, islice, repeat

import pytest
from flats import findings, moves
from trees import data_of, plain, problems_of

from stateward.spec.readers import is_definition, read
from stateward.spec.readers.rows import find_sheet
from stateward.spec.readers.table import read as table

CLEAN = "from,event,to,who\nnew,pay,paid,buyer\nnew,drop,gone,shop\npaid,drop,gone,shop\n"
PAGE = """# Loans

| Option | Default |
| --- | --- |
| days | 14 |

## A loan

| From | Event | To | Who |
|:--|---|--:|---|
| `new` | pay | **paid** | buyer |
| new<br>paid | drop | gone | shop |
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Moves; by hand, 2nd draft\n,,,\n" + CLEAN + ",,,\n",
        "".join(f",{line},,\n" for line in CLEAN.splitlines()),
        CLEAN.replace("from,event,to,who", "Current State,TRIGGER,next_state,Who may make it"),
        CLEAN.replace("event", "Action"),
        CLEAN.replace("new,drop", ",drop"),
        CLEAN.replace("paid,drop", "PAID,drop"),
        CLEAN + CLEAN,
        'from,event,to,who\nnew,pay,paid,buyer\n"new\npaid",drop,gone,shop\n',
        "from,event,to,who\nnew,pay,paid,buyer\nnew/paid,drop,gone,shop\n",
        "from,event,to,who\n[*],,new,\nnew,pay,paid,buyer\nany,drop,gone,shop\npaid,drop,gone,shop",
        PAGE,
    ],
)
def test_every_way_to_save_a_table_reads_the_same(text):
    assert data_of(text, "table") == data_of(CLEAN, "table")


def test_senders_guards_and_actions():
    text = "from;on;to;role;if;effects\na;go;b;x or y;n > 1;mail, log(a, b)\na;stop;c;;else;"
    data = data_of(text, "table")
    assert data["guards"] == {"n_1": {"description": "n > 1"}}
    assert data["states"]["a"]["on"] == {
        "go": {"to": "b", "by": ["x", "y"], "when": "n_1", "do": ["mail", "log(a, b)"]},
        "stop": {"to": "c"},
    }


def test_no_row_hides_another(tmp_path):
    text = "from,event,to,guard\na,go,b,\na,go,c,\na,go,d,class\na,go,e,class\n"
    assert findings(tmp_path, "m.csv", text) == []


def test_moves_without_events_are_named_after_their_targets():
    assert moves("from,to,who\na,b or c,x", "table") == [("a", "to_b", "b"), ("a", "to_c", "c")]


def test_the_start_is_found_in_a_sorted_table():
    assert data_of("from,event,to\nbusy,end,done\nnew,go,busy", "table")["initial"] == "new"


def test_findings_point_at_rows(tmp_path):
    text = "Title\n" + CLEAN + "lost,find,paid,shop\n"
    assert findings(tmp_path, "m.csv", text) == [("unreachable-state", "lost", 6)]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a,b\n1,2", 1, "`from` and a `to`"),
        ("from,event,to\n", 1, "no moves"),
        ("from,event,to\na,go,\n", 2, "no `to`"),
        ("from,event,to\na,b,go,c\n", 2, "more cells"),
        (CLEAN + '"a,go,b\nb,go,c\n', 5, "never closed"),
        ("order_id,time,from,to\n1,09:00,a,b\n", 1, "a log"),
    ],
)
def test_bad_tables_are_explained(text, line, cause):
    (problem,) = problems_of(text, "table")
    assert problem.position.line == line
    assert cause in problem.message


@pytest.mark.parametrize(
    "text",
    [
        "id,time,from,to,event\n1,2020-01-01,a,b,go",
        "order_id,old_state,new_state\n1,a,b\n1,b,c",
        "from,to,amount\nann,bob,3",
        "source,destination,action\nlan,wan,deny",
        "event,from,to\nfair,2020-01-01,2020-01-03",
        "name,state\nann,Ohio",
    ],
)
def test_other_tables_are_passed_over(text):
    assert not is_definition(text, "m.csv")
    assert is_definition(CLEAN, "m.csv")


def test_tables_in_a_page_are_named_by_their_headings():
    readings = table.in_markdown(PAGE + "\n" + PAGE.replace("A loan", "Fees"), "m.md")
    assert [plain(reading.tree)["machine"] for reading in readings] == ["A_loan", "Fees"]
    assert read(PAGE, "m.md", "table")[0].tree.position.line == 9
    assert not table.is_in_markdown(PAGE.replace("From", "Price"))


def test_rows_are_streamed():
    sheet = find_sheet(chain(["a;b\n"], repeat("1;2\n")), "m", lambda cells: "b" in cells)
    assert [row.line for row in islice(sheet.rows, 500)] == list(range(2, 502))


@pytest.mark.parametrize("end", ["None", "*None* (Terminal)", "- (final state)"])
def test_arrows_remarks_and_ends_are_not_part_of_a_name(end):
    text = (
        "| Status | Allowed transitions |\n|-|-|\n| new | \u2192 out (if in stock), -> back |\n"
        f"| out | \u2192 back |\n| back | {end} |\n"
    )
    edges = [(source, target) for source, _, target in moves(text, "table")]
    assert edges == [("new", "out"), ("new", "back"), ("out", "back")]


def test_a_row_marked_as_not_allowed_is_no_move():
    text = "from,event,to,Valid?\na,go,b,yes\nb,undo,a,\u274c\nb,redo,b,No\n"
    assert moves(text, "table") == [("a", "go", "b")]


def test_a_header_alone_in_a_page_is_passed_over():
    assert not table.is_in_markdown("| From state | To state | Trigger |\n|-|-|-|\n")


@pytest.mark.parametrize(
    ("header", "second", "is_one"),
    [
        ("Current state | Target", "40 warnings | none left", False),
        ("Current state | Target", "`fast` or quick | faster", True),
        ("From state | To state", "40 warnings | none left", True),
    ],
)
def test_a_report_of_before_and_after_is_no_machine(header, second, is_one):
    assert is_definition(f"{header}\n--|--\nslow | fast\n{second}\n", "a.md") is is_one


def test_a_second_name_may_borrow_the_start_of_the_first():
    text = "from,event,to\nNEW,card,PAID_CARD\nNEW,cash,PAID_CASH\nPAID_CARD / CASH,ship,SENT\n"
    states = data_of(text, "table")["states"]
    assert list(states) == ["NEW", "PAID_CARD", "PAID_CASH", "SENT"]
    assert list(states["PAID_CASH"]["on"]) == ["ship"]
