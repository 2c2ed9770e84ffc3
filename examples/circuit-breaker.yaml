# A circuit breaker: the third failure in a row opens it, and after 30 s it lets one call try.
# It has no end, so it is not expected to finish.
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
  open:
    after: {30s: half_open}
  half_open:
    on:
      success: {to: closed, set: {failures: 0}}
      failure: open
rules:
  the breaker can close again:
    once: open
    possible: closed
