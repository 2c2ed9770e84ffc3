# Three seats, which can be held for ten minutes, paid for, and refunded one by one.
machine: booking
initial: open
actors:
  customer: {kind: human}
  provider: {keyed: true, fact: true}
  support: {keyed: true}
data:
  seats: {range: [0, 3], initial: 0}
events:
  hold: {by: customer}
  cancel: {by: customer}
  paid: {by: provider}
  refund: {by: support, with: {count: {range: [1, 3]}}}
late:
  paid: {do: return_payment}
states:
  open:
    on: {hold: held, cancel: cancelled}
  held:
    on:
      paid: {to: confirmed, set: {seats: 3}, do: send_tickets}
      cancel: cancelled
    after: {10m: expired}
  confirmed:
    terminal: true
    on:
      refund: {when: event.count <= seats, set: {seats: seats - event.count}, do: pay_back}
  cancelled: {final: true, entry: free_seats}
  expired: {final: true, entry: free_seats}
rules:
  one set of tickets: {always: count(send_tickets) <= 1}
