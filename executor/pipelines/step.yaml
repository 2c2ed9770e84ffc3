# One step of a run. `perform` takes its type, `retry` and `deadline` from the pipeline's step.
machine: workflow_step
initial: pending
data:
  given: {type: any, initial: null}
events:
  complete_with_warnings: {with: {warnings: {type: any}}}
  save: {with: {items: {type: any}}}  # the items of a `map` that need no further attempt
actions:
  perform: {on_error: fail}
  report: {retry: {attempts: 10000, backoff: 1s}}
ignore: fail
states:
  pending:
    on: {initial_start: in_progress}
  in_progress:
    entry: perform
    on:
      save: {}
      complete: completed
      complete_with_warnings: completed_with_warnings
      fail: failed
  failed:
    terminal: true
    entry: report
    on: {retry: in_progress, compensate: compensated}
  completed: {final: true, entry: report}
  completed_with_warnings: {final: true, entry: report}
  compensated: {final: true}
