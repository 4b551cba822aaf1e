"""Two shops predict ratings from what both hold, after Memiş (2016)."""

from whosaw_protocols.recommenders._pearson_deployable import pearson
from whosaw_protocols.recommenders._pearson_published import pearson_published
from whosaw_protocols.recommenders._slope_one_deployable import slope_one
from whosaw_protocols.recommenders._slope_one_published import slope_one_published

__all__ = ["pearson", "pearson_published", "slope_one", "slope_one_published"]
