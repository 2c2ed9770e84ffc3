# Faulty: nothing links the two machines, so a parcel can ship before it is paid for.
# ../payment-with-delivery.yaml is the repair.
# finds: rule-broken no shipping before payment
system: shop
machines:
  payment: ../payment.yaml
  delivery:
    initial: WAITING
    states:
      WAITING:
        on: {pack: PACKED, drop: DROPPED}
      PACKED:
        on:
          ship: SHIPPED
          drop: DROPPED
      SHIPPED:
        on: {deliver: DELIVERED}
      DELIVERED: {final: true}
      DROPPED: {final: true}
rules:
  no shipping before payment:
    never: delivery.SHIPPED and not (payment.SUCCEEDED or payment.REFUNDED)
