# fails order-matters: machine's two facts swap, and the spawned invoice ends in another state
system: s
actors:
  p: {delivery: [unordered]}
machines:
  p:
    initial: x
    states:
      x:
        on: {up: {to: y, send: o.upgraded}}
      y:
        on: {buy: {to: z, send: o.bought}}
      z: {final: true}
  o:
    initial: open
    events:
      bought: {by: p, fact: true}
      upgraded: {by: p, fact: true}
    data:
      vip: {type: bool, initial: false}
    states:
      open:
        terminal: true
        on:
          upgraded: {set: {vip: true}}
          bought:
            - {when: not vip, spawn: invoice}
            - {}
  invoice:
    initial: x
    many: 2
    states:
      x: {final: true, entry: charge}
