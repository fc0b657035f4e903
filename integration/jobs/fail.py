"""Exits with the code in its first argument, before it starts Spark."""

import sys

print("giving up", flush=True)
sys.exit(int(sys.argv[1]))
