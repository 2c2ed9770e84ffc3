"""What a release promised its users, and how that is recorded.

Each folder that is named after a version holds what that release itself gave when this file was
run with it installed: `python tests/release/release_pins.py`. The pins are only ever added to. A
new release gets a new folder, and neither an old folder nor a file in `inputs` is edited: if a
test here fails, the change breaks a user of that release.

Everything here uses the public names and the command line only.
"""

import json
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).resolve().parent
INPUTS = HERE / "inputs"
RELEASES = sorted(folder.name for folder in HERE.glob("[0-9]*"))


def pins(name):
    """The entries of this file in every release, as `{"RELEASE KEY": (key, value)}`."""
    return {
        f"{release} {key}": (key, value)
        for release in RELEASES
        for key, value in json.loads((HERE / release / name).read_text()).items()
    }


def compact(value, levels):
    """Sorted JSON, with a line for each entry of the outer `levels` mappings."""
    if not (levels and value):
        return json.dumps(value, sort_keys=True)
    lines = (f"{json.dumps(key)}: {compact(value[key], levels - 1)}" for key in sorted(value))
    return "{\n  " + ",\n".join(lines).replace("\n", "\n  ") + "\n}"


def record():
    import release_api
    import release_commands
    import release_outputs
    import release_store

    (folder := HERE / version("stateward")).mkdir()  # fails if this release is already pinned

    def write(name, value, levels=1):
        (folder / name).write_text(compact(value, levels) + "\n")

    (folder / "store.sql").write_text(release_store.dump())
    (folder / "store.postgresql.sql").write_text(release_store.dump_postgres())
    write("api.json", release_api.described())
    write("commands.json", release_commands.described(), 2)
    write("language.json", release_outputs.language())
    write("codes.json", {source: release_outputs.codes(source) for source in release_outputs.CODES})
    shapes = {name: release_outputs.shape(name, folder.name) for name in release_outputs.JSON}
    write("json.json", shapes, 2)


if __name__ == "__main__":
    record()
