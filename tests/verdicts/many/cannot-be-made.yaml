# fails out-of-range: entry copies a negative price less fee
system: s
machines:
  o:
    initial: n
    data:
      price: {range: [0, 2], initial: 2}
    states:
      n:
        on:
          free: {to: d, set: {price: 0}}
      d: {final: true}
  a:
    initial: x
    many: 2
    data:
      p: {range: [0, 2], initial: 0}
    states:
      x:
        entry: {set: {p: o.price - 1}}
        on: {buy: y}
      y: {final: true}
