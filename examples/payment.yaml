# A payment. Most stay SUCCEEDED, so that state is an end although a refund can leave it.
machine: payment
initial: CREATED
events:
  submit: {by: customer}
  succeed: {by: provider}
  fail: {by: provider}
  refund: {by: merchant}
states:
  CREATED:
    on: {submit: PENDING}
  PENDING:
    on: {succeed: SUCCEEDED, fail: FAILED}
  SUCCEEDED:
    terminal: true
    on: {refund: REFUNDED}
  FAILED: {final: true}
  REFUNDED: {final: true}
