"""Algorithm 1 of Albehairi (2019): Apriori on Paillier ciphertexts.

C1 has the encrypted baskets and C2 the key. Counts stay encrypted, but C1 is told the result of
every comparison with a threshold, and so learns all that the owners do. It is here to be studied.
"""

from collections.abc import Iterable
from itertools import compress, islice
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from whosaw import Array, BadInput, BasketList, Message, Nth, Party, Protocol, World
from whosaw.primitives import (
    Encrypted,
    KeyHolder,
    PaillierParams,
    PaillierPublicKey,
    assist,
    paillier_key,
    receive_opened,
)
from whosaw_protocols.association._apriori import Itemset, Rule, candidates, rules_of
from whosaw_protocols.association._draft import draft_job
from whosaw_protocols.association._ideal import mine, owners_learn_the_rules, small_worlds
from whosaw_protocols.association._job import MiningParams, baskets, decider, held_thresholds
from whosaw_protocols.association._outsourcing import join, seal, split
from whosaw_protocols.association._published_costs import up_to_pairs
from whosaw_protocols.association._result import Associations, result_tables
from whosaw_protocols.association._thresholds import next_fraction

T = TypeVar("T")
Bits = Annotated[np.ndarray[Any, Any], Array("bool", (None,))]

_CELLS_AT_ONCE, _RULES_AT_ONCE = 50_000, 4096
_COMPARISON = 32  # ciphertexts, roughly


class PublishedParams(MiningParams, frozen=True, kw_only=True):
    key_bits: int = PaillierParams().key_bits
    insecure_small_keys: bool = False
    prune: bool = True
    """Taken so that one scenario serves both protocols. This one prunes whatever it says."""
    max_ciphertexts: int = 5_000_000
    """The most for the table, for one length of itemsets, or for the rules. C1 holds them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        PaillierParams(key_bits=self.key_bits, insecure_small_keys=self.insecure_small_keys)
        if self.max_ciphertexts < 1:
            raise ValueError("max_ciphertexts must be at least 1")


association_rules_published = protocol = Protocol(
    "association-rules-published",
    params=PublishedParams,
    summary="Albehairi's Apriori on Paillier, in which the first cloud learns the result.",
)
protocol.ideal(owners_learn_the_rules)
protocol.worlds(small_worlds)
protocol.listings(result_tables)
protocol.drafts(draft_job)
protocol.costs(up_to_pairs)


class Size(Message):
    baskets: int


class Welcome(Message):
    key: PaillierPublicKey
    baskets: int


class Decisions(Message):
    frequent: list[Bits]
    """For each length, which of its candidates are."""
    confident: Bits


@protocol.role("owner", holds=baskets, many=True)
async def owner(me: Party, held: BasketList) -> Associations:
    thresholds = held_thresholds(me, me.name, held) or me.params.thresholds
    c1, c2 = clouds = me.parties("cloud")
    with me.step("outsourcing"):
        check_table(me, len(held))
        for name in clouds:
            await me.send(name, Size(len(held)))
        welcome = await me.receive(c2, Welcome)
        total = welcome.baskets
        await split(me, welcome.key.n, held.matrix().view(np.uint8))
        if me.name == sets_thresholds(me):
            beta = next_fraction(thresholds.confidence, max(1, total))
            terms = [thresholds.min_count(total), beta.denominator, beta.numerator]
            await split(me, welcome.key.n, np.array(terms))
    with me.step("result"):
        decisions = await me.receive(c1, Decisions)
        itemsets, rules = spelled_out(len(held.items), decisions)
        counts = None
        if me.params.counts:
            counts = dict(zip(itemsets, (await receive_opened(me, clouds)).tolist(), strict=True))
    return Associations.of(held.items, itemsets, rules, counts, total)


@protocol.role("cloud", count=2)
async def cloud(me: Party) -> None:
    c1, c2 = me.parties("cloud")
    await (first_cloud(me, c2) if me.name == c1 else second_cloud(me, c1))


async def first_cloud(me: Party, c2: str) -> None:
    items = len(me.params.items)
    with me.step("outsourcing"):
        sizes = await sizes_of_tables(me)
        cells = [await join(me, name, size * items, 1) for name, size in sizes.items()]
        total = sum(sizes.values())
        columns = Encrypted.concatenate(cells).reshape(total, items).T
        thresholds = await join(me, sets_thresholds(me), 3, max(1, total))
    with me.step("itemsets"):
        async with KeyHolder(me, c2) as holder:
            frequent, itemsets, counts = await find_itemsets(me, holder, columns, thresholds[0])
    with me.step("rules"):
        async with KeyHolder(me, c2) as holder:
            confident = await find_rules(me, holder, itemsets, counts, thresholds[1:])
    with me.step("result"):
        for name in sizes:
            await me.send(name, Decisions(frequent, confident))
        async with KeyHolder(me, c2) as holder:
            if me.params.counts:
                await holder.open(counts, to=list(sizes))


async def second_cloud(me: Party, c1: str) -> None:
    with me.step("outsourcing"):
        sizes, key = await sizes_of_tables(me), await paillier_key(me)
        for name in sizes:
            await me.send(name, Welcome(key.public, sum(sizes.values())))
        for name, size in sizes.items():
            await seal(me, key, name, size * len(me.params.items))
        await seal(me, key, sets_thresholds(me), 3)
    for phase in ("itemsets", "rules", "result"):
        with me.step(phase):
            await assist(me, c1, key)


async def find_itemsets(
    me: Party, holder: KeyHolder, columns: Encrypted, alpha: Encrypted
) -> tuple[list[Bits], list[Itemset], Encrypted]:
    """Lines 1 to 18: the decisions for each length, the frequent itemsets, and their counts.

    A candidate's column is the product of its last item's and that of the rest, which is frequent.
    Of the longest candidates only the sums are needed, which saves encrypting each product.
    """
    items, total = columns.shape
    level: list[Itemset] = [(item,) for item in range(items)]
    decisions, found, counts = [], [], []
    rows, known = dict[Itemset, int](), columns
    while level:
        length, answers, kept = len(level[0]), [], []
        for batch in batches(level, max(1, _CELLS_AT_ONCE // max(1, total))):
            products = columns[[itemset[-1] for itemset in batch]]
            if length > 1:
                rest = known[[rows[itemset[:-1]] for itemset in batch]]
                if length == me.params.longest:
                    products = (await holder.dot(rest, products))[:, None]
                else:
                    products = await holder.multiply(rest, products)
            sums = (await me.compute(products.sum, 1)).within(0, total)
            answers.append(await told(holder, await holder.at_least(sums, alpha)))
            kept.append(products[answers[-1]])
            counts.append(sums[answers[-1]])
        decisions.append(np.concatenate(answers))
        level = list(compress(level, decisions[-1]))
        rows, known = {itemset: at for at, itemset in enumerate(level)}, Encrypted.concatenate(kept)
        found += level
        longer = candidates(level) if length < me.params.longest else ()
        level = affordable(me, longer, total + _COMPARISON, f"itemsets of length {length + 1}")
    return decisions, found, Encrypted.concatenate(counts)


async def find_rules(
    me: Party, holder: KeyHolder, itemsets: list[Itemset], counts: Encrypted, beta: Encrypted
) -> Bits:
    """Lines 19 to 24: whether count(whole) · denominator ≥ count(antecedent) · numerator."""
    place = {itemset: at for at, itemset in enumerate(itemsets)}
    answers = [np.zeros(0, bool)]
    for batch in batches(affordable(me, rules_of(itemsets), _COMPARISON, "rules"), _RULES_AT_ONCE):
        pairs = np.array([(place[whole], place[antecedent]) for antecedent, whole in batch])
        sides = await holder.multiply(counts[pairs], beta)
        answers.append(await told(holder, await holder.at_least(sides[:, 0], sides[:, 1])))
    return np.concatenate(answers)


async def told(holder: KeyHolder, bits: Encrypted) -> NDArray[np.bool_]:
    """Lines 7, 10, 17 and 23, which are the leak: C1 gets each comparison's result in clear."""
    return np.asarray(await holder.open(bits), bool)


