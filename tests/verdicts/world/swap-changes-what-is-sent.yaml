# fails stale-applied: order decides the payload sent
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
            send: {a.bill: {free: vip}}
  a:
    initial: x
    events:
      bill:
        by: o
        with: {free: {type: bool}}
    states:
      x:
        terminal: true
        on:
          bill:
            - {when: event.free, do: gift}
            - {do: charge}
