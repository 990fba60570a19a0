"""All settings, composed once: `doorpost.toml`, overridden by `DOORPOST_*` variables.

`doorpost.site_settings` adds those that were made in the console.
"""

import copyreg
import difflib
import hashlib
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Self, TypeVar, Union, get_args, get_origin
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsError
from tzlocal import get_localzone

from common.errors import UsageError, message_of
from engine.settings import EngineSettings
from events.sinks.settings import MqttSettings, WebhookSettings
from gallery.collected_views import CollectionSettings
from records.settings import (
    BackupSettings,
    RecordsSettings,
    Rules,
    Site,
    SiteSettings,
    StoredSetting,
)
from records.work_rules import LEAVE_TYPES, SHIFTS_OFF, Dated, Paid, PayRules, Rota, Shift
from stream.cameras import Camera, CameraSettings
from stream.scenes import BUILT_IN, DEFAULT_SCENE, Scene, SceneSettings

PREFIX = "DOORPOST_"
DEFAULT_FILE = Path("doorpost.toml")
NO_SINKS: dict[str, object] = {"webhooks": {}, "mqtt": None}
"""Each setting that sends events elsewhere, with the value that switches it off."""
MAX_FILE_BYTES = 5_000_000

Table = TypeVar("Table", bound=BaseModel)
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class HttpSettings(BaseModel, frozen=True, extra="forbid"):
    host: str = "127.0.0.1"
    port: int = Field(8350, ge=0, le=65535)
    certificate_file: Path | None = None
    key_file: Path | None = None
    public_url: (
        Annotated[str, Field(pattern="^https?://"), AfterValidator(lambda url: url.rstrip("/"))]
        | None
    ) = None
    trusted_proxies: tuple[str, ...] = ()
    metrics_token: SecretStr | None = None
    metrics_token_file: Path | None = None

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        scheme = "https" if self.certificate_file else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def link(self) -> str:
        return self.public_url or self.url

    def invitation(self, ticket: str) -> str:
        return f"{self.link}/#/welcome/{ticket}"


