# An approval that goes to an agent if it is small and from a trusted vendor, else to a person.
# `amount` and `trusted` are inputs, so the check covers every value of both.
machine: smart_approval
initial: pending
data:
  amount: {type: int}
  trusted: {type: bool}
actions:
  ask_agent: {type: agentic, actor: review_agent}
  ask_approver: {type: human, actor: approver}
  ask_manager: {type: human, actor: manager}
states:
  pending:
    on:
      review:  # the first that is enabled is taken
        - {to: reviewing, when: amount < 1000 and trusted, do: ask_agent}
        - {to: reviewing, do: ask_approver}
  reviewing:
    on:
      approved: approved
      rejected: rejected
      escalate: {to: escalated, do: ask_manager}
  escalated:
    on:
      approved: {to: approved, by: manager}
      rejected: {to: rejected, by: manager}
  approved: {final: true}
  rejected: {final: true}
rules:
  a person sees every large or untrusted invoice:
    never: approved and (amount >= 1000 or not trusted) and not ran(ask_approver)
