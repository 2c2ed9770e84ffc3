# passes: twelve instalments by timer always end
system: s
machines:
  o:
    initial: run
    data:
      n: {range: [0, 12], initial: 0}
    states:
      run:
        after:
          30d:
            - {to: over, when: n == 12}
            - {to: run, set: {n: n + 1}, spawn: a}
      over: {final: true}
  a:
    initial: x
    many: 2
    states:
      x: {final: true, entry: charge}
