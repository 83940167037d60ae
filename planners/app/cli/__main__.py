"""`python -m planners.app.cli`."""

from planners.app.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
