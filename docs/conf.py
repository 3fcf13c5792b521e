"""Sphinx's settings for the manual's site. CONTRIBUTING.md has the command that builds it."""

from gpufeat import __version__

project = "gpufeat"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False

# The source is the whole checkout, so that the links between its pages work on the site too.
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = [".*", "site"]
myst_heading_anchors = 3
suppress_warnings = ["misc.highlighting_failure"]

default_role = "code"
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "bysource"
napoleon_use_ivar = True
