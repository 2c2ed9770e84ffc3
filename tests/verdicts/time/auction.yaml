# fails rule-broken: with no bound on extensions the sale can outlast its escrow
machine: auction
parallel: true
states:
  sale:
    initial: open
    states:
      open: {after: {7d: closing}}
      closing: {on: {bid: closing}, after: {2m: sold}}
      sold: {final: true}
  escrow:
    initial: held
    states:
      held: {after: {8d: released}}
      released: {final: true}
rules: {funds are held: {never: released and closing}}
