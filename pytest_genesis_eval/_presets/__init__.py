"""Schemas and rules for particular subjects, a folder each."""

from .._formats.settings import Settings
from .._scoring.preset import Preset


def create_preset(settings: Settings) -> Preset | None:
    if settings.preset is None:
        return None
    from .page import PagePreset

    return PagePreset(settings.components)
