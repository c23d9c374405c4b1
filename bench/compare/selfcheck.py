"""Check the comparison on this machine: it must catch slowdowns planted in a copy of the working
tree, and stay quiet on unchanged code. Exits with 1 if it does not."""

from dataclasses import dataclass

from bench.compare import builds, command, summary, verdicts
from bench.compare.verdicts import CPU, INSTRUCTIONS, MEMORY, REGRESSION, SUSPECT, WALL, Metric
from bench.report import Check, Row, Table

# The planted cases, and others from microseconds to a tenth of a second, on one thread and on all.
CASES = (
    "test_score_rows and base or test_vectorizer_transform and large or test_term_scores and chi2"
    " or test_classifiers and maxent and (test_predict or test_load or test_fit[)"
)


@dataclass(frozen=True)
class Plant:
    name: str
    file: str
    line: str
    added: str  # in front of the line
    case: str
    metrics: tuple[Metric, ...] = (WALL, CPU, INSTRUCTIONS)

    def put_in(self, sources: builds.Sources) -> None:
        text = sources[self.file].decode()
        if text.count(self.line) != 1:
            raise ValueError(f"{self.file} has changed; update the plant {self.name!r}")
        sources[self.file] = text.replace(self.line, self.added + self.line).encode()


# Rows scored again add instructions, but find the caches warm; waiting makes up the time.
SLOWER_KERNEL = """
    extern long clock(void);
    static _Thread_local int inside;
    if (!inside) {
        inside = 1;
        const long began = clock();
        FM(fm_score_rows)(weights, bias, stride, rows, order, count, scores);
        const long until = began + (clock() - began) * 115 / 100;
        FM(fm_score_rows)(weights, bias, stride, rows, order, count * 15 / 100, scores);
        while (clock() < until) continue;
        inside = 0;
        return;
    }
"""
PLANTS = (
    Plant(
        "A C kernel takes 15% longer",
        "csrc/linear.c",
        "    for (int64_t i = 0; i < count; i++, scores += stride) {\n",
        SLOWER_KERNEL,
        "test_score_rows",
    ),
    Plant(
        "Python transforms 15% of the texts twice",
        "fastme/estimators/vectorizer.py",
        "        return self._fitted().transform(X, self.n_jobs)\n",
        "        self._fitted().transform(X[: len(X) * 15 // 100], self.n_jobs)\n",
        "test_vectorizer_transform[large]",
    ),
    Plant(
        "Loading holds 10 MB more",
        "fastme/estimators/loading.py",
        "    model = load_any(path, tokenizer, mmap)\n",
        '    ballast = b"x" * 10_000_000\n',
        "test_load[small-maxent]",
        (MEMORY,),
    ),
)


def main() -> int:
    parser = command.parser_for("bench.compare.selfcheck", __doc__, CASES)
    parser.add_argument("--runs", type=int, default=10, help="on unchanged code (default: 10)")
    options = parser.parse_args()
    sources = builds.read_sources(None)
    planted = dict(sources)
    for plant in PLANTS:
        plant.put_in(planted)

    cases = command.run([sources, planted], options)
    print(summary.table(cases, "A: the working tree; B: the same with the plants"), flush=True)
    rows: list[Row] = []
    for plant in PLANTS:
        hits = [case for case in cases if plant.case in case.name and not any(case.errors)]
        caught = any(set(plant.metrics) & set(case.having(REGRESSION)) for case in hits)
        rows.append({"Trial": plant.name, "Alarms": Check(int(caught), 1, "{}")})
    for number in range(1, options.runs + 1):
        cases = command.run([sources, sources], options)
        if alarms := list(filter(summary.fails, cases)):
            print(summary.table(alarms, "False alarms"), flush=True)
        passes = (len(found) for case in cases for found in case.passes.values())
        rows.append(
            {
                "Trial": f"Unchanged code, run {number}",
                "Alarms": Check(len(alarms), 0, "{}", at_most=True),
                "Cases": len(cases),
                "Unsure": sum(bool(case.having(SUSPECT)) for case in cases),
                f"Passes, of {verdicts.MOST_PASSES}": max(passes, default=0),
            }
        )
    print(table := Table("Self-check", rows))
    return int(not all(check.met for check in table.checks()))


if __name__ == "__main__":
    command.exit_with(main)
