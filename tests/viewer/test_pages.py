"""How the viewer's files, or a dashboard of the user's own, are served."""

import gzip
import re

import pytest

from mjolnir.viewer.assets import load_assets
from mjolnir.viewer.custom import find_dashboard
from tests.support.daemon import Daemon
from tests.support.http_client import exchange
from tests.support.repositories import write


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("pages"))
    own = daemon.root / "irrlicht" / "web"
    write(own, {"index.html": "mine", "css/site.css": "a {}", ".env": "hidden"})
    (own / "link").symlink_to(daemon.locations.config_file)
    daemon.env["IRRLICHT_HOME"] = str(own.parent)
    with daemon:
        yield daemon


def anonymous(daemon, path, method="GET", **headers):
    connection = daemon.connect()
    try:
        return exchange(connection, method, path, None, headers)
    finally:
        connection.close()


def test_the_page_and_its_files_need_no_credentials_and_the_api_still_does(daemon):
    page = anonymous(daemon, "/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    [icon] = re.findall(r'"(/ui/\w+/icon.svg)"', page.body.decode())
    plain, packed = anonymous(daemon, icon), anonymous(daemon, icon, **{"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.body) == plain.body
    assert "immutable" in plain.headers["Cache-Control"]
    assert anonymous(daemon, "/ui/latest/icon.svg").headers["Cache-Control"] == "no-cache"
    assert anonymous(daemon, "/ui/latest/../pages.py").status == 404
    assert anonymous(daemon, "/api/v1/sessions").status == 401
    assert anonymous(daemon, "/", "POST").status == 401


def test_the_viewer_is_under_250_kb_compressed_until_a_terminal_is_opened():
    files = load_assets("control").by_name
    assert sum(len(each.gzipped) for name, each in files.items() if "xterm" not in name) < 250_000


def test_a_dashboard_on_disk_takes_the_monitors_page(daemon):
    assert daemon.monitor("GET", "/").body == b"mine"
    assert daemon.monitor("GET", "/css/site.css").headers["Content-Type"] == "text/css"
    assert daemon.monitor("GET", "/state").json["sessionCount"] == 0
    assert daemon.monitor("GET", "/api/v1/permissions/answer").status == 405


@pytest.mark.parametrize("path", ["/absent", "/css", "/.env", "/link", "/../../config/config.toml"])
def test_only_its_own_plain_files_are_served(daemon, path):
    assert daemon.monitor("GET", path).status == 404


def test_the_first_directory_with_an_index_is_the_dashboard(tmp_path):
    write(tmp_path, {"empty/x": "", "first/index.html": "", "second/index.html": ""})
    candidates = [None, *(str(tmp_path / name) for name in ("empty", "first", "second"))]
    assert find_dashboard(candidates) == tmp_path / "first"
    assert find_dashboard(candidates[:2]) is None
