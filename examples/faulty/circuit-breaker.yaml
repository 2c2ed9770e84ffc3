# Faulty: nothing leads from `open` to `half_open`, so once the breaker opens it never closes.
# ../circuit-breaker.yaml is the repair.
# finds: unreachable-state half_open
# finds: rule-broken the breaker can close again
machine: circuit_breaker
initial: closed
data:
  failures: {range: [0, 3], initial: 0}
states:
  closed:
    on:
      success: {set: {failures: 0}}
      failure:
        - {when: failures >= 2, to: open, set: {failures: failures + 1}}
        - {set: {failures: failures + 1}}
  open: {}
  half_open:
    on:
      success: {to: closed, set: {failures: 0}}
      failure: open
rules:
  the breaker can close again:
    once: open
    possible: closed
