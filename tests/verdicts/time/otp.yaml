# passes: in a quarter of an hour there is room for only two resends
machine: otp
initial: sent
actors: {user: {delivery: [late], kind: human}}
events: {enter: {by: user}, resend: {by: user}}
states:
  sent:
    after: {15m: abandoned}
    initial: fresh
    states:
      fresh:
        on: {enter: verified}
        after: {5m: {to: old, do: revoke}}
      old: {on: {resend: {to: renewed, do: issue}}}
      renewed: {after: {5m: old}}
  verified: {final: true}
  abandoned: {final: true}
rules:
  at most two resends: {always: count(issue) <= 2}