def spelled_out(items: int, decisions: Decisions) -> tuple[list[Itemset], list[Rule]]:
    """Retrace the search that C1's decisions describe."""
    level: Iterable[Itemset] = [(item,) for item in range(items)]
    itemsets: list[Itemset] = []
    for frequent in decisions.frequent:
        survivors = [x for x, survives in zip(level, frequent, strict=True) if survives]
        itemsets += survivors
        level = candidates(survivors)
    tested = zip(rules_of(itemsets), decisions.confident, strict=True)
    return itemsets, [rule for rule, confident in tested if confident]


@protocol.discloses("result", to=Nth("cloud", 0))
def the_first_cloud_learns_the_result(world: World) -> Associations:
    """Every frequent itemset and every rule, without their counts."""
    counts, rules, _ = mine(world)
    return Associations.of(world.params.items, counts, rules)


@protocol.discloses("search-size", to=(Nth("cloud", 1), "network"))
def the_work_shows(world: World) -> dict[str, Any]:
    """How many candidates of each length and how many rules are tested."""
    found, params = mine(world).counts, world.params
    levels = ([x for x in found if len(x) == length] for length in range(1, params.longest))
    tested = [len(params.items), *filter(None, (len(list(candidates(x))) for x in levels))]
    opened = {"counts opened": len(found)} if params.counts else {}
    return {"candidates": tested, "rules": len(list(rules_of(found))), **opened}


def sets_thresholds(me: Party) -> str:
    """Public thresholds are encrypted too, as in the thesis: the first owner brings them."""
    return decider(me) or me.parties("owner")[0]


async def sizes_of_tables(me: Party) -> dict[str, int]:
    sizes = {name: (await me.receive(name, Size)).baskets for name in me.parties("owner")}
    check_table(me, sum(sizes.values()))
    return sizes


def check_table(me: Party, count: int) -> None:
    if (cells := count * len(me.params.items)) > me.params.max_ciphertexts:
        raise too_many(me, f"table of {cells:,} cells", "give fewer baskets or items")


def affordable(me: Party, options: Iterable[T], each: int, what: str) -> list[T]:
    most = me.params.max_ciphertexts // each
    if len(listed := list(islice(options, most + 1))) > most:
        raise too_many(me, what, "lower max_length, raise min_support")
    return listed


def too_many(me: Party, what: str, remedy: str) -> BadInput:
    return BadInput(
        f"the {what} would take over {me.params.max_ciphertexts:,} ciphertexts. "
        f"Either {remedy}, raise max_ciphertexts, or use association-rules"
    )


def batches(options: list[T], size: int) -> list[list[T]]:
    return [options[start : start + size] for start in range(0, len(options), size)]
