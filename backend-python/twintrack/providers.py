"""The first release's name for `twintrack.presets`."""

from twintrack.presets import PRESETS as PRESETS
from twintrack.presets import Endpoint as Endpoint
from twintrack.presets import Preset as Preset
