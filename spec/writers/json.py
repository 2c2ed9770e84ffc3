"""Our own language as JSON."""

import json

from ..model.definition import Spec
from ..printing import json_value
from ..problems import Problem
from .data import data


def write(spec: Spec) -> tuple[str, list[Problem]]:
    return json.dumps(json_value(data(spec)), indent=2, ensure_ascii=False) + "\n", []
