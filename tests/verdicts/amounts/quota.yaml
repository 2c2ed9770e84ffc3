# passes: small steps into a wide counter are not counted out
machine: quota
initial: open
data: {used: {type: int, initial: 0}}
events: {use: {with: {n: {range: [1, 100]}}}}
states:
  open: {terminal: true, on: {use: {when: used + event.n <= 5000, set: {used: used + event.n}}}}
rules: {within quota: {always: used <= 5000}}
