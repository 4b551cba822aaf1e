"""Run privacy-preserving protocols, and find out what each party learned.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that
commands start quickly.
"""

import lazy_loader

from whosaw import audit, sweep

# These names are the functions'. Their namesake packages, now loaded, will not be bound again.
del audit, sweep

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
