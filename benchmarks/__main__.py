"""Run the timing benchmarks, or those named, and write their tables into docs/."""

import importlib
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import publish

TIMINGS = sorted(path.stem for path in Path(__file__).parent.glob("time_*.py"))

if __name__ == "__main__":
    for name in sys.argv[1:] or TIMINGS:
        benchmark = importlib.import_module(f"benchmarks.{name}")
        with threadpool_limits(1):
            text = benchmark.run()
        print(f"\n{name}\n{text}", flush=True)
        publish(name, text)
