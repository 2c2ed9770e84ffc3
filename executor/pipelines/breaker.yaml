# A step's circuit breaker. The step's own `failures` and `reset` take the place of 3 and 30s.
machine: circuit_breaker
initial: closed
data:
  left: {range: [1, 3], initial: 3}  # failures until it opens
  trying: {type: bool, initial: false}
ignore: [success, failure]  # of calls that began before it opened
states:
  closed:
    entry: {set: {left: 3}}
    on:
      success: closed
      failure: [{when: left > 1, set: {left: left - 1}}, open]
  open:
    after: {30s: half_open}
  half_open:
    entry: {set: {trying: false}}
    on:
      try: {when: not trying, set: {trying: true}}
      success: {to: closed, when: trying}
      failure: {to: open, when: trying}
    after: {30s: half_open}  # the one call that it let through may never report
rules:
  it can close again: {once: open, possible: closed}
