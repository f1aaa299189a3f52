"""A real Home Assistant Core in a host, with two lights that Assist can switch."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import aiohttp

from rig.hass_client import HassClient, HassError
from rig.network import Host
from rig.tools import hass_path, require
from rig.waiting import wait_until

LIGHTS = ["light.lamp", "light.ceiling_light"]
FLOWS = "/api/config/config_entries/flow"
BOOT_TIMEOUT_S = 120


@dataclass(frozen=True)
class Discovery:
    flow_id: str
    name: str
    unique_id: str


@dataclass(frozen=True)
class PipelineRun:
    """What Home Assistant's debug page shows of one run."""

    events: list[dict[str, Any]]

    def event(self, kind: str) -> dict[str, Any] | None:
        """The data of the first event of this kind, such as stt-end or error."""
        return next((event["data"] or {} for event in self.events if event["type"] == kind), None)

    @property
    def transcript(self) -> str | None:
        data = self.event("stt-end")
        return data["stt_output"]["text"] if data else None

    @property
    def reply(self) -> str | None:
        data = self.event("intent-end")
        return data["intent_output"]["response"]["speech"].get("plain", {}).get("speech") if data else None


class HomeAssistant(HassClient):
    """Is running and onboarded once constructed. `folder` receives its configuration and storage."""

    def __init__(self, host: Host, folder: Path) -> None:
        super().__init__(host)
        require("ffmpeg")
        self._argv = [hass_path(), "--config", folder, "--skip-pip"]
        self._automations = folder / "automations.yaml"
        folder.mkdir(parents=True, exist_ok=True)
        configuration = Path(__file__).with_name("configuration.yaml")
        (folder / configuration.name).write_text(configuration.read_text() + "\nslow_agent:\n")
        shutil.copytree(configuration.with_name("custom_components"), folder / "custom_components")
        self._automations.write_text("[]")
        self.start()
        self._furnish()

    def start(self) -> None:
        self.process = self.host.start(self._argv)
        wait_until(self._has_started, "Home Assistant to start", BOOT_TIMEOUT_S)
        # It reports that it started even when an integration did not.
        missing = {"wyoming", "esphome", "zeroconf", "assist_satellite", "template"} - set(self._config()["components"])
        if missing:
            raise RuntimeError(f"Home Assistant started without {sorted(missing)}")

    def stop(self) -> None:
        self.process.stop(timeout=60)

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        self.process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def state(self, entity_id: str) -> str:
        return self.rest("GET", f"/api/states/{entity_id}")["state"]

    def wait_for_state(self, entity_id: str, state: str, timeout: float = 30) -> None:
        wait_until(lambda: self._states().get(entity_id) == state, f"{entity_id} to be {state}", timeout)

    def call_service(self, service: str, **data: Any) -> None:
        """Call a service such as light.turn_on, and wait for it to finish."""
        self.rest("POST", f"/api/services/{service.replace('.', '/')}", data)

    def entities(self, domain: str, integration: str = "wyoming") -> list[str]:
        """An integration's loaded entities in a domain such as stt, assist_satellite or switch."""
        loaded = self._states()
        registry = self.websocket("config/entity_registry/list")
        theirs = (entry["entity_id"] for entry in registry if entry["platform"] == integration)
        return sorted(entity for entity in theirs if entity.startswith(f"{domain}.") and entity in loaded)

    def entity(self, domain: str, suffix: str = "", integration: str = "wyoming") -> str:
        """Wait for the one such entity whose id ends in `suffix`, as in entity("switch", "mute")."""
        found = wait_until(
            lambda: [entity for entity in self.entities(domain, integration) if entity.endswith(suffix)],
            f"an entity {domain}.*{suffix} of {integration}",
        )
        if len(found) > 1:
            raise LookupError(f"several entities match {domain}.*{suffix}: {found}")
        return found[0]

    def discoveries(self, integration: str = "wyoming") -> list[Discovery]:
        """The services or devices that were found over zeroconf and wait to be accepted."""
        return [
            Discovery(flow["flow_id"], flow["context"]["title_placeholders"]["name"], flow["context"]["unique_id"])
            for flow in self.websocket("config_entries/flow/progress")
            if flow["handler"] == integration and flow.get("step_id") in ("zeroconf_confirm", "discovery_confirm")
        ]

    def accept_discoveries(self, count: int, timeout: float = 60, integration: str = "wyoming") -> list[Discovery]:
        """Wait until `count` services are found, and accept all that are."""
        wait_until(lambda: len(self.discoveries(integration)) >= count, f"{count} discoveries", timeout)
        found = self.discoveries(integration)
        for discovery in found:
            self._finish_flow(discovery.flow_id, {})
        return found

    def add_service(self, address: str, port: int, integration: str = "wyoming") -> None:
        """Add a service or a device by hand."""
        flow = self.rest("POST", FLOWS, {"handler": integration})
        self._finish_flow(flow["flow_id"], {"host": address, "port": port})

    def create_pipeline(self, *, wake_word: str | None = None, language: str = "en", **fields: Any) -> str:
        """Make a pipeline of the Wyoming entities, prefer it, and return its id. `fields` override its settings.

        Saving a pipeline leaves a satellite that is already streaming deaf; reload_satellites() cures that.
        """
        pipeline = {
            "name": "Wyoming",
            "language": language,
            "conversation_engine": "conversation.home_assistant",
            "conversation_language": language,
            "stt_engine": fields.get("stt_engine") or self.entity("stt"),
            "tts_engine": fields.get("tts_engine") or self.entity("tts"),
            "tts_voice": None,
            "wake_word_entity": wake_word and (fields.get("wake_word_entity") or self.entity("wake_word")),
            "wake_word_id": wake_word,
        }
        for kind in ("stt", "tts"):
            pipeline[f"{kind}_language"] = self._dialect(kind, pipeline[f"{kind}_engine"], language)
        pipeline_id = self.websocket("assist_pipeline/pipeline/create", **pipeline | fields)["id"]
        self.websocket("assist_pipeline/pipeline/set_preferred", pipeline_id=pipeline_id)
        return pipeline_id

    def reload_satellites(self) -> None:
        for satellite in [*self.entities("assist_satellite"), *self.entities("assist_satellite", "esphome")]:
            entry_id = self.websocket("config/entity_registry/get", entity_id=satellite)["config_entry_id"]
            self.call_service("homeassistant.reload_config_entry", entry_id=entry_id)

    def pipeline_runs(self) -> list[PipelineRun]:
        """The preferred pipeline's runs, oldest first. Home Assistant keeps the last ten, until it restarts."""
        pipeline = {"pipeline_id": self.websocket("assist_pipeline/pipeline/list")["preferred_pipeline"]}
        runs = self.websocket("assist_pipeline/pipeline_debug/list", **pipeline)["pipeline_runs"]
        kept = []
        for run in runs:
            run_id = run["pipeline_run_id"]
            try:
                kept.append(self.websocket("assist_pipeline/pipeline_debug/get", **pipeline, pipeline_run_id=run_id))
            except HassError as error:
                if "not_found" not in str(error):  # a run that began after the listing has pushed this one out
                    raise
        return [PipelineRun(detail["events"]) for detail in kept]

    def wait_for_run(self, number: int = 1, timeout: float = 60) -> PipelineRun:
        """Wait for the `number`th finished run among pipeline_runs(). Its reply may not have been played yet."""

        def finished() -> list[PipelineRun]:
            return [run for run in self.pipeline_runs() if run.event("run-end") is not None][number - 1 :]

        return wait_until(finished, f"pipeline run {number} to end", timeout)[0]

    def set_reply(self, sentence: str, reply: str) -> None:
        """Like `add_reply`, in place of all earlier ones."""
        self._automations.write_text("[]")
        self.add_reply(sentence, reply)

    def add_reply(self, sentence: str, reply: str, after_s: float = 0) -> None:
        """Answer `sentence` with `reply`. The sentence may have no punctuation."""
        automations = json.loads(self._automations.read_text())
        trigger = {"trigger": "conversation", "command": sentence}
        automations.append(
            {"triggers": [trigger], "actions": [{"delay": after_s}, {"set_conversation_response": reply}]}
        )
        self._automations.write_text(json.dumps(automations))
        self.call_service("automation.reload")

    def _config(self) -> dict[str, Any]:
        return self.rest("GET", "/api/config")

    def _states(self) -> dict[str, str]:
        return {state["entity_id"]: state["state"] for state in self.rest("GET", "/api/states")}

    def _has_started(self) -> bool:
        self.process.check_running()
        try:
            if not self.token:
                self.onboard()
            return self._config()["state"] == "RUNNING"
        except (aiohttp.ClientConnectionError, HassError):
            # The port, then each part of the API, comes up in its own time.
            return False

    def _furnish(self) -> None:
        # A light in the satellite's own area is acknowledged with a chime, and tests want a spoken reply.
        area = self.websocket("config/area_registry/create", name="Attic")["area_id"]
        for light in LIGHTS:
            self.websocket("config/entity_registry/update", entity_id=light, area_id=area)
        self.websocket(
            "homeassistant/expose_entity", assistants=["conversation"], entity_ids=LIGHTS, should_expose=True
        )

    def _finish_flow(self, flow_id: str, answers: dict[str, Any]) -> None:
        result = self.rest("POST", f"{FLOWS}/{flow_id}", answers)
        if result["type"] != "create_entry" or result["result"]["state"] != "loaded":
            raise HassError(f"the service was not added: {result}")

    def _dialect(self, kind: str, engine: str, language: str) -> str:
        """The engine's own name for a language, such as en_US for en."""
        providers = self.websocket(f"{kind}/engine/list", language=language, country="US")["providers"]
        dialects = next(provider["supported_languages"] for provider in providers if provider["engine_id"] == engine)
        if not dialects:
            raise LookupError(f"{engine} does not offer the language {language}")
        return dialects[0]
