# A payment that is captured in parts, and refunded in parts for 30 days. The check holds for every
# amount, though requests may be resent, and a refund may be slow to arrive.
machine: card_payment
initial: authorised
actors:
  merchant: {delivery: [twice], keyed: true}
  support: {delivery: [twice, late], keyed: true}
data:
  total: {type: decimal, min: 0.01}
  captured: {type: decimal, min: 0, initial: 0}
  refunded: {type: decimal, min: 0, initial: 0}
events:
  capture: {by: merchant, with: {amount: {type: decimal, min: 0.01}}}
  close: {by: merchant}
  refund: {by: support, with: {amount: {type: decimal, min: 0.01}}}
states:
  authorised:
    on:
      capture:
        when: captured + event.amount <= total
        set: {captured: captured + event.amount}
        do: charge
      close: refundable
    after: {7d: refundable}
  refundable:
    on:
      refund:
        when: refunded + event.amount <= captured
        set: {refunded: refunded + event.amount}
        do: pay_back
    after: {30d: settled}
  settled: {final: true}
rules:
  never capture more than was authorised: {always: captured <= total}
  never refund more than was captured: {always: refunded <= captured}
