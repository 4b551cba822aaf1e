"""Starting parameters for `whosaw draft`."""

from whosaw import Draft, Sample


def draft_columns(sample: Sample) -> Draft:
    label, classes, columns = sample.table()
    listed = sum(isinstance(column, list) for column in columns.values())
    facts = [
        f"the names of {len(columns):,} columns",
        f"every category that the sample has in {listed:,} of them" * bool(listed),
        f"rounded bounds on the numbers in {len(columns) - listed:,}" * (listed < len(columns)),
    ]
    return Draft(
        params={"label": label, "classes": classes, "columns": columns},
        reveals={
            "classes": f"the {len(classes):,} labels that occur in the sample",
            "columns": "; ".join(filter(None, facts)),
        },
        advice={
            "label": "The column to predict. For another, draft again with --label.",
            "columns": "Every site's rows and every query must fit these. Remove ids, and list "
            "the values of a column whose numbers are codes.",
        },
    )
