"""A thin handler for each statement, with its help beside it. Handlers never print."""

import importlib
import pkgutil

# Importing a module registers its statements.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
