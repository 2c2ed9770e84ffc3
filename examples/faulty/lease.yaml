# Faulty: a renewal that is sent at 10 seconds and takes 25 comes after the lease has run out.
# finds: illegal-pair server.reassigned & worker.running
system: job_lease
actors:
  worker: {max_delay: 25s}
machines:
  server:
    initial: leased
    events:
      renew: {by: worker}
      release: {by: worker}
    states:
      leased:
        on: {renew: leased, release: free}
        after: {30s: reassigned}
      free: {final: true}
      reassigned: {final: true, ignore: [renew, release]}
  worker:
    initial: running
    states:
      running:
        on: {finish: {to: finished, send: server.release}}
        after: {10s: {to: running, send: server.renew}}
      finished: {final: true}
illegal:
  - [server.reassigned, worker.running]
