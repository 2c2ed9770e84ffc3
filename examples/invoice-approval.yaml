# An invoice from draft to payment, with work done by code, a model and a person.
machine: invoice_approval
initial: draft
guards: [has_approver]
actions:
  extract_invoice_data: {type: generative, actor: model}
  approve_invoice: {type: human, actor: approver}
states:
  draft:
    on:
      submit: {to: validating, do: validate_invoice}
  validating:
    on:
      validated: {to: pending_approval, do: extract_invoice_data}
      invalid: draft
  pending_approval:
    on:
      approve: {to: approved, when: has_approver, do: approve_invoice}
      reject: {to: rejected, do: notify_rejection}
      escalate: {to: pending_approval, do: escalate_to_manager}
  rejected:
    terminal: true  # nobody has to resubmit
    on: {resubmit: draft}
  approved:
    entry: notify_approval
    on:
      pay: {to: paying, do: process_payment}
  paying:
    on:
      paid: {to: paid, do: record_payment}
      failed: payment_failed
  payment_failed:
    on: {retry: paying, cancel: cancelled}
  paid: {final: true, entry: notify_payment_complete}
  cancelled: {final: true}
rules:
  no payment without approval:
    never: ran(process_payment) and not ran(approve_invoice)
  a payment is recorded once:
    always: count(record_payment) <= 1
