"""A stand-in for a provider that sells subscriptions: its token endpoint, and the scripted model.

It takes the requests that Claude Code 2.1.318 and Codex 0.172.0 make, and is as strict as a
provider can be. A refresh token works once, and its second use ends the login. A renewal ends the
access token before it. Claude's endpoint cannot be moved, so this is its HTTPS proxy too.
"""

import base64
import json
import ssl
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import parse_qsl

import tomlkit

from mjolnir.harnesses import HARNESSES
from tests.support import model_server, real_agents

DAY = 86400
_CLAUDES_HOST = "platform.claude.com"
_SCOPES = ["user:inference", "user:profile"]
_ACCOUNT = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "1", "chatgpt_user_id": "user-1"}
_EXPIRED = {
    "claude": {"type": "authentication_error", "message": "OAuth token has expired."},
    "codex": {"code": "token_expired", "message": "Provided authentication token is expired."},
}
_REFUSED = {
    "claude": (400, {"error": "invalid_grant", "error_description": "Refresh token not found"}),
    "codex": (401, {"error": {"code": "refresh_token_expired", "message": "Log in again."}}),
}


def jwt(**claims):
    parts = ({"alg": "none"}, claims, uuid.uuid4().hex)
    return ".".join(
        base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in parts
    )


class Subscription(model_server.ModelServer):
    def __init__(self, kind, root):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.kind, self.home = kind, root / "login"
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.certificate = root / "certificate.pem"
        self.renewals = self.reuses = 0
        self.access_token = self.refresh_token = None
        self._expires_at = 0
        self._spent = set()
        self._lock = threading.Lock()
        self.home.mkdir(parents=True)

    def sign_in(self, seconds=DAY):
        """What the agent's own login leaves behind."""
        issued = self._issue(seconds)
        if self.kind == "claude":
            login = {
                "claudeAiOauth": {
                    "accessToken": self.access_token,
                    "refreshToken": self.refresh_token,
                    "expiresAt": int(self._expires_at * 1000),
                    "scopes": _SCOPES,
                    "subscriptionType": "max",
                }
            }
        else:
            tokens = {name: issued[name] for name in ("id_token", "access_token", "refresh_token")}
            login = {
                "auth_mode": "chatgpt",
                "tokens": {**tokens, "account_id": "1"},
                "last_refresh": datetime.now(UTC).isoformat(),
            }
        self.login_file.write_text(json.dumps(login))

    @property
    def login_file(self):
        return self.home / HARNESSES[self.kind].login_file_name

    def end_login(self):
        self.access_token = self.refresh_token = None

    def profile(self):
        if self.kind == "claude":
            environment = {
                "ANTHROPIC_BASE_URL": self.url,
                "HTTPS_PROXY": self.url,
                "NO_PROXY": "127.0.0.1",
                "NODE_EXTRA_CA_CERTS": str(self.certificate),
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_MAX_RETRIES": "1",
            }
        else:
            settings = {
                "openai_base_url": f"{self.url}/v1",
                "chatgpt_base_url": f"{self.url}/backend-api",
                "analytics": {"enabled": False},
                "features": dict.fromkeys(("plugins", "apps", "enable_request_compression"), False),
            }
            (self.home / "config.toml").write_text(tomlkit.dumps(settings))
            environment = {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{self.url}/oauth/token"}
        return {"kind": self.kind, "home": str(self.home), "environment": environment}

    def accepts(self, authorization):
        return authorization == f"Bearer {self.access_token}" and time.time() < self._expires_at

    def renew(self, request):
        token = request["refresh_token"]
        # Long enough for renewals that are not kept apart to meet.
        time.sleep(0.5)
        with self._lock:
            if token in self._spent:
                self.reuses += 1
                self.end_login()
            if request["grant_type"] != "refresh_token" or token != self.refresh_token:
                return _REFUSED[self.kind]
            self._spent.add(token)
            self.renewals += 1
            return 200, self._issue(DAY)

    def _issue(self, seconds):
        self._expires_at = time.time() + seconds
        account = {"https://api.openai.com/auth": _ACCOUNT}
        self.refresh_token = f"refresh-{uuid.uuid4().hex}"
        self.access_token = (
            f"sk-ant-oat01-{uuid.uuid4().hex}"
            if self.kind == "claude"
            else jwt(exp=int(self._expires_at), **account)
        )
        return {
            "access_token": self.access_token,
            "refresh_token": self.refresh_token,
            "id_token": jwt(email="a@example.invalid", **account),
            "expires_in": seconds,
            "scope": " ".join(_SCOPES),
        }


class _Handler(model_server.Handler):
    def do_CONNECT(self):
        if self.path != f"{_CLAUDES_HOST}:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server.certificate, f"{self.server.certificate}.key")
        with suppress(OSError), context.wrap_socket(self.connection, server_side=True) as secure:
            _Handler(secure, self.client_address, self.server)

    def do_GET(self):
        # Codex tries a WebSocket first, and this status makes it do without.
        self._send_json(426 if self.headers["Upgrade"] else 404, {})

    def do_POST(self):
        is_renewal = self.path.endswith("/oauth/token")
        if not is_renewal and self.server.accepts(self.headers["Authorization"]):
            super().do_POST()
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if is_renewal:
            is_json = "json" in self.headers["Content-Type"]
            request = json.loads(body) if is_json else dict(parse_qsl(body.decode(), True))
            self._send_json(*self.server.renew(request))
        else:
            self._send_json(401, {"type": "error", "error": _EXPIRED[self.server.kind]})


@contextmanager
def subscription(kind, root):
    real_agents.require_no_network()
    with Subscription(kind, root) as server:
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=stand-in"]
        names = ["-addext", f"subjectAltName=DNS:{_CLAUDES_HOST}"]
        files = ["-out", server.certificate, "-keyout", f"{server.certificate}.key"]
        subprocess.run(["openssl", *request, *names, *files], check=True, capture_output=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
