# passes: the refresh comes before the expiry that an input sets
machine: token
initial: valid
data:
  expires: {range: [3600, 86400]}
states:
  valid:
    after: {expires: expired}
    initial: new
    states:
      new: {after: {50m: {to: refreshing, do: refresh}}}
      refreshing: {}
  expired: {final: true}
rules: {refreshed first: {never: expired and not ran(refresh)}}
