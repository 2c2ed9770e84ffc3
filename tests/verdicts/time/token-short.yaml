# fails rule-broken: a token may last only half an hour
machine: token
initial: valid
data:
  expires: {range: [1800, 86400]}
states:
  valid:
    after: {expires: expired}
    initial: new
    states:
      new: {after: {50m: {to: refreshing, do: refresh}}}
      refreshing: {}
  expired: {final: true}
rules: {refreshed first: {never: expired and not ran(refresh)}}
