"""What every benchmark shares: the data folder, a stopwatch, and the table it ends in."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SWARMDX_DATA", ROOT.parent / "shared" / "data"))
SCRATCH = Path(tempfile.gettempdir(), "swarmdx-benchmarks")


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best wall time of `repeats` calls, so that compiling and stray load do not count."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(name: str, text: str) -> None:
    """Put `text` between `<!-- NAME -->` and `<!-- /NAME -->`, wherever they stand in docs/."""
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    for page in (ROOT / "docs").rglob("*.md"):
        content = page.read_text(encoding="utf-8")
        if block.search(content):
            page.write_text(block.sub(lambda m: f"{m[1]}{text}\n{m[2]}", content), encoding="utf-8")
            return
    raise LookupError(f"No page in docs/ has a place for {name}.")
