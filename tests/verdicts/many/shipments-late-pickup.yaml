# fails fact-dropped: the carrier collects a parcel that was just stopped
system: shipping
actors: {carrier: {delivery: [late], fact: true}, customer: {kind: human}}
machines:
  order:
    initial: packing
    events: {cancel: {by: customer}}
    states:
      packing:
        entry: [{spawn: parcel}, {spawn: parcel}]
        on: {cancel: {to: cancelled, send: parcel.stop}}
        always: {when: all(parcel.delivered), to: complete}
      cancelled: {final: true}
      complete: {final: true}
  parcel:
    many: 2
    initial: waiting
    events: {collected: {by: carrier}, arrived: {by: carrier}}
    states:
      waiting: {on: {collected: moving, stop: stopped}}
      moving: {on: {arrived: delivered, stop: recalled}}
      stopped: {terminal: true, ignore: [arrived]}
      recalled: {final: true, ignore: [arrived]}
      delivered: {final: true}
    rules:
      stopped in time: {once: order.cancelled and waiting, eventually: not waiting}
