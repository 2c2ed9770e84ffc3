# passes: five retries, beyond many + 2; must not be an error
system: s
actors:
  u: {kind: human}
machines:
  o:
    initial: n
    events:
      gave_up: {by: a}
      won: {by: a}
    states:
      n:
        on:
          go:
            to: w
            spawn: {a: {k: 1}}
      w: {on: {gave_up: bad, won: good}}
      bad: {final: true}
      good: {final: true}
  a:
    initial: x
    many: 2
    data:
      k: {range: [1, 5]}
    states:
      x:
        on: {ok: {to: y, by: u, send: o.won}}
        after:
          1m:
            - to: y
              when: k < 5
              spawn: {a: {k: k + 1}}
            - {to: y, send: o.gave_up}
      y: {final: true}
