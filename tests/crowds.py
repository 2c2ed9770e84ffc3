"""Generates systems with a `many` machine, and the same with its instances spelled out."""

import re
from copy import deepcopy

FAULTS = ["twice", "late", "unordered", "lost"]
ITEM_STATES, HUB_STATES = ["i1", "i2", "i3"], ["h0", "h1", "h2"]


def crowd(rng, making):
    """`making` is `at once`, `on demand` or `in turn`. Only the first two can be spelled out."""
    many = rng.choice([2, 2, 3])

    def maybe(probability, **parts):
        return {key.rstrip("_"): part for key, part in parts.items() if rng.random() < probability}

    def census():
        state = rng.choice(ITEM_STATES)
        options = [f"any(item.{state})", f"how_many(item.{state}) >= 2", "sum(item.n) > 1"]
        return rng.choice(options + [f"all(item.{state})"] * (making != "on demand"))

    def item_move():
        work = maybe(0.35, send="hub.ask") | maybe(0.2, set={"n": 1}) | maybe(0.2, do="work")
        return {"to": rng.choice(ITEM_STATES)} | work | maybe(0.15, when=census())

    def item_state():
        events = rng.sample(["go", "stop", "answer"], rng.randint(1, 2))
        others = maybe(0.25, after={f"{rng.randint(1, 2)}m": item_move()})
        if "answer" not in events:
            others |= rng.choice([{}, {"ignore": ["answer"]}, {"defer": ["answer"]}])
        return {"on": {event: item_move() for event in events}} | others

    def hub_move(event):
        work = maybe(0.6 * (event == "ask"), send="sender.answer")
        if event == "poke":
            work = maybe(0.3 * (making != "on demand"), send="item.answer")
            work |= maybe(0.8 * (making == "in turn"), spawn="item")
        return maybe(0.7, to=rng.choice(HUB_STATES)) | work | maybe(0.3, when=census())

    def hub_state():
        body = {
            "on": {
                event: hub_move(event) for event in rng.sample(["ask", "poke"], rng.randint(1, 2))
            }
        }
        return body | (maybe(0.3, defer=["ask"]) if "ask" not in body["on"] else {})

    item = {
        "many": many,
        "initial": "i0",
        "data": {"n": {"range": [0, 1], "initial": 0}},
        "events": {"go": {"by": "user"}, "stop": {"by": "bank"}, "answer": {"by": "hub"}},
        "states": {
            "i0": {"on": {"go": {"to": "i1", "send": "hub.ask", "do": "work"}}},
            "i1": item_state(),
            "i2": item_state(),
            "i3": {"final": True},
        },
    }
    hub = {
        "initial": "h0",
        "events": {"ask": {"by": "item"}, "poke": {"by": "clerk"}},
        "states": {"h0": hub_state(), "h1": hub_state(), "h2": {"terminal": True}},
    }
    if making != "on demand":
        hub["entry"] = [{"spawn": "item"}] * (many if making == "at once" else 1)
    if making == "in turn":
        item |= maybe(0.4, entry={"send": "hub.ask"})
    bank = {"delivery": rng.sample(FAULTS, rng.choice([0, 1, 1]))} | maybe(0.4, fact=True)
    claims = [f"{census()} and hub.{rng.choice(HUB_STATES)}", "count(item.work) > 2"]
    return {
        "system": "s",
        "actors": {
            "user": {"kind": "human"},
            "bank": bank,
            "clerk": maybe(0.2, count=2, delivery=["late"]),
        },
        "machines": {"hub": hub, "item": item},
        "rules": {"r": {rng.choice(["never", "never", "eventually"]): claims[0]}}
        | ({"c": {"never": claims[1]}} if making == "in turn" else {}),
    }


def spelled_out(definition):
    """With machines `item1`, `item2` and so on, and no `many`, `spawn`, `sender` or aggregate."""
    item, hub = (deepcopy(definition["machines"][name]) for name in ("item", "hub"))
    names = [f"item{n}" for n in range(1, item.pop("many") + 1)]
    if not hub.pop("entry", None):
        item["states"]["i0"]["terminal"] = True  # it does not exist yet
    hub["events"]["ask"]["by"] = names
    for on in (state.get("on", {}) for state in hub["states"].values()):
        if on.get("poke", {}).get("send"):
            on["poke"]["send"] = [f"{name}.answer" for name in names]
        if on.get("ask", {}).get("send"):
            on["ask"] = [on["ask"] | {"by": name, "send": f"{name}.answer"} for name in names]

    def expanded(call):
        sign = {"any": " or ", "all": " and "}.get(call[1], " + ")
        return f"({sign.join(f'{name}.{call[2]}' for name in names)})"

    def rewritten(part):
        if isinstance(part, dict):
            return {key: rewritten(value) for key, value in part.items()}
        if isinstance(part, list):
            return list(map(rewritten, part))
        return re.sub(r"(\w+)\(item\.(\w+)\)", expanded, part) if isinstance(part, str) else part

    return rewritten(definition | {"machines": {"hub": hub, **dict.fromkeys(names, item)}})
