"""A preset brings a schema and scoring rules for one subject. Each has a folder here."""

from .preset import Component, Preset


def create_preset(name: str | None, components: dict[str, Component]) -> Preset | None:
    """Make the preset that a suite names, with the components that its settings add."""
    if name is None:
        return None
    from .page import PagePreset

    return PagePreset(components)
