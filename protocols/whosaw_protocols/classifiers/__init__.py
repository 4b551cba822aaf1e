"""Classifiers for a table whose rows lie at several sites, after Ouda and Salem (2013)."""

from whosaw_protocols.classifiers._deployable import naive_bayes
from whosaw_protocols.classifiers._published import (
    mapping_table,
    naive_bayes_published,
    nearest_neighbours_published,
)

__all__ = ["mapping_table", "naive_bayes", "naive_bayes_published", "nearest_neighbours_published"]
