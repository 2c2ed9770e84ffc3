# warns edit-not-fenced: a line is added, as an instance, while an approval is on its way
system: s
actors:
  boss: {fenced: true, delivery: [late]}
machines:
  o:
    initial: review
    events:
      approve: {by: boss}
      add:
        by: clerk
        with: {v: {type: decimal, min: 1}}
    states:
      review:
        on:
          approve: ok
          add:
            spawn: {l: {v: event.v}}
      ok: {final: true, entry: pay}
  l:
    initial: x
    many: 2
    data:
      v: {type: decimal}
    states:
      x: {final: true}
