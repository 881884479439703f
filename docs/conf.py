"""The manual as a site: `make docs` writes it to site/."""

import qganalysis

project = html_title = "qganalysis"
release = qganalysis.__version__
html_show_copyright = False
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