@dataclass(frozen=True)
class ConsoleShare:
    """What the console has added to the settings."""

    stored: Sequence[StoredSetting] = ()
    """The last version of each of its settings, the newest first."""
    in_effect: Set[str] = frozenset()
    """Their names, less those that were removed, that the file defines or that cannot be read."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """By name, why a setting cannot be used."""

    @property
    def newest(self) -> StoredSetting | None:
        return self.stored[0] if self.stored else None


def _can_be_met(scenes: dict[str, SceneSettings]) -> dict[str, SceneSettings]:
    for name, scene in scenes.items():
        scene.resolve(name)
    return scenes


def _plain_leave_is_paid(types: dict[str, Paid]) -> dict[str, Paid]:
    if any(name.casefold() == "leave" and paid != "paid" for name, paid in types.items()):
        raise ValueError("the type leave is always paid; book unpaid leave as the type unpaid")
    return types


LeaveName = Annotated[str, Field(pattern=r"^[\w-]{1,32}$")]


class Settings(
    BaseSettings, frozen=True, env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True
):
    data_dir: Folder = Field(default_factory=lambda: user_data_path("doorpost"))
    models_dir: Folder | None = None
    backup_dir: Folder | None = None
    redis_url: SecretStr | None = None
    redis_password_file: Folder | None = None
    database_url: SecretStr | None = None
    timezone: ZoneInfo | None = None
    """None means the host's time zone."""
    require_consent: bool = False
    preview: bool = True
    learning: bool = True
    workers: int | None = Field(None, ge=1, le=256)
    http: HttpSettings = HttpSettings()
    engine: EngineSettings = EngineSettings()
    collection: CollectionSettings = CollectionSettings()
    cameras: dict[str, CameraSettings] = {}
    scenes: Annotated[dict[str, SceneSettings], AfterValidator(_can_be_met)] = {}
    sites: dict[str, SiteSettings] = {}
    shifts: dict[str, Shift] = {}
    rotas: dict[str, Rota] = {}
    pay: PayRules = PayRules()
    leave_types: Annotated[dict[LeaveName, Paid], AfterValidator(_plain_leave_is_paid)] = {}
    records: RecordsSettings = RecordsSettings()
    backups: BackupSettings = BackupSettings()
    webhooks: dict[str, WebhookSettings] = {}
    mqtt: MqttSettings | None = None
    _is_from_file: bool = PrivateAttr(False)
    _console: ConsoleShare = PrivateAttr(default_factory=ConsoleShare)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """The file's values arrive as arguments, and the environment overrides them."""
        return env_settings, init_settings

    @model_validator(mode="after")
    def _rotas_can_be_worked(self) -> Self:
        self.check_rotas(self.rotas)
        return self

    def check_rotas(self, names: Iterable[str]) -> None:
        """Raises ValueError if one has an unknown shift, or any shift or rota shares its name."""
        counts = Counter(name.casefold() for name in (*self.shifts, *self.rotas))
        if twice := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"two shifts or rotas have the name {min(twice)}")
        for name in names:
            shifts_only = replace(self.rules(), rotas={})
            for entry in self.rotas[name].pattern:
                is_off = SHIFTS_OFF.get(entry.casefold()) == "day off"
                if not is_off and not shifts_only.knows_shift(entry):
                    choices = suggestion(entry, [*self.shifts, "off"])
                    raise ValueError(
                        f"rotas.{name}.pattern: there is no shift {entry!r}. {choices}"
                    )

    def all_scenes(self) -> dict[str, Scene]:
        return BUILT_IN | {name: scene.resolve(name) for name, scene in self.scenes.items()}

    def scenes_in_use(self) -> list[Scene]:
        """The default scene, and those of the cameras."""
        in_use = {DEFAULT_SCENE, *(camera.scene for camera in self.cameras.values())}
        return [scene for name, scene in self.all_scenes().items() if name in in_use]

    def scene(self, name: str) -> Scene:
        scenes = self.all_scenes()
        if name not in scenes:
            raise UsageError(f"There is no scene {name!r}. {suggestion(name, scenes)}")
        return scenes[name]

    def site(self, name: str | None) -> Site:
        own = self.sites.get(name or "", SiteSettings())
        consent = self.require_consent if own.require_consent is None else own.require_consent
        return Site(
            own.timezone or self.timezone or get_localzone(),
            consent,
            own.workdays,
            self.preview if own.preview is None else own.preview,
        )

    def rules(self) -> Rules:
        sites = {name: self.site(name) for name in self.sites}
        shifts = {name.casefold(): shift for name, shift in self.shifts.items()}
        cameras = [table.as_record(name) for name, table in self.cameras.items()]
        rotas = {name.casefold(): rota for name, rota in self.rotas.items()}
        leave = LEAVE_TYPES | {name.casefold(): paid for name, paid in self.leave_types.items()}
        return Rules(self.site(None), sites, shifts, cameras, rotas, leave)

    def dated_tables(self) -> dict[str, Dated]:
        """The shifts, rotas and pay rules, by their names in `records.roster.dated_rules`."""
        return {
            **({"pay": self.pay} if self.is_from_file or "pay" in self.model_fields_set else {}),
            **{f"sites.{name}": site.dated_part() for name, site in self.sites.items()},
            **{f"shifts.{name.casefold()}": shift for name, shift in self.shifts.items()},
            **{f"rotas.{name.casefold()}": rota for name, rota in self.rotas.items()},
        }

    @property
    def is_from_file(self) -> bool:
        """False for a command that was started in another folder, with the environment alone."""
        return self._is_from_file

    @property
    def console(self) -> ConsoleShare:
        return self._console

    def with_console(self, share: ConsoleShare) -> Self:
        copy = self.model_copy()
        copy._console = share
        return copy

    def usable_cameras(self) -> dict[str, CameraSettings]:
        """One with a fault stays in `cameras`, so that its door counts as unwatched."""
        faults = self.console.faults
        return {
            name: each for name, each in self.cameras.items() if f"cameras.{name}" not in faults
        }

    def console_cameras(self) -> dict[str, CameraSettings]:
        usable, names = self.usable_cameras(), self.console.in_effect
        return {name: each for name, each in usable.items() if f"cameras.{name}" in names}

    def camera(self, name: str, table: CameraSettings) -> Camera:
        try:
            site = self.site(table.site)
            camera = table.resolve(name, self.scene(table.scene))
            return replace(
                camera,
                timezone=site.timezone,
                needs_consent=site.require_consent,
                preview=site.preview,
            )
        except (ValueError, UsageError) as error:
            raise UsageError(f"Camera {name}: {error}") from None

    def digests(self) -> dict[str, str]:
        """A short hash of each setting that all hosts should share. Logins may differ by host."""
        shared: dict[str, object] = {
            "timezone": self.site(None),
            "sites": self.sites,
            "collection": self.collection,
            "learning": self.learning,
        }
        shared |= {f"scenes.{name}": scene for name, scene in self.all_scenes().items()}
        for name, table in self.cameras.items():
            rest = table.model_dump(exclude={"url", "username", "password", "password_file"})
            shared[f"cameras.{name}"] = rest, re.sub("//.*@", "//", table.url.get_secret_value())
        return {
            key: hashlib.sha256(repr(value).encode()).hexdigest()[:4]
            for key, value in shared.items()
        }


