# fails rule-broken: 58s and 2s of delay meet the deadline, which goes first
system: queue_job
actors: {worker: {max_delay: 2s}}
machines:
  queue:
    initial: hidden
    events: {delete: {by: worker}}
    states:
      hidden: {on: {delete: gone}, after: {60s: visible}}
      visible: {terminal: true, ignore: [delete]}
      gone: {final: true}
  worker:
    initial: working
    states:
      working:
        on: {finish: {to: finished, send: queue.delete}}
        after: {58s: {to: finished, send: queue.delete}}
      finished: {final: true}
rules: {never twice: {never: queue.visible}}
