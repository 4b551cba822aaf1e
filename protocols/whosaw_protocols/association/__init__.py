"""Owners of baskets have two clouds mine their association rules, after Albehairi (2019)."""

from whosaw_protocols.association._deployable import association_rules
from whosaw_protocols.association._published import association_rules_published
from whosaw_protocols.association._result import Associations

__all__ = ["Associations", "association_rules", "association_rules_published"]
