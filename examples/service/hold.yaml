# The seat hold of app.py. A customer's requests are fenced: each says which version it is for,
# so a click in an old browser tab changes nothing.
machine: seat_hold
initial: held
actors:
  customer: {kind: human, delivery: [twice, late, lost], keyed: true, fenced: true}
  provider: {kind: service, delivery: [twice, late, lost], keyed: true}
events:
  paid: {by: provider, fact: true}
  extend: {by: customer}
  cancel: {by: customer}
data:
  seats: {range: [1, 8]}
actions:
  refund: {retry: {attempts: 8, backoff: 10s}}
late:
  paid: {do: refund, reason: the hold was over}
states:
  held:
    after: {8m: expired}
    on: {paid: confirmed, cancel: released, extend: extended}
  extended:
    after: {8m: expired}
    on: {paid: confirmed, cancel: released}
  confirmed: {final: true, entry: issue_tickets}
  released: {final: true, entry: free_seats}
  expired: {final: true, entry: free_seats}
