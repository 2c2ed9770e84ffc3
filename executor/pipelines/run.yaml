# One run of a pipeline. `advance` looks at the run's history and says what comes next.
machine: workflow_run
initial: pending
data:
  inputs: {type: any, initial: null}
  undoing: {type: bool, initial: false}
events:
  step_ended: {with: {step: {type: str}, state: {type: str}}}
  skip: {with: {step: {type: str}}}
  undo: {with: {step: {type: str}}}
  undone: {with: {step: {type: str}}}
  fail: {with: {cause: {type: str}}}
  give_up: {with: {cause: {type: str}}}
actions:
  advance: {retry: {attempts: 10000, backoff: 1s}}
  undo: {on_error: fail_during_compensation}
ignore: fail_during_compensation
states:
  pending:
    on: {initial_start: in_progress}
  in_progress:
    entry: advance
    on:
      step_ended: {do: advance}
      skip: {do: advance}
      recheck: {do: advance}  # the pipeline has changed, and may no longer have what it waits for
      complete: completed
      fail: failed
      give_up: {raise: begin_compensation}
      begin_compensation: {to: compensating, set: {undoing: true}}
  compensating:
    entry: advance
    on:
      step_ended: {do: advance}
      undo: {do: undo}
      undone: {do: advance}
      recheck: {do: advance}
      finish_compensation: compensated
      fail_during_compensation: failed
  failed:
    terminal: true
    on:
      step_ended: {}
      # A retry keeps every completed step, and after a rollback some of those are undone.
      retry: {to: in_progress, when: not undoing}
  completed: {final: true}
  compensated: {final: true}
rules:
  a run that began to roll back does not complete:
    once: compensating
    never: completed
