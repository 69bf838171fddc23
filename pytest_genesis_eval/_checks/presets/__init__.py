"""Schemas and rules for particular subjects, a folder each."""

from .preset import Component, Preset


def create_preset(name: str | None, components: dict[str, Component]) -> Preset | None:
    if name is None:
        return None
    from .page import PagePreset

    return PagePreset(components)
