"""How a default `swarmdx fit` grows with rows and columns, on all cores."""

from benchmarks.commands import command, made_up
from benchmarks.harness import DATA, table

TABLES, GENES = DATA / "tables", DATA / "expression"


def run() -> str:
    aim = "--target=outcome"
    runs = {
        f"{rows:,} × {columns:,}": (made_up(rows, columns), aim, "--kind=table")
        for rows, columns in [(1000, 30), (10_000, 30), (100_000, 30), (1000, 300), (1000, 3000)]
    }
    runs |= {
        "Hospital readmissions, 101,766 × 50, by patient": (
            TABLES / "dataset_diabetes.zip",
            *("--target=readmitted", "--positive=<30", "--group=patient_nbr"),
        ),
        "Colon, 62 × 2,000": (GENES / "colon_alon.csv.gz", "--target=class", "--positive=t"),
        "Prostate, 102 × 12,600": (GENES / "prostate_singh.csv.gz", "--target=class"),
        "Made-up genes, 500 × 60,000": (made_up(500, 60_000, genes=True), aim),
    }
    rows = [[name, *command("fit", *arguments).cells()] for name, arguments in runs.items()]
    return table(["Data", "Time", "Peak memory"], rows)
