"""Systems with `many` machines, for the tests of all that runs or reads them."""

from stateward.spec.loading.load import load_text

ORDER = """\
system: shop
actors:
  shopper: {kind: human}
  provider: {fact: true}
machines:
  order:
    initial: open
    data: {paid: {type: decimal, initial: 0}}
    events:
      pay: {by: shopper, with: {amount: {type: decimal}}}
      settled: {with: {amount: {type: decimal}}}
    states:
      open:
        on:
          pay: {spawn: {attempt: {amount: event.amount}}}
          settled: {set: {paid: paid + event.amount}, send: sender.booked}
          cancel: cancelled
      cancelled: {final: true}
  attempt:
    many: 2
    initial: pending
    data: {amount: {type: decimal}}
    events: {succeeded: {by: provider}, declined: {by: provider}}
    actions: {charge: {on_error: declined}}
    states:
      pending:
        entry: charge
        on:
          succeeded: {to: charged, send: {order.settled: {amount: amount}}}
          declined: failed
        after: {10m: {to: failed, do: void}}
        always: {when: order.cancelled, to: failed}
      charged: {on: {booked: {to: done, do: receipt}}}
      done: {final: true}
      failed: {final: true}
"""
VENUE = """\
system: venue
actors: {person: {kind: human}}
machines:
  stock:
    initial: closed
    data: {free: {range: [0, 2], initial: 2}}
    states:
      closed: {on: {open: selling}, defer: [hold]}
      selling:
        terminal: true
        on:
          hold:
            - {when: free > 0, set: {free: free - 1}, send: sender.held}
            - {send: sender.sold_out}
  buyer:
    many: 3
    initial: new
    events: {choose: {by: person}, pay: {by: person}, leave: {by: person, fenced: true}}
    states:
      new: {on: {choose: {to: asking, send: stock.hold}}}
      asking: {on: {held: holding, sold_out: gone, leave: gone}, defer: [pay]}
      holding: {on: {pay: seated}}
      seated: {final: true}
      gone: {final: true}
rules:
  never oversold: {always: how_many(buyer.seated) <= 2}
"""
BATCH = """\
system: batch
actors: {runner: {fact: true}}
machines:
  task:
    initial: running
    events: {add: {with: {size: {range: [1, 400]}}}}
    states:
      running:
        entry: [{spawn: item}, {spawn: item}]
        on:
          add: {when: sum(item.size) + event.size <= 500, spawn: {item: {size: event.size}}}
        always:
          - {when: how_many(item.broken) > 2, to: failed}
          - {when: all(item.done), to: succeeded}
      succeeded: {final: true}
      failed: {final: true}
  item:
    many: 3
    initial: busy
    data: {size: {range: [0, 400], initial: 1}}
    events: {ok: {by: runner}, error: {by: runner}}
    states:
      busy: {on: {ok: done, error: broken}}
      done: {final: true}
      broken: {final: true}
"""
IMPORT = """\
system: import
machines:
  file:
    initial: splitting
    data: {rows: {range: [1, 1000]}, made: {range: [0, 1000], initial: 0}}
    states:
      splitting:
        always: [{when: made < rows, to: counting, spawn: row}, running]
      counting: {always: {to: splitting, set: {made: made + 1}}}
      running: {always: {when: all(row.done), to: done}}
      done: {final: true}
  row: {many: 2, initial: queued, states: {queued: {on: {finish: done}}, done: {final: true}}}
rules:
  few are made: {never: file.made == 2 and file.running and how_many(row.queued) > 2}
  few are done: {always: how_many(row.done) <= 30}
"""


def spec(text, *edits):
    """Each edit is a text and what replaces it."""
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    (found,) = load_text(text, "sample.yaml")
    return found


def pay(shop, amount=1, **options):
    return shop.send("o", "order.pay", by="shopper", payload={"amount": amount}, **options)
