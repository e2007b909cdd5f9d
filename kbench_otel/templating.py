"""How each of our HTML pages is filled in. Jinja2 is slow to import, so import this only to make a page."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def templates_of(package: str) -> Environment:
    """Those in its folder `templates`. All that is put into them is escaped."""
    loader = PackageLoader(package, "templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