def _allow_pickling_the_hosts_zone() -> None:
    """It may come from a file without a name, and other processes must get it all the same."""
    copyreg.pickle(
        ZoneInfo,
        lambda zone: (get_localzone, ()) if zone is get_localzone() else (ZoneInfo, (zone.key,)),
    )


def load_settings(path: Path | None) -> Settings:
    """With no path, `doorpost.toml` is read if the working folder has one."""
    if path is None and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    _check_variables()
    _allow_pickling_the_hosts_zone()
    try:
        settings = Settings(**(_read(path) if path else {}))
    except SettingsError as error:
        raise UsageError(f"A {PREFIX}* variable that sets a list must hold JSON: {error}") from None
    except ValidationError as error:
        where = f"{path} or the environment" if path else "the environment"
        raise _refusal(Settings, error, where) from None
    settings._is_from_file = path is not None
    return settings


def load_table(model: type[Table], path: Path) -> Table:
    """Loads any other TOML file, with the same error messages as for the settings."""
    try:
        return model.model_validate(_read(path))
    except ValidationError as error:
        raise _refusal(model, error, str(path)) from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]}?"
    return f"Known: {', '.join(known) or 'none'}."


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB.")
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    # BaseSettings would mistake these keys for its own options.
    if private := [key for key in values if key.startswith("_")]:
        raise UsageError(f"{path}: {private[0]} is not a setting.")
    _anchor_paths(values, path.absolute().parent)
    return values


def _anchor_paths(table: dict[str, Any], folder: Path) -> None:
    """Makes paths relative to the settings file, so they mean the same in any working folder."""
    for key, value in table.items():
        if isinstance(value, dict):
            _anchor_paths(value, folder)
        elif isinstance(value, str) and key.endswith(("_dir", "_file")):
            table[key] = folder / Path(value).expanduser()


def _check_variables() -> None:
    """Refuses a mistyped variable, but no unrelated one: Kubernetes sets DOORPOST_* too."""
    tables: dict[str, type[BaseModel]] = {"http": HttpSettings, "engine": EngineSettings}
    known = [*Settings.model_fields, "config"]
    known += [f"{name}__{key}" for name, model in tables.items() for key in model.model_fields]
    for variable in os.environ:
        name = variable.removeprefix(PREFIX).lower()
        if not variable.startswith(PREFIX) or name.partition("__")[0] in known:
            continue
        if close := difflib.get_close_matches(name, known, n=1, cutoff=0.8):
            raise UsageError(
                f"{variable} is not a setting. Did you mean {PREFIX}{close[0].upper()}?"
            )


def _refusal(model: type[BaseModel], error: ValidationError, where: str) -> UsageError:
    # Pydantic's own text would repeat the values, passwords included.
    faults = "".join(f"\n  {describe_fault(model, fault)}" for fault in error.errors())
    return UsageError(f"Bad settings in {where}:{faults}")


def describe_fault(model: type[BaseModel], fault: ErrorDetails) -> str:
    if not fault["loc"]:
        return message_of(fault)
    *parents, key = fault["loc"]
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"{where} is not a setting. {suggestion(str(key), _keys_at(model, parents))}"
    if fault["type"] == "string_type":
        return f"{where} must be text. Put it in quotes."
    return f"{where}: {message_of(fault)}"


def _keys_at(model: Any, parents: list[int | str]) -> Iterable[str]:
    for key in parents:
        if get_origin(model) in (dict, tuple):
            model = get_args(model)[get_origin(model) is dict]
        else:
            model = model.model_fields[key].annotation
        model = get_args(model)[0] if get_origin(model) in (UnionType, Union) else model
    return list(model.model_fields)
