# fails stale-applied: order of price change and purchase decides the spawned amount
system: s
actors:
  psp: {fact: true, keyed: true, delivery: [unordered]}
machines:
  o:
    initial: open
    events:
      bought: {by: psp}
      upgraded: {by: psp}
    data:
      vip: {type: bool, initial: false}
    states:
      open:
        terminal: true
        on:
          upgraded: {set: {vip: true}}
          bought:
            spawn: {a: {free: vip}}
  a:
    initial: x
    many: 2
    data:
      free: {type: bool}
    states:
      x:
        always:
          - {to: gift, when: free}
          - billed
      gift: {final: true}
      billed: {final: true}
