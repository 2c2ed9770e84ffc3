# A booking. Of its 12 pairs of states, 3 are legal.
# A guest may never confirm, so a deadline ends the hold.
machine: booking
initial: HELD
actors:
  guest: {kind: human}
events:
  confirm: {by: guest}
  cancel: {by: guest}
states:
  HELD:
    on: {confirm: CONFIRMED}
    after: {15m: EXPIRED}
  CONFIRMED:
    terminal: true
    on: {cancel: CANCELLED}
  EXPIRED: {final: true}
  CANCELLED: {final: true}
