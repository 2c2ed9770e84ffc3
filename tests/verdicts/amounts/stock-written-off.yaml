# fails rule-broken: reserved goods can be written off
machine: stock
initial: selling
actors: {shop: {delivery: [twice, late], keyed: true}, depot: {delivery: [late], keyed: true}}
data:
  on_hand: {type: int, min: 0}
  reserved: {type: int, min: 0, initial: 0}
events:
  reserve: {by: shop, with: {n: {type: int, min: 1}}}
  ship: {by: depot, with: {n: {type: int, min: 1}}}
  write_off: {by: depot, with: {n: {type: int, min: 1}}}
states:
  selling:
    terminal: true
    on:
      reserve: {when: reserved + event.n <= on_hand, set: {reserved: reserved + event.n}}
      ship: {when: event.n <= reserved, set: {reserved: reserved - event.n, on_hand: on_hand - event.n}}
      write_off: {when: event.n <= on_hand, set: {on_hand: on_hand - event.n}}
rules: {never oversold: {always: reserved <= on_hand}}
