# fails cannot-finish: what is left can be below the least withdrawal
machine: account
initial: open
data: {balance: {type: decimal, initial: 100}}
events: {withdraw: {with: {amount: {type: decimal, min: 20}}}}
states:
  open:
    on:
      withdraw: {when: event.amount <= balance, set: {balance: balance - event.amount}}
      close: {when: balance == 0, to: closed}
  closed: {final: true}
