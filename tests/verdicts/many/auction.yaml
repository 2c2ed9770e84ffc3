# passes: a bid that another tops is outbid, whatever the amounts
system: sale
actors: {bidder: {kind: human}}
machines:
  lot:
    initial: open
    events: {offer: {by: bidder, with: {amount: {type: decimal, min: 1}}}}
    states:
      open:
        on: {offer: {when: all(bid.amount < event.amount), spawn: {bid: {amount: event.amount}}}}
        after: {1d: closed}
      closed: {final: true}
  bid:
    many: 3
    initial: leading
    data: {amount: {type: decimal, min: 1}}
    states:
      leading: {terminal: true, always: {when: any(bid.amount > amount), to: outbid}}
      outbid: {final: true}
rules: {one winner: {always: not lot.closed or how_many(bid.leading) <= 1}}
