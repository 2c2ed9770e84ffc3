# One step of a workflow, whose worker and operator talk to it over a real network.
# A key makes a resend harmless; a fence keeps the answer to one attempt from ending the next.
machine: workflow_step
initial: pending
actors:
  engine: {delivery: []}
  worker: {delivery: [twice, late], keyed: true, fenced: true}
  operator: {delivery: [twice, late], keyed: true, fenced: true}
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
