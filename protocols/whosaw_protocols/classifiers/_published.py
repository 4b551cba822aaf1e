"""Classification by the surest site, as Ouda and Salem (2013, section 3.4) give it.

Each site classifies every query alone, and the master takes the label with the highest score.
The same parties learn the same values as in the paper. This is for study, not for deployment.
"""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import gmpy2
import numpy as np

from whosaw import (
    Array,
    Bounded,
    Cost,
    Message,
    Party,
    PeerError,
    Protocol,
    Random,
    TableRows,
    World,
)
from whosaw.primitives import RsaEncrypted, RsaKey, RsaPublicKey, rsa_bytes, rsa_key
from whosaw_protocols.classifiers._attack import ModelledRows, fit_the_sites_models
from whosaw_protocols.classifiers._draft import draft_columns
from whosaw_protocols.classifiers._job import (
    MAX_MODEL,
    Ints,
    Label,
    Rows,
    TrainingRows,
    label_listing,
    named,
    query_rows,
    small_worlds,
    the,
)
from whosaw_protocols.classifiers._local import (
    SCORE_BITS,
    Classifier,
    NeighbourParams,
    PublishedParams,
    Verdicts,
    local_naive_bayes,
    local_neighbours,
)

_PRIME_BYTES = SCORE_BITS // 8 + 2
_LABEL_BYTES = 3
_QUERIES_A_TABLE = 1024
_BYTES_A_ROW = 32  # the working arrays of one column, or of one query's distances
_BYTES_A_VERDICT = 50  # a score and a label, as Python holds them


class Queries(Message):
    numbers: Annotated[np.ndarray, Array("float64", (None, None))]
    places: Annotated[np.ndarray, Array("int64", (None, None))]


class PublicKey(Message):
    key: RsaPublicKey


class LocalResults(Message):
    """The paper's E(V), C and Cl, with an entry for each query."""

    scores: Annotated[list[int], Bounded(0, 1 << 16 * _PRIME_BYTES)]
    primes: RsaEncrypted
    labels: RsaEncrypted


class Predictions(Message):
    labels: Annotated[list[int], Bounded(0, MAX_MODEL)]


async def querier(me: Party, table: TableRows) -> list[Label]:
    with me.step("queries"):
        await me.send(the("master", me), Queries(*Rows.of(table, me.params)))
    with me.step("predictions"):
        labels = (await me.receive(the("master", me), Predictions)).labels
    return named(labels, me.params)


async def site(classifier: Classifier, me: Party, table: TableRows) -> None:
    with me.step("keys"):
        key = (await me.receive(the("master", me), PublicKey)).key
    with me.step("queries"):
        asked = await receive_queries(me, the("master", me))
    with me.step("local results"):
        verdicts = await me.compute(classifier, table, asked, me.params)  # steps 4 and 5
        results = await me.compute(encrypt, verdicts, key, me.params, me.random)  # step 6
        await me.send(the("master", me), results)


async def master(me: Party) -> None:
    sites, keys = me.parties("site"), {}
    with me.step("keys"):  # steps 1 and 2
        for name in sites:
            keys[name] = await rsa_key(me)
            await me.send(name, PublicKey(keys[name].public))
    with me.step("queries"):
        asked = await receive_queries(me, the("querier", me))
        for name in sites:
            await me.send(name, Queries(*asked))
    verdicts = []
    with me.step("local results"), me.progress("sites", len(sites)) as advance:  # step 8
        for name in sites:
            results = await me.receive(name, LocalResults)
            if not len(results.scores) == len(results.primes) == len(results.labels) == asked.size:
                raise PeerError(f"{name} did not answer each of the {asked.size:,} queries once")
            verdicts.append(await me.compute(decrypt, results, keys[name]))
            advance(1)
        me.note("scores and labels", verdicts)
    with me.step("predictions"):
        weights = await me.compute(weigh, verdicts)
        me.note("weights", weights.T, keep=True)
        await me.send(the("querier", me), Predictions(heaviest(weights, verdicts)))


async def receive_queries(me: Party, sender: str) -> Rows:
    queries, sizes = await me.receive(sender, Queries), me.params.sizes
    rows = Rows(queries.numbers, queries.places)
    shapes = (rows.size, len(me.params.numeric)), (rows.size, len(sizes))
    if (rows.numbers.shape, rows.places.shape) != shapes or (
        (abs(rows.numbers - 0.5) > 0.5).any() or ((rows.places < -1) | (rows.places >= sizes)).any()
    ):
        raise PeerError(f"the queries from {sender} do not fit the columns")
    return rows


