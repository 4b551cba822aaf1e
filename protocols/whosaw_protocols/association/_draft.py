"""Starting parameters for `whosaw draft`: a job that is quick, and finds something."""

from dataclasses import replace

import numpy as np

from whosaw import BasketList, Draft, Sample
from whosaw_protocols.association._budget import longest_within
from whosaw_protocols.association._job import SearchParams

_SUPPORTS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_FEW_PAIRS, _LENGTH, _QUICK_BYTES = 300, 3, 1e9


def draft_job(sample: Sample) -> Draft:
    """What both protocols take."""
    held = sample.baskets()
    return Draft(
        params={
            "min_support": _support(held),
            "min_confidence": 0.25,
            "max_length": _LENGTH,
            "counts": False,
            "items": list(held.items),
        },
        reveals={
            "items": f"the {len(held.items):,} items that the sample names",
            "min_support": "roughly how full the sample's baskets are",
        },
        advice={
            "counts": "With true, owners also learn each count, support, confidence and lift.",
            "items": "Put the agreed catalogue here. Other owners' items must be in it too.",
        },
    )


def draft_search(sample: Sample) -> Draft:
    """Prune only where even the pairs are too many to count."""
    job = draft_job(sample)
    items = len(job.params["items"])
    # Private thresholds cost the most, so the length suits whatever they are changed to.
    short = SearchParams(items=job.params["items"], max_length=_LENGTH, thresholds_from="owner")
    length = longest_within(_QUICK_BYTES, short, len(sample.value))
    prune = length < min(2, items)
    advice = "Pruning makes large jobs feasible, and shows the clouds the search's shape."
    return replace(
        job,
        params={"prune": prune, **job.params, "max_length": _LENGTH if prune else length},
        advice={"prune": advice, **job.advice},
    )


def _support(held: BasketList) -> float:
    """The lowest that takes two baskets, and that few pairs of items would reach by chance."""
    shares = np.sort(held.counts())[::-1][:_FEW_PAIRS] / max(1, len(held))
    by_chance = np.triu(np.outer(shares, shares), 1)
    fitting = (s for s in _SUPPORTS if s * len(held) > 1 and (by_chance >= s).sum() <= _FEW_PAIRS)
    return next(fitting, _SUPPORTS[-1])
