"""Times Phasor beside its peers and floors in one run, and prints a Markdown table."""

import argparse
import functools
import random
import tempfile
import time
from pathlib import Path

import groups
import matrix
import report
from lab import BUILD, Lab


def main() -> None:
    names = [*groups.GROUPS, "commands"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(names)}")
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 31))
    parser.add_argument("--chart", type=Path, help="write the worst ratios to this SVG file")
    parser.add_argument(
        "--exhaustive",
        action="store_true",
        help="take `commands` through every tenth up to NODES, and the hostile shapes, thrice",
    )
    parser.add_argument(
        "--shape", action="append", help="give `commands` only this shape, such as deep-shuffled"
    )
    args = parser.parse_args()
    if unknown := set(args.groups) - set(names):
        parser.error(f"there is no group {min(unknown)}")
    commands = functools.partial(matrix.commands, shapes=args.shape, exhaustive=args.exhaustive)

    print(f"{args.nodes:,} nodes, seed {args.seed}\n\n{report.HEADER}")
    rows = []
    durations = []
    # Not in /tmp, which may be in memory, where commits would cost nothing.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        lab = Lab(Path(folder), args.seed)
        try:
            for name in args.groups or names:
                start = time.monotonic()
                for row in groups.GROUPS.get(name, commands)(lab, args.nodes):
                    print(report.line(row), flush=True)
                    rows.append(row)
                durations.append(f"{name} {time.monotonic() - start:.0f} s")
        finally:
            lab.stop()
    worst = report.worst_rows(rows)
    print("\nThe worst shape of each:\n", report.HEADER, *map(report.line, worst), sep="\n")
    print(f"\nThe groups took: {', '.join(durations)}")
    if args.chart:
        args.chart.write_text(report.chart(worst), encoding="utf-8")


if __name__ == "__main__":
    main()
