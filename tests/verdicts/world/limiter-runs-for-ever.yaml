# passes: a region that only restarts itself is no end, beside one that never ends
machine: limiter
parallel: true
states:
  window:
    states:
      counting: {after: {1m: counting}}
  gate:
    states:
      open: {on: {flood: shut}}
      shut: {after: {10s: open}}
