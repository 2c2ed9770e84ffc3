# passes: a refund window, a late and repeating bank, and a ledger that is sent each settlement
system: shop
actors:
  bank: {delivery: [twice, late, lost], keyed: true, fact: true}
  support: {delivery: [twice], keyed: true, kind: human}
machines:
  payment:
    initial: paid
    data:
      captured: {type: decimal, min: 0.01}
      requested: {type: decimal, min: 0, initial: 0}
      refunded: {type: decimal, min: 0, initial: 0}
    events:
      refund: {by: support, with: {amount: {type: decimal, min: 0.01}}}
      settled: {by: bank, with: {amount: {type: decimal, min: 0.01}}}
    states:
      paid:
        on:
          refund:
            when: requested + event.amount <= captured
            set: {requested: requested + event.amount}
            do: ask_bank
          settled:
            - when: refunded + event.amount <= requested
              set: {refunded: refunded + event.amount}
              send: {ledger.book: {amount: event.amount}}
            - do: alert
        after: {30d: closed}
      closed:
        terminal: true
        late:
          settled:
            - when: refunded + event.amount <= requested
              set: {refunded: refunded + event.amount}
              send: {ledger.book: {amount: event.amount}}
            - do: alert
  ledger:
    initial: open
    data: {booked: {type: decimal, initial: 0}}
    events: {book: {by: payment, with: {amount: {type: decimal, min: 0.01}}}}
    states:
      open: {on: {book: {set: {booked: booked + event.amount}}}, after: {90d: archived}}
      archived: {terminal: true, late: {book: {set: {booked: booked + event.amount}}}}
rules:
  capped: {always: payment.refunded <= payment.captured}
  booked: {always: ledger.booked <= payment.refunded}
  order: {never: ledger.archived and payment.paid}
