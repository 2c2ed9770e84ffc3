# Money is set aside while a refund is on its way. The attempts have no bearing on it.
system: shop
actors:
  buyer: {kind: human}
  bank: {delivery: [twice, late, unordered], keyed: true, fact: true}
machines:
  order:
    initial: open
    data:
      total: {type: decimal, min: 0.50}
      returned: {type: decimal, min: 0, initial: 0}
      held: {type: decimal, min: 0, initial: 0}
    events:
      pay: {by: buyer}
      claim: {by: buyer, with: {amount: {type: decimal, min: 0.01}}}
      charged: {by: attempt}
      settled: {by: refund, with: {amount: {type: decimal}}}
      bounced: {by: refund, with: {amount: {type: decimal}}}
    ignore: [charged]
    states:
      open: {on: {pay: {spawn: attempt}, charged: paid}, after: {30m: expired}}
      paid:
        terminal: true
        on:
          claim:
            when: returned + held + event.amount <= total
            set: {held: held + event.amount}
            spawn: {refund: {amount: event.amount}}
          settled: {set: {returned: returned + event.amount, held: held - event.amount}}
          bounced: {set: {held: held - event.amount}}
      expired: {final: true}
  attempt:
    many: 2
    initial: pending
    events: {worked: {by: bank}, failed: {by: bank}}
    states:
      pending: {on: {worked: {to: done, send: order.charged}, failed: declined}}
      done: {final: true}
      declined: {final: true}
  refund:
    many: 2
    initial: pending
    data: {amount: {type: decimal}}
    events: {worked: {by: bank}, failed: {by: bank}}
    states:
      pending:
        on:
          worked: {to: done, send: {order.settled: {amount: amount}}}
          failed: {to: declined, send: {order.bounced: {amount: amount}}}
      done: {final: true}
      declined: {final: true}
rules:
  within the total: {always: order.returned <= order.total}
