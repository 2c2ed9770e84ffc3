# fails cannot-finish: approved after its start, a booking is a no-show at once, however often rebooked
machine: booking
initial: pending
data: {starts_at: {range: [3600, 864000]}}
states:
  pending: {on: {approve: approved}}
  approved: {on: {check_in: attended}, after: {starts_at: no_show}}
  no_show: {on: {rebook: approved}}
  attended: {final: true}
