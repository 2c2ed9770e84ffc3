# Faulty: the smallest seat hold. A payment that arrives after the deadline is refused.
# finds: fact-dropped paid
machine: seat_hold
initial: held
actors:
  provider: {delivery: [late]}
events:
  paid: {by: provider, fact: true}  # the money has moved, so this must not be refused
states:
  held: {on: {paid: confirmed}, after: {8m: expired}}
  confirmed: {final: true}
  expired: {final: true}
