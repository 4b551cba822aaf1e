"""`naive-bayes`: the naive Bayes of the sites' pooled rows, with the model never opened.

Sites hand in masked shares of their statistics and leave. The master and the querier turn those
into shares of a model and apply it to the querier's rows. `_pooled` has the same steps in clear.
"""

from functools import partial
from typing import Annotated, Any

import numpy as np

from whosaw import Bounded, Message, Party, PeerError, Protocol, TableRows, Together, World
from whosaw.primitives import Masked, Pair, Shared, mask_pairwise, pair
from whosaw_protocols.classifiers._costs import cost_of
from whosaw_protocols.classifiers._draft import draft_columns
from whosaw_protocols.classifiers._job import (
    MAX_ROWS,
    ClassifierParams,
    Label,
    Rows,
    TrainingRows,
    label_listing,
    named,
    query_rows,
    small_worlds,
    the,
)
from whosaw_protocols.classifiers._pooled import (
    INVERSE_PI,
    LEAST_SPREAD,
    NUMBER,
    RING,
    SHARPEST,
    SQUARE,
    WEIGHT,
    Features,
    Model,
    Statistics,
    batch_size,
    column_of_category,
    fit,
    handicap,
    parted,
    pooled_tally,
    predict,
    tally,
    widths,
)

naive_bayes = Protocol(
    "naive-bayes",
    params=ClassifierParams,
    summary="Labels for a querier's rows, from the naive Bayes of several sites' pooled tables",
)
naive_bayes.worlds(small_worlds)
naive_bayes.drafts(draft_columns)
naive_bayes.listings(label_listing)
naive_bayes.costs(cost_of)


class StatisticsShare(Message):
    share: Masked


class QueryCount(Message):
    rows: Annotated[int, Bounded(0, MAX_ROWS)]


@naive_bayes.role("site", holds=TrainingRows, many=2)
async def site(me: Party, table: TableRows) -> None:
    with me.step("pool"):
        own = await me.compute(tally, table, me.params)
        bound = MAX_ROWS << 2 * NUMBER
        masked = await mask_pairwise(me, me.parties("site"), own, bound=bound, bits=RING)
        for role, share in zip(("master", "querier"), masked.split(me.random), strict=True):
            await me.send(the(role, me), StatisticsShare(share))


@naive_bayes.role("master")
async def master(me: Party) -> None:
    two = await pair(me, the("querier", me))
    model = await train(me, two)
    count = (await me.receive(two.peer, QueryCount)).rows
    for _ in range(0, count, batch_size(me.params)):
        await classify(me, two, model, None)


@naive_bayes.role("querier", holds=query_rows)
async def querier(me: Party, table: TableRows) -> list[Label]:
    two = await pair(me, the("master", me))
    model = await train(me, two)
    await me.send(two.peer, QueryCount(len(table)))
    places: list[int] = []
    with me.progress("classifying", len(table)) as advance:
        for batch in Rows.of(table, me.params).batches(batch_size(me.params)):
            places += (await classify(me, two, model, Features.of(batch, me.params))).tolist()
            advance(batch.size)
    return named(places, me.params)


async def pool(me: Party, two: Pair) -> Statistics[Shared]:
    """The sites' masks cancel only once all their shares are added, at both computing parties."""
    sites, shape = me.parties("site"), (len(me.params.classes), sum(widths(me.params)))
    shares = []
    for name in sites:
        shares.append(share := (await me.receive(name, StatisticsShare)).share)
        if (share.shape, share.bits) != (shape, RING):
            raise PeerError(f"{name} sent {share}, which do not fit the columns and classes")
    total = sum(shares[1:], shares[0]).residues()
    return Statistics(
        *(
            two.from_residues(part, bits=RING, bounds=(0, MAX_ROWS * len(sites)), fraction=bits)
            for part, bits in parted(total, me.params)
        )
    )


async def train(me: Party, two: Pair) -> Model[Shared]:
    with me.step("pool"):
        pooled = await pool(me, two)
    with me.step("train"):
        parts = await me.concurrently(
            {
                "frequencies": partial(log_frequencies, two, pooled, me.params),
                "gaussians": partial(log_densities, me, pooled),
            }
        )
    (prior, frequencies), (constant, linear, square) = parts.values()
    return Model(two.concatenate([frequencies, constant], 1), linear, square, prior)


async def log_frequencies(
    two: Pair, pooled: Statistics[Shared], params: ClassifierParams
) -> list[Shared]:
    """Of the classes, and with Laplace's smoothing of each category within each class."""
    counts = [pooled.rows, pooled.categories + 1, pooled.named + np.array(params.sizes, np.int64)]
    logs = await two.concatenate(counts, 1).log(fraction=WEIGHT)
    end = 1 + sum(params.sizes)
    prior = logs[:, :1] - (await (pooled.rows == 0)) * handicap(params)
    return [prior, logs[:, 1:end] - logs[:, end + column_of_category(params)]]


async def log_densities(me: Party, pooled: Statistics[Shared]) -> list[Shared]:
    """The coefficients of 1, x and x². All are 0 where a class has no number in a column."""
    n, sums = pooled.numbered, pooled.sums

    async def means() -> Shared:
        return await sums.divide(n, fraction=NUMBER, clip=(0, 1))

    async def sharpnesses() -> Shared:
        spread = await (n * pooled.squares) - await (sums * sums)
        spread = spread.assume(0, spread.bounds[1]) + LEAST_SPREAD
        return await (await (n * n)).divide(2 * spread, fraction=WEIGHT, clip=(0, SHARPEST))

    mean, sharpness = (await me.concurrently({"means": means, "variances": sharpnesses})).values()
    peak = await (sharpness * INVERSE_PI).log(fraction=WEIGHT) * 0.5
    slope = await (sharpness * mean)
    constant = peak - await (slope * mean)
    return [await constant.truncate(WEIGHT), await (2 * slope).truncate(WEIGHT), -sharpness]


async def classify(me: Party, two: Pair, model: Model[Shared], asked: Features | None) -> Any:
    """Each query's likeliest class, for the querier. Scores are relative to the first class's."""
    asker, leads = the("querier", me), Model(*((part[1:] - part[:1]).T for part in model))
    flags, numbers, squares = asked or (None, None, None)
    with me.step("classify"):
        features = [
            await two.input(asker, flags, bounds=(0, 1)),
            await two.input(asker, numbers, bounds=(0, 1), fraction=NUMBER),
            await two.input(asker, squares, bounds=(0, 1), fraction=SQUARE),
        ]
        scores = leads.prior
        for part, weights in zip(features, leads, strict=False):
            scores += await (part @ weights)
        first = np.zeros((len(scores), 1), np.int64)
        return await (await two.concatenate([first, scores], 1).argmax(1)).open(to=asker)


@naive_bayes.ideal
def the_querier_learns_the_labels(world: World) -> dict[str, list[Label]]:
    asker, params = the("querier", world), world.params
    places = predict(fit(pooled_tally(world), params), Rows.of(world.inputs[asker], params), params)
    return {asker: named(places, params)}


@naive_bayes.discloses("pooled-statistics", to=Together("master", "querier"))
def counts_sums_and_sums_of_squares_by_class_over_all_sites(world: World) -> Any:
    return pooled_tally(world)
