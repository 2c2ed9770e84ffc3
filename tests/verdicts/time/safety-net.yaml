# warns deadline-never-fires: the lease always ends within the hour, so `stuck` is no fault
machine: lease
initial: held
data: {until: {range: [1, 3599]}}
states:
  held: {after: {until: free, 1h: stuck}}
  free: {final: true}
  stuck: {final: true}
