# passes: a poll every 250ms inside a month costs no more than a slow one
machine: provisioning
initial: waiting
actors: {cloud: {delivery: [lost]}}
events: {ready: {by: cloud}}
states:
  waiting:
    on: {ready: up}
    after: {30d: failed}
    initial: asking
    states:
      asking: {after: {250ms: pausing}}
      pausing: {after: {750ms: asking}}
  up: {final: true}
  failed: {final: true}
