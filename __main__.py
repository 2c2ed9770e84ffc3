"""`python -m stateward`, for when the script is not on the path."""

from stateward.cli.main import process

if __name__ == "__main__":
    process()