def encrypt(
    verdicts: Verdicts, key: RsaPublicKey, params: PublishedParams, random: Random
) -> LocalResults:
    """Equation 5, with a fresh T and R for each query. Q does no more than bound R."""
    least = 1 << 8 * _PRIME_BYTES - 1
    starts = random.integers(least, least + least // 2, len(verdicts.scores) + 1)
    q, *primes = (int(gmpy2.next_prime(start)) for start in starts)
    blinds = random.integers(2, q - 1, len(primes))
    seal = partial(key.encrypt, random=random, padding=params.padding)
    return LocalResults(
        [(v + t * r) % (t * q) for v, t, r in zip(verdicts.scores, primes, blinds, strict=True)],
        seal(primes, width=_PRIME_BYTES),
        seal(verdicts.labels, width=_LABEL_BYTES),
    )


def decrypt(results: LocalResults, key: RsaKey) -> Verdicts:
    """Equation 6."""
    scores = [e % t for e, t in zip(results.scores, key.decrypt(results.primes), strict=True)]
    return Verdicts(scores, key.decrypt(results.labels))


def mapping_table(scores: Any) -> Ints:
    """The paper's Table 1: +1 where the row's site scores at least the column's, and else −1.

    The first axis of `scores` is the site. Any others, such as the query, are kept.
    """
    own = np.array(scores, object)
    return np.where(own[:, None] >= own[None, :], 1, -1)


def weigh(verdicts: Sequence[Verdicts]) -> Ints:
    """Sites by queries. A query's table has a cell for each pair of sites, so few are held."""
    scores = np.array([verdict.scores for verdict in verdicts], object)
    parts = np.array_split(scores, scores.shape[1] // _QUERIES_A_TABLE + 1, axis=1)
    return np.hstack([mapping_table(part).sum(1) for part in parts])


def heaviest(weights: Ints, verdicts: Sequence[Verdicts]) -> list[int]:
    """In a tie, the label of the site that comes first."""
    return [verdicts[at].labels[query] for query, at in enumerate(weights.argmax(0).tolist())]


def costs(world: World, party: str) -> Cost:
    """A site or a master that runs alone learns the number of queries only during the run."""
    params, count = world.params, len(world.inputs.get(the("querier", world), ()))
    row, sites = 8 * (len(params.numeric) + len(params.sizes)), len(world.parties("site"))
    sealed = partial(rsa_bytes, params.key_bits, count, padding=params.padding)
    results = count * 2 * _PRIME_BYTES + sealed(_PRIME_BYTES) + sealed(_LABEL_BYTES)
    queries, verdicts = count * row, count * _BYTES_A_VERDICT
    grid = 4 * 8 * len(params.numeric) * isinstance(params, NeighbourParams)
    training = len(world.inputs.get(party, ())) * (row + grid + _BYTES_A_ROW)
    return {
        "querier": Cost(memory=queries, received=count * _LABEL_BYTES),
        "site": Cost(memory=training + queries + verdicts + results, received=queries),
        "master": Cost(memory=queries + sites * verdicts, received=queries + sites * results),
    }.get(world.roles[party], Cost())


def published(
    name: str, summary: str, classifier: Classifier, params: type, holds: Any
) -> Protocol:
    """The paper's protocol around one local classifier."""
    protocol = Protocol(name, params=params, summary=summary)
    protocol.role("site", holds=holds, many=2)(partial(site, classifier))
    protocol.role("master")(master)
    protocol.role("querier", holds=query_rows)(querier)
    protocol.worlds(small_worlds)
    protocol.drafts(draft_columns)
    protocol.listings(label_listing)
    protocol.costs(costs)

    def asked(world: World) -> Rows:
        return Rows.of(world.inputs[the("querier", world)], world.params)

    def local_verdicts(world: World) -> list[Verdicts]:
        rows = asked(world)
        return [classifier(world.inputs[s], rows, world.params) for s in world.parties("site")]

    @protocol.ideal
    def the_querier_learns_the_labels_with_the_top_scores(world: World) -> dict[str, list[Label]]:
        by_query = zip(*(zip(*v, strict=True) for v in local_verdicts(world)), strict=True)
        labels = (max(answers, key=lambda answer: answer[0])[1] for answers in by_query)
        return {the("querier", world): named(labels, world.params)}

    @protocol.discloses("queries", to=["site", "master"])
    def every_row_that_is_to_be_classified(world: World) -> Any:
        return asked(world)

    @protocol.discloses("local-results", to="master")
    def local_results(world: World) -> Any:
        """each site's top score and label for every query"""
        return local_verdicts(world)

    @protocol.discloses("local-labels", to="network", when=lambda p: p.padding == "textbook")
    def local_labels(world: World) -> Any:
        """each site's label for every query, to whoever can read the links"""
        return [verdicts.labels for verdicts in local_verdicts(world)]

    return protocol


naive_bayes_published = published(
    "naive-bayes-published",
    "The label of the site whose own naive Bayes is surest (Ouda and Salem 2013), leaks included",
    local_naive_bayes,
    PublishedParams,
    ModelledRows,
)
naive_bayes_published.attack(fit_the_sites_models)

nearest_neighbours_published = published(
    "nearest-neighbours-published",
    "The vote of the site that holds the nearest row (Ouda and Salem 2013), leaks included",
    local_neighbours,
    NeighbourParams,
    TrainingRows,
)
