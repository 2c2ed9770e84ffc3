"""Senders and a faulty network around a real instance, as docs/checking.md tells of them.

It shares nothing with the checked world but the step function, so it can tell if that is too small.
"""

from collections import defaultdict
from itertools import count

from stateward.spec.semantics.instance import Charts, Instance, receipt_for
from stateward.spec.semantics.requests import Request, inputs
from stateward.spec.semantics.senders import Senders

IN_FLIGHT = 2


class Network:
    def __init__(self, spec, rng):
        self.spec, self.rng, self.now, self.numbers = spec, rng, 0.0, count(1)
        self.queues, self.copies, self.receipts = defaultdict(list), {}, {}
        self.instance = Instance(Charts(spec), {}, self.guard, relay=False)
        self.instance.create({name: self.value(v.domain) for name, v in inputs(spec).items()}, 0.0)
        self.post()

    def guard(self, *_):
        return self.verdict

    verdict = True

    def value(self, domain):
        return self.rng.choice(domain.values or [v for v in (0, 1, 2, -1, 7) if v in domain])

    @property
    def is_within_bounds(self):
        kept = (timed.deferred for timed in self.instance.machines.values())
        return all(len(queue) <= IN_FLIGHT for queue in (*self.queues.values(), *kept))

    def step(self):
        self.verdict = self.rng.random() < 0.5
        self.rng.choice(
            [self.send, self.send, self.deliver, self.deliver, self.repeat, self.wait]
        )()
        self.post()

    def post(self):
        """Queue what the machines have sent, and the failures of some of their actions."""
        for change in self.instance.changes:
            sender = change.chart.machine
            for name, message in change.step.sends:
                request = self.request(name, message.event, sender.name, dict(message.payload))
                self.queues[sender.name, name].append(request._replace(seen=None))
            for action in (sender.actions[name] for name in change.step.actions):
                if action.on_error and self.rng.random() < 0.5:
                    event = self.spec.qualified(sender, action.on_error)
                    key = f"k{next(self.numbers)}"
                    self.queues[None, sender.name].append(Request(event, sender.name, key=key))
        self.instance.changes.clear()

    def request(self, name, event, by, payload):
        machine, number = self.spec.machines[name], next(self.numbers)
        if field := self.spec.ordered_by(by):
            payload[field] = number // 4 if self.spec.actors[by].ties else number
        is_keyed = self.instance.charts[name].needs(machine.events[event], by, "keyed")
        key, seen = f"k{number}" if is_keyed else None, self.instance.machines[name].version
        return Request(self.spec.qualified(machine, event), by, payload, key, seen)

    def faults(self, actor):
        return (self.spec.actors[actor].delivery or ()) if actor in self.spec.actors else ()

    def send(self):
        name, by = self.rng.choice([*self.spec.machines]), self.rng.choice(["p", "q", "anyone"])
        machine, queue, faults = self.spec.machines[name], self.queues[by, name], self.faults(by)
        event = self.rng.choice([*machine.events.values()])
        payload = {field: self.value(domain) for field, domain in event.fields.items()}
        data = self.instance.machines[name].state.data
        payload |= {field: data[variable] for field, variable in event.echoes.items()}
        request = self.request(name, event.name, by, payload)
        if queue and not self.may_run_ahead(name, [*queue, request]):
            return
        if self.would_be_taken(name, [*queue, request]):
            queue.append(request)
            if not {"late", "unordered"} & set(faults):
                self.arrive((by, name), 0)

    def may_run_ahead(self, name, requests):
        by, chart = requests[0].by, self.instance.charts[name]
        events = [chart.event(self.instance.charts.address(r.event)[1]) for r in requests]
        reports = "late" in self.faults(by) and all(self.spec.trait(e, by, "fact") for e in events)
        return (
            len(requests) <= IN_FLIGHT
            and ("unordered" in self.faults(by) or reports)
            and not chart.needs(events[-1], by, "fenced")
            and not self.instance.charts.watchers
        )

    def would_be_taken(self, name, requests):
        """Whether the last would take a move of its sender's own, after the others."""
        trial = Instance(self.instance.charts, self.instance.machines, self.guard, relay=False)
        for request in requests:
            trial.changes.clear()
            trial.handle(request, self.now)
        senders = Senders(self.spec, self.spec.machines[name])
        chosen = trial.changes[0].step.chosen if trial.changes else ()
        return any(t.kind == "on" and requests[-1].by in senders.of(t) for t in chosen)

    def deliver(self):
        if busy := [channel for channel, queue in self.queues.items() if queue]:
            channel = self.rng.choice(busy)
            faults, queue = self.faults(channel[0]), self.queues[channel]
            if "lost" in faults and self.rng.random() < 0.2:
                del queue[self.rng.randrange(len(queue))]
            else:
                self.arrive(channel, self.rng.randrange(len(queue)) if "unordered" in faults else 0)

    def arrive(self, channel, place):
        request, actor = self.queues[channel][place], self.spec.actors.get(channel[0])
        outcome = self.handle(request, in_order=channel[0] is None)
        if outcome.ok or not (actor and actor.until_ok):
            del self.queues[channel][place]
        is_copied = {"twice", "rekeyed"} & set(self.faults(channel[0]))
        if is_copied and outcome in ("applied", "ignored", "deferred"):
            self.copies[channel] = request

    def repeat(self):
        if self.copies:
            channel, request = self.rng.choice([*self.copies.items()])
            if request.key and "rekeyed" in self.faults(channel[0]):
                request = request._replace(key=f"k{next(self.numbers)}")
            self.handle(request)

    def handle(self, request, in_order=False):
        receipt = self.receipts.get(request.key)
        answer = self.instance.handle(request, self.now, receipt, in_order=in_order)
        if receipt := receipt_for(self.instance.charts, request, answer):
            self.receipts[request.key] = receipt
        return answer.outcome

    def wait(self):
        soonest = self.instance.next_deadline()
        self.now = min(self.now + self.rng.choice([10, 600]), soonest[0] if soonest else 1e9)
        self.instance.advance(self.now)
