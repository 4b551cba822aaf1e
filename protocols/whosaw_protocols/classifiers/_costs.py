"""What `naive-bayes` takes of each party, from the columns, the classes and the queries' count."""

from whosaw import Cost, World
from whosaw.primitives import Traffic, plain
from whosaw_protocols.classifiers._job import MAX_ROWS, the
from whosaw_protocols.classifiers._pooled import (
    NUMBER,
    RING,
    SHARPEST,
    SQUARE,
    WEIGHT,
    handicap,
    widths,
)

# Bytes of memory: at a site, for a row and a statistic; at the other two, for a cell of the model.
_ROW, _STATISTIC, _WEIGHT = 24, 150, 200
_IN_FLIGHT = 20e6
_TRANSFER = 128  # bits


def cost_of(world: World, party: str) -> Cost:
    params, role, asker = world.params, world.roles[party], the("querier", world)
    statistics = len(params.classes) * sum(widths(params))
    if role == "site":
        return Cost(memory=_ROW * len(world.inputs.get(party, ())) + _STATISTIC * statistics)
    if role == "dealer":
        return Cost()
    traffic = Traffic(world, party, [the("master", world), asker])
    queries, pooled = len(world.inputs.get(asker, ())), statistics * len(world.parties("site"))
    received = pooled * RING // 8 + _training(world, traffic)
    received += _classifying(world, traffic, queries)
    asked = 8 * queries * len(params.columns) * (party == asker)
    return Cost(
        memory=_WEIGHT * statistics + asked + min(received / 8, _IN_FLIGHT), received=received
    )


def _training(world: World, traffic: Traffic) -> float:
    classes, sizes = len(world.params.classes), widths(world.params)
    count = (MAX_ROWS * len(world.parties("site"))).bit_length()
    sharpness, gaussians = SHARPEST.bit_length() + WEIGHT, classes * sizes.sums
    return (
        _logarithms(traffic, classes * (sizes.rows + sizes.categories + sizes.named), count)
        + traffic.divide(gaussians, bits=count + NUMBER, digits=NUMBER)
        + traffic.divide(gaussians, bits=2 * (count + NUMBER) + sharpness // 2, digits=sharpness)
        + _logarithms(traffic, gaussians, sharpness + count)
    )


def _logarithms(traffic: Traffic, cells: int, bits: int) -> float:
    """Each value is shifted to the top of its range, and then put through a series."""
    series = plain.log_series(WEIGHT)
    term = traffic.product((cells, 1, 1, 1), bits=series.precision // 2)  # the mean of the terms
    term += traffic.compare(cells, series.precision) + traffic.widen(cells)
    shifts = bits.bit_length() * (traffic.compare(cells, bits) + traffic.select(cells))
    return shifts + (len(series.coefficients) - 1) * term


def _classifying(world: World, traffic: Traffic, queries: int) -> float:
    params = world.params
    sizes, others = widths(params), len(params.classes) - 1
    score = handicap(params).bit_length() + WEIGHT + SQUARE
    total = traffic.compare(queries * others, score) + 2 * traffic.select(queries * others, score)
    weight = WEIGHT + (SHARPEST.bit_length() if sizes.sums else 0)
    parts = (sizes.categories + sizes.numbered, 1), (sizes.sums, NUMBER), (sizes.squares, SQUARE)
    for features, bits in (part for part in parts if part[0] * others * queries):
        # The bits of the cheaper factor choose the transfers. In a near tie, count the lesser.
        width = bits + weight
        dearer = bits * (_TRANSFER + others * width) / (weight * others * width)
        ways = [((1, queries, features, others), bits, "querier")] * (dearer < 1.3)
        ways += [((1, others, features, queries), weight, "master")] * (dearer > 0.77)
        total += min(
            traffic.product(shape, bits=chosen, width=width, holder=the(role, world))
            for shape, chosen, role in ways
        )
    return total
