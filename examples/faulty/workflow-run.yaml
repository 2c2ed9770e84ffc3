# Faulty: a rollback that throws ends in the same `failed` as an ordinary failure, so `retry`
# carries a half-undone run forwards. A separate state for a failed rollback would repair it.
# finds: rule-broken a run that began to roll back does not complete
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
rules:
  a run that began to roll back does not complete:
    once: compensating
    never: completed
