# A payment whose webhooks come late, twice, out of order, under a second id, or never.
machine: payment
initial: pending
actors:
  stripe: {like: stripe, keyed: true}
events:
  succeeded: {by: stripe}
  refunded: {by: stripe}
data:
  given_back: {type: bool, initial: false}
ignore: [succeeded, refunded]  # a copy under a new id
states:
  pending:
    on: {succeeded: paid}
    defer: [refunded]
    after: {1d: abandoned}
  paid:
    terminal: true
    entry: fulfil
    on: {refunded: returned}
  returned: {final: true, entry: revoke}
  abandoned:
    final: true
    late:
      succeeded: {when: not given_back, set: {given_back: true}, do: refund}
