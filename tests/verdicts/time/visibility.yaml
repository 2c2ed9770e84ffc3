# warns deadline-never-fires: the job is over, and the delete has come, before it is visible again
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
        after: {57s: {to: finished, send: queue.delete}}
      finished: {final: true}
rules: {never twice: {never: queue.visible}}
