"""`python app.py --test` as a fuzz target. HOLDS_URL says where it listens."""

import os

import stateward

holds = stateward.http_target(
    os.environ["HOLDS_URL"],
    clock_header="Test-Now",
    read_actions="GET {id}/history",
    actions=lambda rows: [action for row in rows for action in row["actions"]],
)
