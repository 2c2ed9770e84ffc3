# fails rule-broken: a declared guard may differ between instances on one broadcast
system: s
machines:
  o:
    initial: n
    states:
      n:
        on:
          go:
            to: d
            spawn: a
            then:
              - {spawn: a}
      d: {final: true}
  a:
    initial: x
    many: 2
    guards: [stock]
    states:
      x:
        always:
          - {to: y, when: stock}
          - z
      y: {final: true}
      z: {final: true}
rules:
  r: {never: any(a.y) and any(a.z)}
