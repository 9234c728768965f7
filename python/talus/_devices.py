"""What this machine can compute on."""

from . import _native
from ._options import Result


def _findings(found: list[dict[str, object]]) -> list[Result]:
    return [Result(finding, usable=bool(finding["usable"])) for finding in found]


def devices() -> list[Result]:
    """Each device's `name` and `description`, whether it is `usable`, and if not the `reason`."""
    return _findings(_native.survey(False)[0])


def doctor() -> Result:
    """Tests the `devices` and the GPU `libraries` anew, and names the device that "auto" takes as `choice`."""
    found, libraries, choice = _native.survey(True)
    return Result(devices=_findings(found), libraries=_findings(libraries), choice=choice)
