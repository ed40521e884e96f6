"""Times Phasor beside its peers and floors in one run, and prints a Markdown table."""

import argparse
import random
import tempfile
from pathlib import Path

import report
from groups import GROUPS
from lab import BUILD, Lab


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 31))
    parser.add_argument("--chart", type=Path, help="write the worst ratios to this SVG file")
    args = parser.parse_args()
    if unknown := set(args.groups) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)}")

    print(f"{args.nodes:,} nodes, seed {args.seed}\n\n{report.HEADER}")
    rows = []
    # Not in /tmp, which may be in memory, where commits would cost nothing.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        lab = Lab(Path(folder), args.seed)
        try:
            for name in args.groups or GROUPS:
                for row in GROUPS[name](lab, args.nodes):
                    print(report.line(row), flush=True)
                    rows.append(row)
        finally:
            lab.stop()
    worst = report.worst_rows(rows)
    print("\nThe worst shape of each:\n", report.HEADER, *map(report.line, worst), sep="\n")
    if args.chart:
        args.chart.write_text(report.chart(worst), encoding="utf-8")


if __name__ == "__main__":
    main()
