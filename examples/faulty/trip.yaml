# Faulty: when one leg is declined, the Map stops the others, and nobody releases their seats.
# finds: rule-broken no seat stays held
system: trip
from: ../notations/trip.asl.json
machines:
  Legs:
    data:
      held: {type: bool, initial: false}
    states:
      Reserve: {on: {Reserve.succeeded: {set: {held: true}}}}
      Confirm: {on: {Confirm.succeeded: {set: {held: false}}}}
      Release: {entry: {set: {held: false}}}
rules:
  no seat stays held: {never: trip.Apologise and any(Legs.held)}
