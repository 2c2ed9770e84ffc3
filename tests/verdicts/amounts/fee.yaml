# passes: the fee and the payout add up, though the fee is rounded down
machine: payout
initial: new
data:
  gross: {type: int, min: 1}
  fee: {type: int, initial: 0}
  net: {type: int, initial: 0}
states:
  new: {on: {split: {to: paid, set: {fee: gross * 3 // 100, net: gross - gross * 3 // 100}}}}
  paid: {final: true}
rules: {adds up: {always: not paid or fee + net == gross}}
