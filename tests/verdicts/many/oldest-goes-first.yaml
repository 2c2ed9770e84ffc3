# passes: of the instances that wait, the oldest goes first
system: s
machines:
  o:
    initial: new
    states:
      new:
        on:
          go:
            to: shut
            spawn: {a: {k: 1}}
            then:
              - spawn: {a: {k: 2}}
      shut: {on: {open: opened}}
      opened: {final: true}
  a:
    initial: w
    many: 2
    data:
      k: {range: [1, 2]}
    states:
      w: {always: {to: r, when: o.opened and not any(a.r)}}
      r: {after: {1m: d}}
      d: {final: true}
rules:
  fifo: {never: any(a.r and a.k == 2) and any(a.w and a.k == 1)}
