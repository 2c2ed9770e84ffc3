# A food order, with who may make each move. Of its 42 pairs of states, 9 are legal.
machine: order
initial: PLACED
events:
  accept: {by: restaurant}
  prepare: {by: restaurant}
  ready: {by: restaurant}
  pick_up: {by: courier}
  deliver: {by: courier}
  cancel: {by: [customer, system]}
states:
  PLACED:
    on: {accept: ACCEPTED, cancel: CANCELLED}
  ACCEPTED:
    on: {prepare: PREPARING, cancel: CANCELLED}
  PREPARING:
    on: {ready: READY, cancel: CANCELLED}
  READY:
    on: {pick_up: PICKED_UP, cancel: CANCELLED}
  PICKED_UP:
    on: {deliver: DELIVERED}
  DELIVERED: {final: true}
  CANCELLED: {final: true, entry: refund}
illegal:  # these stay illegal however the table is edited
  - [DELIVERED, CANCELLED]
  - [CANCELLED, DELIVERED]
rules:
  a cancelled order is not delivered:
    once: CANCELLED
    never: DELIVERED
  one refund at most:
    always: count(refund) <= 1
