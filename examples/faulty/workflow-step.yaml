# Faulty: with neither keys nor fences, a resent `retry` dispatches the step once more, and an
# answer to the first attempt ends the second. ../workflow-step.yaml is the repair.
# finds: duplicate-applied fail
# finds: duplicate-applied retry
# finds: duplicate-refused fail
# finds: duplicate-refused retry
# finds: stale-applied complete
# finds: stale-applied complete_with_warnings
# finds: stale-applied fail
# finds: stale-applied retry
machine: workflow_step
initial: pending
actors:
  engine: {delivery: []}
  worker: {delivery: [twice, late]}
  operator: {delivery: [twice, late]}
events:
  initial_start: {by: engine}
  complete: {by: worker}
  complete_with_warnings: {by: worker}
  fail: {by: [worker, engine]}  # the engine gives up on a silent worker
  retry: {by: operator}
  compensate: {by: engine}
states:
  pending:
    on: {initial_start: in_progress}
  in_progress:
    entry: dispatch
    on:
      complete: completed
      complete_with_warnings: completed_with_warnings
      fail: failed
  failed:
    terminal: true
    on:
      retry: in_progress
      compensate: compensated
  completed: {final: true}
  completed_with_warnings: {final: true}
  compensated: {final: true}
