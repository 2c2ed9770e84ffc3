# fails rule-broken: the trace skips most of the 900 polls
machine: export
initial: waiting
states:
  waiting:
    after: {1h: timed_out}
    initial: asking
    states:
      asking: {entry: poll, after: {1s: pausing}}
      pausing: {after: {3s: asking}}
  timed_out: {final: true}
rules: {in time: {never: timed_out}}
