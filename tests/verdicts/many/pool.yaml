# passes: a job that comes too early is kept, and the answer still goes to the one that asked
system: pool
actors: {client: {kind: human}}
machines:
  connection:
    initial: idle
    states:
      idle: {terminal: true, on: {acquire: {to: lent, send: sender.granted}}}
      lent: {on: {release: idle}, defer: [acquire]}
  job:
    many: 2
    initial: new
    events: {submit: {by: client}}
    states:
      new: {on: {submit: {to: waiting, send: connection.acquire}}}
      waiting: {on: {granted: running}}
      running: {after: {1m: {to: finished, send: connection.release}}}
      finished: {final: true}
rules: {one at a time: {always: how_many(job.running) <= 1}}
