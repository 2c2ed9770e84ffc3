"""`stateward worker`, as processes of their own."""

import runpy
import signal
import subprocess
import sys
from collections import Counter

import pytest
from workers import eventually

APPLICATION = """
import asyncio, os, pathlib, sys, time, stateward

HERE = pathlib.Path(__file__).parent

def note(*words):
    with (HERE / "notes").open("a") as notes:
        notes.write(" ".join(map(str, words)) + "\\n")

def slow(context):
    note("began", context.id)
    while not (HERE / "go").exists():
        time.sleep(0.01)

async def mail(context):
    if context.id == "exits":
        sys.exit(3)
    note("mailed", context.id, os.getpid(), id(asyncio.get_running_loop()))

states = {
    "new": {"after": {"1h": "done"}, "on": {"wait": {"to": "done", "do": "slow"}}},
    "done": {"entry": "mail"},
}
order = {"machine": "order", "initial": "new", "actions": {"mail": {"retry": {"attempts": 1}}}}
options = {"store": os.environ["STORE"], "run_actions": False}
actions = {"slow": slow, "mail": mail}
orders = stateward.Executor(order | {"states": states}, actions=actions, **options)
steps = {"pipeline": "p", "stages": [{"steps": ["first", "second"]}]}
functions = dict.fromkeys(["first", "second"], lambda step: note(step.step, step.run_id))
runs = stateward.PipelineExecutor(steps, functions=functions, **options)
forgetful = stateward.Executor(order | {"states": states})
"""


class Site:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        (folder / "notes").touch()
        (folder / "site_app.py").write_text(APPLICATION)
        application = runpy.run_path(str(folder / "site_app.py"))
        self.orders, self.runs = application["orders"], application["runs"]

    def start(self, *options):
        command = [sys.executable, "-m", "stateward", "worker", "site_app:orders", "site_app:runs"]
        with (self.folder / "log").open("a") as log:
            worker = subprocess.Popen(
                [*command, "--interval", "20ms", *options], cwd=self.folder, stderr=log
            )
        self.workers.append(worker)
        return worker

    def notes(self, kind):
        lines = map(str.split, (self.folder / "notes").read_text().splitlines())
        return [words[1:] for words in lines if words[0] == kind]

    def log(self):
        return (self.folder / "log").read_text()

    def hold(self, id):
        """Until its slow action is under way."""
        self.orders.create(id)
        self.orders.send(id, "wait")
        eventually(lambda: [id] in self.notes("began"))

    def release(self):
        (self.folder / "go").touch()


@pytest.fixture
def make_site(tmp_path, monkeypatch):
    def make(store):
        monkeypatch.setenv("STORE", store)
        sites.append(Site(tmp_path))
        return sites[-1]

    sites = []
    yield make
    for site in sites:
        site.orders.close()
        site.runs.close()
        for worker in site.workers:
            worker.kill()
            worker.wait()


def test_workers_share_deadlines_actions_and_pipelines(make_site, sql_store):
    site = make_site(sql_store)
    for id in [*range(250), "exits", "two\nlines"]:
        site.orders.create(id, entered_at=0)
    for id in range(10):
        site.runs.start(id)
    assert site.notes("first") == []
    assert [worker.wait(120) for worker in [site.start("--once") for _ in range(2)]] == [0, 0]
    mails = [words for words in site.notes("mailed") if words[0].isdigit()]
    assert sorted(int(id) for id, _, _ in mails) == list(range(250))
    assert len({(pid, loop) for _, pid, loop in mails}) == len({pid for _, pid, _ in mails})
    assert Counter(run.state for run in site.runs.instances()) == {"completed": 10}
    assert len(site.notes("first")) == len(site.notes("second")) == 10
    assert [action.instance_id for action in site.orders.pending()] == ["exits"]
    for line in (
        "order `7`: after 1h, new -> done",
        "order `7`: ran mail",
        "`two\\nlines`: ran",
        "is parked",
    ):
        assert site.log().count(line) == 1


def test_sigterm_lets_a_running_action_end_and_begins_no_other(make_site, sql_store):
    site = make_site(sql_store)
    worker = site.start()
    site.hold("slow")
    site.orders.create("quick", entered_at=0)
    eventually(lambda: site.notes("mailed"))
    worker.terminate()
    eventually(lambda: "stopping" in site.log())
    site.release()
    assert worker.wait(60) == 0
    assert [(a.instance_id, a.action, a.failures) for a in site.orders.pending()] == [
        ("slow", "mail", 0)
    ]


def test_after_the_grace_period_an_action_is_left_to_another_worker(make_site, tmp_path):
    site = make_site(f"sqlite:///{tmp_path}/db")
    worker = site.start("--grace", "50ms")
    site.hold("slow")
    worker.send_signal(signal.SIGINT)
    assert (worker.wait(60), "cut off, to be run again: order `slow`" in site.log()) == (1, True)
    site.release()
    assert site.start("--once").wait(60) == 0
    assert (len(site.notes("began")), len(site.notes("mailed"))) == (2, 1)


def test_a_worker_outlasts_a_database_that_is_away(make_site, own_server):
    site = make_site(own_server.fresh())
    own_server.stop()
    assert site.start("--once").wait(60) == 2
    worker = site.start()
    eventually(lambda: "trying again" in site.log())
    own_server.start()
    site.hold("slow")
    own_server.stop()
    site.release()
    eventually(lambda: "the end of an action waits" in site.log())
    own_server.start()
    site.orders.create("later", entered_at=0)
    eventually(lambda: len(site.notes("mailed")) == 2)
    worker.terminate()
    assert (worker.wait(60), len(site.notes("began")), "Traceback" in site.log()) == (0, 1, False)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["site_app.py:order"], "not an Executor"),
        (["site_app.py:forgetful"], "in memory"),
        (["site_app.py:ordres"], "did you mean `orders`"),
        (["nowhere:orders"], "no module"),
        (["site_app.py:orders", "--interval", "soon"], "not a duration"),
    ],
)
def test_what_cannot_be_worked_on_is_explained(make_site, tmp_path, arguments, says):
    worker = [sys.executable, "-m", "stateward", "worker", *arguments]
    make_site(f"sqlite:///{tmp_path}/db")
    done = subprocess.run(worker, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, says in done.stderr) == (2, True)
