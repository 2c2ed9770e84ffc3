# fails cannot-finish: an invoice that is overpaid never equals its price
machine: invoice
initial: open
data: {got: {type: int, initial: 0}}
events: {pay: {with: {cents: {range: [1, 100000]}}}}
states:
  open:
    on: {pay: {set: {got: got + event.cents}}}
    always: {when: got == 5000, to: settled}
  settled: {final: true}
