# An order with any number of payment attempts, and of partial refunds.
system: checkout
actors:
  shopper: {kind: human, keyed: true}  # or a double click would pay twice
  staff: {kind: human, keyed: true}
  provider: {delivery: [twice, late], fact: true, keyed: true}
machines:
  order:
    initial: open
    data:
      total: {type: decimal, min: 0.01}
    events:
      pay: {by: shopper}
      refund: {by: staff, with: {amount: {type: decimal, min: 0.01}}}
    states:
      open:
        on:
          pay: {spawn: attempt}
          charged: {to: paid, do: ship}
        after: {1h: lapsed}
      paid:
        terminal: true
        on:
          refund:
            when: sum(payout.amount) + event.amount <= total
            spawn: {payout: {amount: event.amount}}
        late: {charged: {send: sender.unwanted}}
      lapsed:
        final: true
        late: {charged: {send: sender.unwanted}}
  attempt:
    many: 2
    initial: pending
    events:
      succeeded: {by: provider}
      declined: {by: provider}
    states:
      pending:
        entry: create_payment
        on:
          succeeded: {to: charged, send: order.charged}
          declined: failed
      charged:
        terminal: true
        on: {unwanted: {to: voided, do: void_payment}}
      voided: {final: true}
      failed: {final: true}
  payout:
    many: 2
    initial: pending
    data:
      amount: {type: decimal, min: 0.01}
    events:
      settled: {by: provider}
    states:
      pending: {entry: pay_back, on: {settled: sent}}
      sent: {final: true}
rules:
  a second charge is given back:
    once: how_many(attempt.charged) >= 2
    eventually: how_many(attempt.charged) <= 1
  never refund more than was paid:
    always: sum(payout.amount) <= order.total
