# fails rule-broken: three instalments of a third each leave a cent unpaid
machine: plan
initial: paying
data:
  price: {range: [300, 100000000]}
  paid: {type: int, initial: 0}
  left: {range: [0, 3], initial: 3}
states:
  paying:
    after: {30d: {to: paying, set: {paid: paid + price // 3, left: left - 1}}}
    always: {when: left == 0, to: settled}
  settled: {final: true}
rules: {paid in full: {always: not settled or paid == price}}
