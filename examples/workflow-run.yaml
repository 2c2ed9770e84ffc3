# One run of a workflow engine: 6 states and 7 moves.
# `failed` is terminal rather than final: a run may rest there for good, or be resumed.
machine: workflow_run
initial: pending
states:
  pending:
    on: {initial_start: in_progress}
  in_progress:
    on:
      complete: completed
      fail: failed
      begin_compensation: compensating
  compensating:
    on:
      finish_compensation: compensated
      fail_during_compensation: failed
  failed:
    terminal: true
    on: {retry: in_progress}
  completed: {final: true}
  compensated: {final: true}
