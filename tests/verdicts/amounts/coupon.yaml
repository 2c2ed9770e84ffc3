# passes: a coupon never makes the total negative
machine: cart
initial: open
data:
  total: {type: decimal, min: 0, max: 9999.99}
  code: {type: str, initial: ""}
events: {apply: {with: {code: {type: str}, worth: {type: decimal, min: 0.01}}}}
states:
  open:
    on:
      apply:
        - {when: event.code == code}
        - {when: event.worth <= total, set: {total: total - event.worth, code: event.code}}
        - {set: {total: 0, code: event.code}}
      pay: [{when: total > 0.5, to: charged}, {to: free}]
  charged: {final: true}
  free: {final: true}
rules: {worth charging: {always: not charged or total > 0.50}}
