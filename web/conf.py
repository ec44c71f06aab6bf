"""Sphinx's settings. It reads the pages that `web.pages` writes, and never the checkout."""

project = html_title = "Derail"
extensions = ["myst_nb", "sphinx.ext.githubpages", "web.mathml", "web.search"]
include_patterns = ["index.md", "docs/*.md", "notebooks/*"]  # other files are downloads

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
smartquotes = False  # a flag keeps its two hyphens, and a model's text its straight quotes
highlight_language = "none"

nb_execution_mode = "off"
nb_render_text_lexer = "none"

html_theme = "furo"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["derail.css"]
html_js_files = ["accessible.js"]
html_copy_source = False
html_use_index = False
html_show_copyright = False
templates_path = ["templates"]
html_sidebars = {
    "**": [
        "sidebar/brand.html",
        "sidebar/search.html",
        "sidebar/scroll-start.html",
        "playground-link.html",
        "sidebar/navigation.html",
        "sidebar/scroll-end.html",
    ]
}
