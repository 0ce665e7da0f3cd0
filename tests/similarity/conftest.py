import pytest


@pytest.fixture
def small_tiles(monkeypatch):
    """Gives a few hundred rows several tiles, several steps and a list of ties that keeps filling up."""
    for name in ("_TILE_ROWS", "_SHORT_TILE_ROWS", "_DENSE_TILE_ROWS"):
        monkeypatch.setattr(f"textkin.similarity.block.{name}", 128)
    monkeypatch.setattr("textkin.similarity.search._QUERIES_PER_STEP", 50)
    monkeypatch.setattr("textkin.similarity.search._TIES_HELD", 8)
