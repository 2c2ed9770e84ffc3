# fails duplicate-applied: a resent `missing` ships one more parcel than `many` has room for
system: s
actors:
  p: {fact: true, delivery: [twice]}
machines:
  o:
    initial: open
    events:
      paid: {by: shopper}
      missing: {by: p}
    states:
      open:
        on: {paid: {to: ok, spawn: ship}}
      ok:
        terminal: true
        on: {missing: {spawn: ship}}
  ship:
    initial: x
    many: 2
    states:
      x: {final: true, entry: dispatch}
