"""Run the benchmarks, and say whether each target held."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import outside, page
from benchmarks.harness.report import Report, run_part

PARTS = (
    *("real_replies", "real_model", "accuracy", "unseen", "routing", "prompts", "parse_cpu", "call_cpu", "crowds"),
    *("extraction", "backfill", "model_calls", "service", "startup", "limits", "load", "hostile"),
)


def main() -> None:
    arguments = _arguments()
    print(page.setup(), flush=True)
    targets = []
    for name in arguments.names or PARTS:
        try:
            report = _in_fresh_process(name)
        except outside.MissingInputError as missing:
            print(f"\n## {name}\n\nSkipped. {missing}", flush=True)
            continue
        print(f"\n## {name}\n\n{report.markdown()}", flush=True)
        targets += report.targets
        if arguments.write:
            page.write(name, report)
    missed = [target for target in targets if not target.held]
    print(f"\n{len(targets) - len(missed)} of {len(targets)} targets held.")
    for target in missed:
        print(f"Missed: {target.claim} ({target.measured})")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--write", action="store_true", help="rewrite the figures and the chart in docs/")
    parser.add_argument("--outside", type=Path, metavar="FOLDER", help="a folder of other people's cases")
    arguments = parser.parse_args()
    if arguments.outside:
        os.environ[outside.VARIABLE] = str(arguments.outside.resolve())
    if unknown := set(arguments.names) - set(PARTS):
        parser.error(f"there is no part named {min(unknown)}; choose from {', '.join(PARTS)}")
    return arguments


def _in_fresh_process(name: str) -> Report:
    """One part's imports would slow the garbage collector of the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_part, name).result()


if __name__ == "__main__":
    main()
