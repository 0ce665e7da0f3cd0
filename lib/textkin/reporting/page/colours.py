"""A colour of its own for each group. The groups of one theme share a hue."""

from collections.abc import Sequence
from colorsys import hls_to_rgb, rgb_to_hls

_PALETTE = [
    "#3b7dd8", "#ee7f2d", "#2fa866", "#dc4453", "#8d62d0", "#17a9bd", "#d6a80f",
    "#dd62ad", "#94694a", "#84b52b", "#4c4fb5", "#f29a86", "#1f7a6d", "#a32f6b",
    "#78aee8", "#b8591b", "#62cba5", "#bd97e6", "#7d8420", "#5b7a99",
]  # fmt: skip
# Multiples of these never repeat, and fill a square evenly (Roberts' sequence).
_STEPS = 0.7548776662, 0.5698402910


def colour_of(rank: int) -> str:
    """Past the palette they are muted, so that none is taken for a large group's."""
    if rank < len(_PALETTE):
        return _PALETTE[rank]
    hue, lightness = _spread(rank)
    return _to_hex(hue % 1, 0.58 + 0.24 * lightness, 0.3)


def shade_of(colour: str, rank: int) -> str:
    """The colour itself, and then lighter and darker ones near its hue."""
    if not rank:
        return colour
    hue, _, saturation = rgb_to_hls(*(part / 255 for part in bytes.fromhex(colour[1:])))
    across, up = _spread(rank)
    return _to_hex((hue + 0.05 * across) % 1, 0.5 - 0.4 * up, min(saturation, 0.6))


def group_colours(count: int, themes: Sequence[Sequence[int]]) -> list[str]:
    """`themes` has the places of each theme's groups."""
    colours = list(map(colour_of, range(count)))
    for theme, places in enumerate(themes):
        for rank, place in enumerate(places):
            colours[place] = shade_of(colour_of(theme), rank)
    return colours


def _spread(rank: int) -> list[float]:
    """A point from -0.5 to 0.5 each way."""
    return [(0.5 + rank * step) % 1 - 0.5 for step in _STEPS]


def _to_hex(hue: float, lightness: float, saturation: float) -> str:
    return f"#{bytes(round(255 * part) for part in hls_to_rgb(hue, lightness, saturation)).hex()}"
