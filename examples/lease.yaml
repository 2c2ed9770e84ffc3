# A worker holds a lease for 30 seconds at a time, and renews it every 10. The network may take up to
# 15 seconds, which leaves 5 to spare. The server must never hand the job on while the worker runs it.
system: job_lease
actors:
  worker: {max_delay: 15s}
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
allow:
  - {code: deadline-never-fires, machine: server, because: it is there for a worker that has crashed}
