"""Two clouds mine the owners' shares, and send the result back as shares."""

from collections.abc import Iterable
from itertools import combinations, compress, groupby, islice
from typing import Annotated, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from whosaw import Array, BasketList, Message, Party, PeerError, Protocol
from whosaw.primitives import Share, Shared, combine, pair
from whosaw_protocols.association._apriori import Itemset, candidates, rules_of
from whosaw_protocols.association._bits import Places
from whosaw_protocols.association._budget import Budget, RulesParams, certain_cost
from whosaw_protocols.association._draft import draft_search
from whosaw_protocols.association._ideal import owners_learn_the_rules, small_worlds
from whosaw_protocols.association._job import baskets, decider, held_thresholds
from whosaw_protocols.association._result import Associations, result_tables
from whosaw_protocols.association._shape import search_shape
from whosaw_protocols.association._thresholds import Bars, set_bars
from whosaw_protocols.association._uploads import Pool, gather, upload

T = TypeVar("T")

association_rules = Protocol(
    "association-rules",
    params=RulesParams,
    summary="Two clouds find the frequent itemsets and rules of owners' baskets, unseen.",
)
association_rules.ideal(owners_learn_the_rules)
association_rules.worlds(small_worlds)
association_rules.listings(result_tables)
association_rules.drafts(draft_search)
association_rules.costs(certain_cost)
association_rules.discloses(
    "search-shape", to=("cloud", "dealer", "network"), when=lambda params: params.prune
)(search_shape)


class Result(Message):
    baskets: int
    survivors: list[Annotated[Places, Array("uint32", (None, None))]]
    """With pruning, the frequent itemsets of each length, as rows of this owner's upload."""
    frequent: Share
    rules: Share
    counts: Share | None


class Counted(NamedTuple):
    """Itemsets, shortest first, among which are all the frequent ones."""

    itemsets: list[Itemset]
    counts: Shared
    frequent: Shared


@association_rules.role("owner", holds=baskets, many=True)
async def owner(me: Party, held: BasketList) -> Associations:
    Budget(me.params, me.roles, [len(held)])  # which refuses what is too large already
    with me.step("upload"):
        order = await upload(me, held, held_thresholds(me, me.name, held))
    with me.step("collect"):
        first, second = [await me.receive(name, Result) for name in me.parties("cloud")]
    return read_result(me, held, order, first, second)


@association_rules.role("cloud", count=2)
async def cloud(me: Party) -> None:
    decider(me)
    pool = await gather(me, await pair(me))
    budget = Budget(me.params, me.roles, pool.sizes)
    with me.step("thresholds"):
        bars = await set_bars(me, pool)
    with me.step("itemsets"):
        if me.params.prune:
            counted = await search(me, pool, bars, budget)
        else:
            counted = await count_everything(me, pool, bars)
    with me.step("rules"):
        rules = await decide_rules(counted, bars)
    with me.step("collect"):
        await deliver(me, pool, counted, rules)


async def count_everything(me: Party, pool: Pool, bars: Bars) -> Counted:
    """Count every itemset, so that nothing need be opened."""
    itemsets, items = every_itemset(me.params), len(me.params.items)
    counts = pool.two.concatenate([pool.item_counts(), await pool.count(itemsets[items:])])
    return Counted(itemsets, counts, await (counts >= bars.min_count))


async def search(me: Party, pool: Pool, bars: Bars, budget: Budget) -> Counted:
    """Apriori on relabelled items. The clouds see which candidates survive, and no count."""
    counts = pool.item_counts()
    survives = await (await (counts >= bars.min_count)).open()
    level: list[Itemset] = [(label,) for label in np.flatnonzero(survives).tolist()]
    found, found_counts, place = list(level), [counts[survives]], dict[Itemset, int]()
    for length in range(2, me.params.longest + 1):
        counted = len(next(reversed(place), ())) >= length
        if not (level := budget.candidates(candidates(level), length, counted=counted)):
            break
        with me.step(f"length {length}"):
            if not counted:
                batch = level + (counted_ahead(me, level, budget) if survives.mean() > 0.5 else [])
                budget.spend(budget.prices.counting(batch), length)
                known, place = await pool.count(batch), {s: at for at, s in enumerate(batch)}
            counts = known[np.array([place[itemset] for itemset in level])]
            survives = await (await (counts >= bars.min_count)).open()
        level = list(compress(level, survives))
        budget.rules(len(level), length)
        found += level
        found_counts.append(counts[survives])
    frequent = pool.two.constant(np.ones(len(found), bool))
    return Counted(found, pool.two.concatenate(found_counts), frequent)


