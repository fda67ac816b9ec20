"""What `config.toml` and `secrets.toml` say, as frozen values."""

from mjolnir.config.bundles import Bundle, BundleRepository
from mjolnir.config.environment import FromEnv, FromSecret
from mjolnir.config.files import detect_profiles, load_config
from mjolnir.config.listeners import Address, MonitorSettings, Phone
from mjolnir.config.problems import ConfigError
from mjolnir.config.profiles import Profile, setup_token_name
from mjolnir.config.root import Config
from mjolnir.config.targets import MachineSettings, Target

__all__ = [
    "Address",
    "Bundle",
    "BundleRepository",
    "Config",
    "ConfigError",
    "FromEnv",
    "FromSecret",
    "MachineSettings",
    "MonitorSettings",
    "Phone",
    "Profile",
    "Target",
    "detect_profiles",
    "load_config",
    "setup_token_name",
]
