# A payment of 100 through Stripe Checkout, which the shop may refund in parts.
machine: payment
initial: waiting
actors:
  stripe: {like: stripe, keyed: true}
  shop: {delivery: [twice], keyed: true}
data:
  captured_amount: {range: [0, 100], initial: 0}
events:
  paid: {by: stripe}
  refund: {by: shop, with: {amount: {values: [40, 60, 100]}}}
ignore: paid
states:
  waiting:
    terminal: true  # the customer may never pay
    on:
      paid: {to: confirmed, set: {captured_amount: 100}, do: signal_confirmed}
  confirmed:
    terminal: true
    on:
      refund:
        when: event.amount <= captured_amount
        set: {captured_amount: captured_amount - event.amount}
        do: stripe_refund
    always: {when: captured_amount == 0, to: refunded}
  refunded: {final: true}
