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
      try: {}  # it closed after the caller had looked
      success: closed
      failure: [{when: left > 1, set: {left: left - 1}}, open]
  open:
    entry: {set: {trying: false}}
    after: {30s: half_open}
  half_open:
    on:
      try: {to: half_open, when: not trying, set: {trying: true}}
      success: {to: closed, when: trying}
      failure: {to: open, when: trying}
    after:  # the one call that it let through may never report
      30s: {when: trying, set: {trying: false}}
rules:
  it can close again: {once: open, possible: closed}
