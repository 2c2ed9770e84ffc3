# An app that mirrors a billing provider's subscription. The provider's webhooks come late, twice
# and in any order, and carry no version of ours, so they cannot be fenced. The app therefore takes
# each one only as a prompt to fetch the subscription: that is the guard `billing.active`.
system: subscription
actors:
  customer: {kind: human, delivery: []}
  billing: {delivery: [late, twice, unordered], keyed: true}
machines:
  billing:  # the provider's side, which you model but do not run
    initial: incomplete
    events:
      pay: {by: customer}
      miss_payment: {by: customer}
      cancel: {by: customer}
    states:
      incomplete: {on: {pay: active}, after: {23h: canceled}}
      active:
        terminal: true  # a subscription may go on for ever
        entry: {send: app.changed}
        on: {miss_payment: past_due, cancel: canceled}
      past_due: {entry: {send: app.changed}, on: {pay: active}, after: {14d: canceled}}
      canceled: {entry: {send: app.changed}, final: true}
  app:
    initial: locked
    events:
      changed: {by: billing, fact: true}
    ignore: changed  # when the app agrees already
    states:
      locked:
        terminal: true
        on: {changed: {to: open, when: billing.active, do: grant_access}}
      open:
        terminal: true
        on: {changed: {to: locked, when: not billing.active, do: revoke_access}}
rules:
  whoever pays gets in: {once: billing.active, eventually: app.open or not billing.active}
  whoever has left is locked out: {once: billing.canceled, eventually: app.locked}
  and stays out: {once: billing.canceled and app.locked, never: app.open}
