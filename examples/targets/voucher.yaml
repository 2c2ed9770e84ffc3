# A gift voucher, which pays out once.
machine: voucher
initial: unused
states:
  unused:
    on: {redeem: used}
  used: {final: true, entry: pay_out}
rules:
  one payment: {always: count(pay_out) <= 1}
