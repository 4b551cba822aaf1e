"""Starting parameters for `whosaw draft`."""

from fractions import Fraction

from whosaw import Draft, Sample


def draft_recommender(sample: Sample) -> Draft:
    """The sample's own catalogues and scale, and one query to show the form."""
    table, domain = sample.ratings()
    return Draft(
        params={
            "scale": [_written(domain.low), _written(domain.high)],
            "step": _written(domain.step),
            "queries": [[table.users[0], table.items[-1]]],
            "users": list(table.users),
            "items": list(table.items),
        },
        reveals={
            "users": f"the {len(table.users):,} customers that the sample names",
            "items": f"the {len(table.items):,} items that are rated in the sample",
            "scale": "the sample's lowest and highest rating",
        },
        advice={
            "queries": "Pairs of a user and an item to predict. Both shops see them.",
            "users": "Put the agreed lists here. The other shop's users and items must be in them.",
        },
    )


def _written(number: Fraction) -> float:
    return number.numerator if number.denominator == 1 else float(number)
