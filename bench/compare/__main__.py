"""Run the benchmarks on two revisions in turns. Exits with 1 if B is slower than A, needs more
memory or fails a case, and with 2 if the comparison could not be made."""

from bench.compare import builds, command, summary


def main() -> int:
    parser = command.parser_for("bench.compare", __doc__)
    parser.add_argument("before", nargs="?", default="HEAD", metavar="A", help="default: HEAD")
    parser.add_argument("after", nargs="?", metavar="B", help="default: the working tree")
    options = parser.parse_args()
    cases = command.run([builds.read_sources(r) for r in (options.before, options.after)], options)
    print(summary.table(cases, f"A: {options.before}; B: {options.after or 'the working tree'}"))
    return summary.exit_status(cases)


if __name__ == "__main__":
    command.exit_with(main)
