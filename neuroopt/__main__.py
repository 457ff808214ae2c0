"""`python -m neuroopt`."""

from neuroopt.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
