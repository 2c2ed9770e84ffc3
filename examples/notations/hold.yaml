# The diagram stays the source. These lines add what a diagram cannot say.
from: hold.mmd
actors:
  provider: {delivery: [twice, late], keyed: true}
events:
  paid: {by: provider, fact: true}
states:
  expired: {late: {paid: {do: refund}}}
