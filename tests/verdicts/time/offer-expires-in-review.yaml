# fails rule-broken: the offer has expired before its review ends
machine: offer
initial: review
data: {expires_at: {type: int, initial: 60}}
states:
  review: {after: {1h: open}}
  open: {on: {accept: accepted}, after: {expires_at: expired}}
  accepted: {final: true}
  expired: {final: true}
rules: {can be accepted: {possible: accepted}}
