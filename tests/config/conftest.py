import pytest

from mjolnir.config import ConfigError, load_config
from mjolnir.locations import Locations


@pytest.fixture
def locations(tmp_path):
    return Locations.find({"HOME": str(tmp_path), "MJ_CONFIG_DIR": str(tmp_path)})


@pytest.fixture
def load(tmp_path, locations):
    def load(text, secrets="", **environ):
        (tmp_path / "config.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        (tmp_path / "secrets.toml").write_text(secrets)
        return load_config(locations, environ)

    return load


@pytest.fixture
def refusal(load):
    def refusal(text, secrets=""):
        with pytest.raises(ConfigError) as caught:
            load(text, secrets)
        return str(caught.value)

    return refusal
