# passes: `locked` takes three attempts, which is one more than the check tries at first
system: login
actors: {user: {kind: human}}
machines:
  account:
    initial: active
    events: {guess: {by: user}}
    states:
      active:
        terminal: true
        on: {guess: {spawn: attempt}}
        always: {when: how_many(attempt.failed) >= 3, to: locked}
      locked: {final: true}
  attempt:
    many: 2
    initial: checking
    states:
      checking: {on: {right: passed, wrong: failed}}
      passed: {final: true}
      failed: {final: true}
