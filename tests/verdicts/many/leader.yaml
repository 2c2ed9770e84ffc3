# passes: a worker takes the lead only while no other has it
system: election
machines:
  worker:
    many: 3
    initial: offline
    states:
      offline: {on: {join: standby}}
      standby:
        on: {leave: gone}
        always: {when: not any(worker.leading), to: leading}
      leading: {on: {leave: gone}}
      gone: {final: true}
rules: {one leader: {always: how_many(worker.leading) <= 1}}