def counted_ahead(me: Party, level: list[Itemset], budget: Budget) -> list[Itemset]:
    """Longer itemsets that may become candidates, while they cost less than this level does.

    Each pass of counting repeats the transfers and the products of the one before. While most
    candidates survive, it is cheaper to count the next levels in the same pass. What turns out
    to be no candidate is never compared.
    """
    alone, ahead, longer = budget.prices.counting(level), list[Itemset](), level
    most = int(alone // max(1, 2 * budget.prices.baskets))
    for _ in range(len(level[0]), me.params.longest):
        longer = list(islice(candidates(longer), most + 1))
        together = budget.prices.counting(level + ahead + longer)
        if not 0 < len(longer) <= most or together > min(2 * alone, budget.left):
            break
        ahead += longer
    return ahead


async def decide_rules(counted: Counted, bars: Bars) -> Shared:
    """For each of `rules_of`, whether it is frequent and confident."""
    itemsets, counts, frequent = counted
    place = {itemset: at for at, itemset in enumerate(itemsets)}
    places = np.fromiter((place[part] for rule in rules_of(itemsets) for part in rule), np.intp)
    antecedent, whole = places.reshape(-1, 2).T
    # An infrequent itemset is given a score below every bar, which spares a product for each rule.
    score = await frequent.select(await (counts * bars.below), -1)
    return await (score[whole] >= (await (counts * bars.above))[antecedent])


async def deliver(me: Party, pool: Pool, counted: Counted, rules: Shared) -> None:
    itemsets, counts, frequent = counted
    shares = await frequent.share(), await rules.share()
    shown = await (await frequent.select(counts, 0)).share() if me.params.counts else None
    levels = [np.array(list(level)) for _, level in groupby(itemsets, len) if me.params.prune]
    for name, rows in pool.rows.items():
        await me.send(name, Result(pool.baskets, [rows[level] for level in levels], *shares, shown))


def read_result(
    me: Party, held: BasketList, order: Places, first: Result, second: Result
) -> Associations:
    found = [[level.tolist() for level in result.survivors] for result in (first, second)]
    if found[0] != found[1] or first.baskets != second.baskets:
        raise PeerError("the two clouds sent the results of different searches")
    listed = [tuple(items) for level in first.survivors for items in order[level].tolist()]
    itemsets = listed if me.params.prune else every_itemset(me.params)
    frequent = _picked(itemsets, combine(first.frequent, second.frequent))
    holding = _picked(rules_of(itemsets), combine(first.rules, second.rules))
    rules = [(_sorted(antecedent), _sorted(whole)) for antecedent, whole in holding]
    counts = None
    if first.counts is not None and second.counts is not None:
        opened = combine(first.counts, second.counts).tolist()
        counts = dict(zip(map(_sorted, itemsets), opened, strict=True))
    return Associations.of(held.items, map(_sorted, frequent), rules, counts, first.baskets)


def every_itemset(params: RulesParams) -> list[Itemset]:
    items, lengths = range(len(params.items)), range(1, params.longest + 1)
    return [itemset for length in lengths for itemset in combinations(items, length)]


def _picked(options: Iterable[T], chosen: NDArray[np.bool_]) -> list[T]:
    return [option for option, wanted in zip(options, chosen.tolist(), strict=True) if wanted]


def _sorted(items: Iterable[int]) -> Itemset:
    return tuple(sorted(items))
