# fails rule-broken: a winner though another bid is higher
system: s
machines:
  bid:
    initial: none
    many: 2
    events:
      place:
        with: {amount: {range: [1, 2]}}
    data:
      amount: {range: [0, 2], initial: 0}
    states:
      none:
        on:
          place: {to: won, set: {amount: event.amount}}
      won: {final: true}
    rules:
      the winner has the top bid: {never: won and any(bid.amount > amount)}
