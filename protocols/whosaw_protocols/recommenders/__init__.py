"""Two shops predict ratings from what both hold, after Memiş (2016)."""

from whosaw_protocols.recommenders._pearson_published import pearson_published
from whosaw_protocols.recommenders._slope_one_published import slope_one_published

__all__ = ["pearson_published", "slope_one_published"]
