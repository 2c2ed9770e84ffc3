# An order from receipt to delivery, through a fraud check and perhaps a back order.
# Both ways into `processing` authorise the payment, and only a captured payment is refunded.
machine: order_fulfilment
initial: received
actions:
  check_fraud: {type: generative, actor: model}
  review_fraud_case: {type: human, actor: fraud_analyst}
  send_thank_you: {type: generative, actor: model}
states:
  received:
    entry: notify_received
    on:
      validate: {to: validating, do: validate_order}
  validating:
    on:
      validated: {to: fraud_check, do: check_fraud}
      invalid: cancelled
  fraud_check:
    on:
      safe: {to: processing, do: authorize_payment}
      suspicious: {to: manual_review, do: review_fraud_case}
  manual_review:
    on:
      approved: {to: processing, do: authorize_payment}
      rejected: cancelled
  processing:
    on:
      process: {to: fulfilling, do: [capture_payment, create_shipment]}
  fulfilling:
    on:
      shipped: {to: shipped, do: notify_shipped}
      backorder: backordered
  backordered:
    on:
      available: fulfilling
      cancel: {to: cancelled, do: refund_payment}
  shipped:
    on:
      delivered: {to: delivered, do: notify_delivered}
  delivered: {final: true, entry: send_thank_you}
  cancelled: {final: true}
rules:
  capture needs an authorisation:
    never: ran(capture_payment) and not ran(authorize_payment)
  a refund needs a capture:
    never: ran(refund_payment) and not ran(capture_payment)
  captured money is earned or returned:
    once: ran(capture_payment)
    eventually: delivered or ran(refund_payment)
