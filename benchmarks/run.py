"""Runs the benchmarks, and prints the tables of docs/benchmarks/speed.md.

WHOSAW_PEERS names the Python that has the peers, and WHOSAW_DATA the public data sets.
"""

import argparse
import os
import sys

import beside
import scale
from children import Failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only rows whose table and name have every word")
    parser.add_argument("--write", action="store_true", help="also put the rows into the page")
    options, failures = parser.parse_args(), 0
    if options.write and not os.environ.get("WHOSAW_PEERS"):
        parser.error("the page needs the peers: set WHOSAW_PEERS")
    tables = [beside.TABLE, *scale.tables()]
    tables += [scale.PUBLIC_DATA] if os.environ.get("WHOSAW_DATA") else []
    for table in tables:
        titles = [t for t in table.groups if all(w in f"{table.name} {t}" for w in options.words)]
        print(f"\n{table.head()}" * bool(titles), end="", flush=True)
        for title in titles:
            try:
                print(lines := table.measure(title), end="", flush=True)
            except Failed as failure:
                print(f"{title}: {failure}", file=sys.stderr)
                failures += 1
                continue
            if options.write:
                table.write(title, lines)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
