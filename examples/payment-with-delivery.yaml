# Payment and delivery as two machines, in place of one status for every combination.
# A guard links them, and a rule checks that the guard is enough.
system: shop
machines:
  payment: payment.yaml
  delivery:
    initial: WAITING
    states:
      WAITING:
        on: {pack: PACKED, drop: DROPPED}
      PACKED:
        on:
          ship: {to: SHIPPED, when: payment.SUCCEEDED}
          drop: DROPPED
      SHIPPED:
        on: {deliver: DELIVERED}
      DELIVERED: {final: true}
      DROPPED: {final: true}
rules:
  no shipping before payment:
    never: delivery.SHIPPED and not (payment.SUCCEEDED or payment.REFUNDED)
