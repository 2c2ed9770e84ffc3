# fails rule-broken: bare name inside any over another machine
system: s
machines:
  a:
    initial: x
    many: 2
    data:
      v: {range: [0, 2], initial: 0}
    states:
      x:
        on:
          up: {to: y, set: {v: 1}}
      y: {final: true}
    rules:
      r: {never: y and any(b.v > v)}
  b:
    initial: x
    many: 2
    data:
      v: {range: [0, 2], initial: 0}
    states:
      x:
        on:
          up: {to: y, set: {v: 2}}
      y: {final: true}
