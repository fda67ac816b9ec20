"""An icon for each agent, drawn for this project: one stroked glyph on a 24-unit grid."""

from typing import Literal

from attrs import frozen


@frozen
class _Glyph:
    path: str
    light: str
    dark: str


_GLYPHS = {
    # A speech bubble that holds a prompt.
    "claude-code": _Glyph("M4 4h16v12h-9l-4 4v-4H4zM8 8l3 2-3 2M13 12h3", "#b4532a", "#f0a27e"),
    # An open book.
    "codex": _Glyph("M12 7 3 5v13l9 2 9-2V5zM12 7v13", "#0f766e", "#5eead4"),
    # A pie, less a slice.
    "pi": _Glyph("M11 5a8 8 0 1 0 8 8h-8zM15 3v6h6a6 6 0 0 0-6-6", "#6d28d9", "#c4b5fd"),
    # A life ring.
    "aider": _Glyph(
        "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0h5a4 4 0 1 0 8 0 4 4 0 1 0-8 0M16 12h5M12 3v5m0 8v5",
        "#15803d",
        "#86efac",
    ),
    # An open padlock.
    "opencode": _Glyph("M5 11h14v10H5zM8 11V7a4 4 0 0 1 8-1M12 15v2", "#334155", "#cbd5e1"),
    # A fork in the road.
    "kiro-cli": _Glyph("M12 21v-9L5 4m7 8 7-8M5 9V4h5m4 0h5v5", "#a21caf", "#f0abfc"),
    # Twin pillars.
    "gemini-cli": _Glyph("M4 4q8 4 16 0M4 20q8-4 16 0M9 6v12m6-12v12", "#1d4ed8", "#93c5fd"),
    # A balloon above the ground.
    "antigravity": _Glyph("M12 15 7.5 10a5 5 0 1 1 9 0zM12 15v3M5 21h14", "#0369a1", "#7dd3fc"),
    # Wind.
    "mistral-vibe": _Glyph(
        "M3 8h9a2.5 2.5 0 1 0-2-4M3 12h15a3 3 0 1 0-2-5M3 16h11a2.5 2.5 0 1 1-2 4",
        "#c2410c",
        "#fdba74",
    ),
    # A control yoke.
    "copilot": _Glyph(
        "M4 5v6a3 3 0 0 0 3 3h10a3 3 0 0 0 3-3V5M12 10v10m-4 0h8", "#4338ca", "#a5b4fc"
    ),
    # A letter in flight.
    "hermes": _Glyph("M8 6h14v12H8zM8 7l7 6 7-6M2 9h3m-2 4h2", "#a16207", "#fde047"),
    # A lyre.
    "muse": _Glyph(
        "M4 3q3 3 2 9a6 6 0 0 0 12 0q-1-6 2-9M6 7h12M10 7v10m4-10v10M8 21h8", "#be185d", "#f9a8d4"
    ),
    # A sprout.
    "junie": _Glyph("M12 21V11q0-7 8-7 0 7-8 7M12 15q-8 0-8-7 8 0 8 7", "#4d7c0f", "#bef264"),
    # A sounding: an arrow below the waves.
    "dsh": _Glyph("M3 6q3-3 6 0t6 0 6 0M12 10v11m-4-4 4 4 4-4", "#0e7490", "#67e8f9"),
}
_HAMMER = _Glyph("M4 4h16v8H4zM12 12v9m-2 0h4", "#475569", "#e2e8f0")


def icon_svg(agent: str, theme: Literal["light", "dark"]) -> str:
    """For a background of that theme. An agent without a mark of its own gets the hammer."""
    glyph = _GLYPHS.get(agent, _HAMMER)
    color = glyph.light if theme == "light" else glyph.dark
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="14" height="14" viewBox="0 0 24 24" '
        f'fill="none" stroke="{color}" stroke-width="2" stroke-linecap="round" '
        f'stroke-linejoin="round"><path d="{glyph.path}"/></svg>'
    )
