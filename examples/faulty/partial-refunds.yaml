# Faulty: refunds are held to what was authorised, and not to what was captured.
# finds: rule-broken never refund more than was captured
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
        when: refunded + event.amount <= total
        set: {refunded: refunded + event.amount}
        do: pay_back
    after: {30d: settled}
  settled: {final: true}
rules:
  never capture more than was authorised: {always: captured <= total}
  never refund more than was captured: {always: refunded <= captured}
