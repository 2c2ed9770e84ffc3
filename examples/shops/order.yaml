machine: order
initial: new
actors:
  provider: {delivery: [twice, late], keyed: true}
events:
  paid: {by: provider, fact: true}
guards: [in_stock]
states:
  new:
    always: [{to: reserved, when: in_stock}, sold_out]
  reserved:
    on: {paid: {to: confirmed, do: send_receipt}}
    after: {30m: expired}
  confirmed: {final: true}
  sold_out: {final: true}
  expired:
    final: true
    late: {paid: {do: refund}}
