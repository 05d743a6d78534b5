"""Each rival's best setting on this CPU, which is searched for once and then remembered."""

import json
from dataclasses import dataclass
from pathlib import Path

from suite import timing
from suite.rivals import Settings
from suite.timing import Contender


@dataclass(frozen=True)
class BestSettings:
    file: Path  # JSON: for each CPU, the name of the setting that won each search
    cpu: str
    retune: bool = False

    def choose(self, search: str, settings: Settings) -> Contender:
        """Builds the one that won `search` before; or else builds and times them all."""
        remembered = self._read().get(self.cpu, {}).get(search, "")
        if remembered in settings and not self.retune:
            return settings[remembered]()

        best = timing.fastest([build() for build in settings.values()])
        self._remember(search, best.setting)
        return best

    def _read(self) -> dict[str, dict[str, str]]:
        return json.loads(self.file.read_text()) if self.file.exists() else {}

    def _remember(self, search: str, setting: str) -> None:
        """At once and whole, so that a run that is interrupted keeps what it has found."""
        found = self._read()
        found.setdefault(self.cpu, {})[search] = setting
        draft = self.file.with_suffix(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(found, indent=2, sort_keys=True) + "\n")
        draft.replace(self.file)
