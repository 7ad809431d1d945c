from bench.__main__ import benchmarks
from bench.page import figures_page


def test_the_page_shows_every_figure_once():
    modules = benchmarks()
    names = [name for module in modules for name in module.NAMES]
    figures = {name: 7_000_000 + number for number, name in enumerate(names)}
    page = figures_page(modules, figures)
    assert [name for name, value in figures.items() if page.count(f"{value:,}") != 1] == []
