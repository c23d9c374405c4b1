"""An evaluation as one HTML page, with no script and nothing to fetch."""

from importlib.resources import files
from typing import Any

from fastme.evaluation import charts
from fastme.evaluation.counts import percent
from fastme.evaluation.findings import SHOWN_MISTAKES, Findings
from fastme.evaluation.markup import Markup, highlighted, join, name, short, table, tag
from fastme.evaluation.overlap import warning
from fastme.evaluation.review import label_text, place_text
from fastme.evaluation.routing import check_precision

_MOST_CLASSES = 200
_MOST_LISTED = 10
_MOST_TERMS = 8
_MOST_SPANS = 30  # of one term
_USUAL_PRECISIONS = (0.8, 0.9, 0.95, 0.98, 0.99)
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none';style-src 'unsafe-inline'">
"""


def render(result: Findings, precision: float, title: str) -> str:
    precision, summary = check_precision(precision), result.summary
    classes = [row for row in summary["classes"] if row["support"] or row["predicted"]]
    noun = "Labels" if result.scores.examples.multilabel else "Classes"
    sections = {
        "Threshold": _threshold(result, precision),
        noun: _classes(classes, noun.lower()),
        "Confusions": _confusions(result, classes),
        "Mistakes": _mistakes(result),
    }
    if result.folds:
        sections["Rows to check"] = _review(result)

    facts = [f"{summary['rows']:,} rows", f"{len(classes):,} {noun.lower()}"]
    if result.folds:
        facts.append(f"{result.folds}-fold cross-validation")
    if result.outside:
        facts.append(f"{summary['out_of_scope_rows']:,} out-of-scope rows")
    if result.threshold is not None:
        facts.append(f"threshold {result.threshold}")
    anchors = {key: key.lower().replace(" ", "-") for key in sections}
    header = tag(
        "header",
        tag("p.brand", "fastme report"),
        tag("h1", short(title)),
        tag("p.note", " · ".join(facts)),
        *(
            [tag("p", tag("strong", f"Warning: {warning(result.trained_on)}."))]
            if result.trained_on
            else []
        ),
        tag("nav", *(tag("a", key, href=f"#{anchor}") for key, anchor in anchors.items())),
    )
    body = (tag("section", tag("h2", n), part, id=anchors[n]) for n, part in sections.items())
    style = Markup(files(__package__).joinpath("page.css").read_text("utf-8"))
    main = tag("main", header, _tiles(summary), *body)
    content = join([tag("title", short(title)), tag("style", style), main])
    return f"{_HEAD}{content}</html>\n"


def _tiles(summary: dict[str, Any]) -> Markup:
    macro = "Macro F1", percent(summary["macro_f1"]), "the mean over classes"
    if "precision_at" in summary:
        tiles = [
            ("Micro F1", percent(summary["micro_f1"]), "over all the labels given"),
            macro,
            ("Exact match", percent(summary["accuracy"]), "of rows get just the right set"),
            ("Precision at 1", percent(summary["precision_at"]["1"]), "of top labels are right"),
        ]
    else:
        right = round(summary["accuracy"] * summary["rows"])
        tiles = [("Accuracy", percent(summary["accuracy"]), f"{right:,} rows are right"), macro]
        if summary["coverage"] < 1:
            note = f"{percent(summary['accuracy_when_answered'])} of those are right"
            tiles.append(("Answered", percent(summary["coverage"]), note))
        else:
            tiles.append(("Log loss", f"{summary['log_loss']:.3f}", "lower is better"))
        note = "stated against actual"
        tiles.append(("Calibration error", percent(summary["calibration_error"]), note))
    cards = (tag("div.card", tag("span", a), tag("b", b), tag("small", c)) for a, b, c in tiles)
    return tag("div.tiles", *cards)


def _figure(title: str, picture: Markup, caption: str = "") -> Markup:
    return tag("figure.card", tag("h3", title), picture, tag("figcaption", caption))


def _threshold(result: Findings, wanted: float) -> Markup:
    curve, multilabel = result.curve, result.scores.examples.multilabel
    if found := curve.find(wanted):
        advice = tag(
            "p.advice",
            f"For {100 * wanted:g}% precision, use ",
            tag("code", f"--threshold {found['threshold']}"),
            f". It answers {percent(found['coverage'])} of the rows, and "
            f"{percent(found['precision'])} of the {'labels given' if multilabel else 'answers'} "
            "were right.",
        )
    else:
        advice = tag("p.advice.unmet", "N" + curve.why_not(wanted)[1:] + ".")
    columns = {"coverage": "Rows answered"} | ({"recall": "Labels found"} if multilabel else {})
    columns |= {"precision": "Precision", "lower_bound": "Lower bound"}
    if result.outside:
        columns["out_of_scope_accepted"] = "Out of scope let in"
    rows: list[Any] = []
    for level in sorted({*_USUAL_PRECISIONS, wanted}):
        goal = tag("b" if level == wanted else "span", f"{100 * level:g}%")
        if found := curve.find(level):
            rows.append([goal, found["threshold"], *(percent(found[key]) for key in columns)])
        else:
            rest = tag("td.number.note", "out of reach on these rows", colspan=len(columns) + 1)
            rows.append(tag("tr", tag("td", goal), rest))
    _, scores, right = result.scores.candidates()
    shown = scores >= (0.1 if multilabel else 0)
    figures = tag(
        "div.pair",
        _figure(
            "Precision against coverage",
            charts.precision_chart(curve, wanted, multilabel),
            "A higher threshold answers less, and more precisely. The faint line is the lower "
            "confidence bound, which must clear the dashed target.",
        ),
        _figure(
            "Calibration",
            charts.calibration_chart(scores[shown], right[shown]),
            "On the dashed line, probabilities mean what they say. Below it the model is too "
            "sure. Larger dots hold more answers.",
        ),
    )
    choices = table(["Wanted", "Threshold", *columns.values()], rows)
    return join([advice, figures, tag("div.card", choices)])


def _classes(classes: list[dict[str, Any]], noun: str) -> Markup:
    note = "Most mistakes first. Precision is how often a label is right when given; recall, how "
    note += "often it is given when right."
    if len(classes) > _MOST_CLASSES:
        note += f" Of {len(classes):,} {noun}, {_MOST_CLASSES} are shown."
    classes = sorted(classes, key=lambda c: 2 * c["correct"] - c["support"] - c["predicted"])
    rows = [
        [
            name(row["label"]),
            f"{row['support']:,}",
            percent(row["precision"]) if row["predicted"] else "–",
            percent(row["recall"]) if row["support"] else "–",
            join([tag("i.bar", style=f"--w:{row['f1']:.0%}"), tag("span.f1", percent(row["f1"]))]),
        ]
        for row in classes[:_MOST_CLASSES]
    ]
    listing = table(
        ["Name", "Rows", "Precision", "Recall", "F1"], rows, kind=".tall" * (len(rows) > 24)
    )
    return join([tag("p.note", note), tag("div.card", listing)])


def _confusions(result: Findings, classes: list[dict[str, Any]]) -> Markup:
    pairs = result.summary["confusions"]
    caption = "Blue is right and orange is wrong; darker is a larger share of the true class."
    if result.scores.examples.multilabel:
        caption += " Orange counts rows that missed one label and were wrongly given the other."
    many = len(classes) > charts.MATRIX_CLASSES
    title = f"The {charts.MATRIX_CLASSES} most confused" if many else "Confusion matrix"
    parts = [_figure(title, charts.matrix(classes, pairs), caption)]
    if pairs and len(classes) > 5:
        rows = [
            [name(p["true"]), name(p["predicted"]), f"{p['rows']:,}"] for p in pairs[:_MOST_LISTED]
        ]
        more = [_figure("Commonest confusions", table(["True", "Given", "Rows"], rows, 2))]
        if many and len(classes) <= _MOST_CLASSES:
            caption = "True classes run down and given ones across, in order of name."
            more.append(_figure(f"All {len(classes)}", charts.overview(classes, pairs), caption))
        parts.append(tag("div.pair", *more))
    return join(parts)


def _mistakes(result: Findings) -> Markup:
    scores, examples, items = result.scores, result.scores.examples, []
    for row in scores.worst_mistakes(SHOWN_MISTAKES).tolist():
        terms = result.reasons.get(row, [])[:_MOST_TERMS]
        top = max((abs(term["contribution"]) for term in terms), default=0) or 1
        texts = []
        for field, text in enumerate(examples.texts(row)):
            spans = [
                (*examples.characters(row, field, *span), term["contribution"] / top)
                for term in terms
                for span in term["spans"][:_MOST_SPANS]
                if term["field"] == field and abs(term["contribution"]) > 0.1 * top
            ]
            texts.append(tag("p", highlighted(text, spans), dir="auto"))
        verdict = tag(
            "div.verdict",
            tag("span", "labelled ", tag("bdi.true", short(label_text(examples.label(row))))),
            tag("span", "given ", tag("bdi.given", short(scores.classes[scores.rival[row]]))),
            tag("span", percent(scores.rival_score[row])),
            tag("span.place", "data row ", short(place_text(examples.locate(row)))),
        )
        items.append(tag("li", *texts, verdict))
    if not items:
        return tag("p.note", "No row was given a wrong label.")
    note = tag(
        "p.note",
        f"The {len(items)} most confident of {scores.misled.sum():,}. Words spoke ",
        tag("mark.for", "for"),
        " or ",
        tag("mark.against", "against"),
        f" the answer given. Often it is the label that is wrong. {examples.counting}",
    )
    return join([note, tag("ol.card.mistakes", *items)])


def _review(result: Findings) -> Markup:
    def text(entry: dict[str, Any]) -> Markup:
        return tag("bdi", short(" ".join(entry["text"][:400].split()), 140))

    conflicts = [
        [
            text(group[0]),
            name(" / ".join(dict.fromkeys(label_text(entry["label"]) for entry in group))),
            short(", ".join(map(place_text, group[:40])), 60),
        ]
        for group in result.conflicts[:_MOST_LISTED]
    ]
    suspects = [
        [
            text(entry),
            name(label_text(entry["label"])),
            join([entry["remedy"], " ", name(entry["suggested"])]),
            short(place_text(entry)),
        ]
        for entry in result.suspects[:_MOST_LISTED]
    ]
    examples = result.scores.examples
    parts = [
        tag(
            "p.note",
            f"{examples.counting} ",
            tag(
                "code", "--review rows.xlsx" if examples.from_files else 'save_review("rows.xlsx")'
            ),
            " writes the full lists.",
        )
    ]
    for title, total, header, rows in (
        ("Same text, different labels", len(result.conflicts), ["Labels", "Data rows"], conflicts),
        (
            "Probably mislabelled",
            len(result.suspects),
            ["Label", "Suggestion", "Data row"],
            suspects,
        ),
    ):
        listing = table(["Text", *header], rows, len(header), ".wide")
        caption = f"The first {len(rows)} are shown." if total > len(rows) else ""
        body = listing if rows else tag("p.note", "None found.")
        parts.append(_figure(f"{title}: {total:,}", body, caption))
    return join(parts)
