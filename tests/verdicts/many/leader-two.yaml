# fails rule-broken: the second worker to join leads as well
system: election
machines:
  worker:
    many: 3
    initial: offline
    states:
      offline: {on: {join: standby}}
      standby:
        on: {leave: gone}
        always: {when: how_many(worker.leading) < 2, to: leading}
      leading: {on: {leave: gone}}
      gone: {final: true}
rules: {one leader: {always: how_many(worker.leading) <= 1}}
