# passes: with two plain machines the first written goes first
system: s
machines:
  o:
    initial: shut
    states:
      shut: {on: {open: opened}}
      opened: {final: true}
  a:
    initial: w
    states:
      w: {always: {to: r, when: o.opened and not b.r}}
      r: {on: {fin: d}}
      d: {final: true}
  b:
    initial: w
    states:
      w: {always: {to: r, when: o.opened and not a.r}}
      r: {on: {fin: d}}
      d: {final: true}
rules:
  fifo: {never: b.r and a.w}
