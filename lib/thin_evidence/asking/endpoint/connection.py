"""The client for one server: its certificates, its credentials, and how they are kept unseen."""

import html
import ipaddress
import json
import logging
import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

import httpx2
import openai

from thin_evidence import project
from thin_evidence.config import Document
from thin_evidence.errors import UserError
from thin_evidence.study.endpoint import DIGEST, VARIABLE, Endpoint, sendable

log = logging.getLogger(__name__)

OPENAI = "https://api.openai.com/v1"
ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
PROTOCOL = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
# A shorter value, such as `1` or `low`, would match a model's own words and corrupt its answer.
MIN_HIDDEN_IN_REPLY = 8


class Connection:
    """Sends the headers that the parameter file asks for, to its server and no other."""

    def __init__(self, settings: Endpoint, stated: Document) -> None:
        if hidden := [name for name, value in settings.headers.items() if DIGEST.fullmatch(value)]:
            raise UserError(
                f"{stated.file()} holds only a hash of the header `{hidden[0]}`, so its server "
                "cannot be asked. Give the parameter file from which this copy was made."
            )
        self.settings, self.stated, self.path = settings, stated, stated.file()
        assert settings.url
        self.url = settings.url
        self._hidden: set[str] = set()
        self.headers = self._headers()
        parts = urlsplit(settings.url)
        near = _is_loopback(parts.hostname or "")
        if self.headers and parts.scheme == "http" and not near:
            log.warning("%s is not https, so its key and headers travel unencrypted.", settings.url)
        self._client = openai.OpenAI(
            base_url=parts._replace(query="").geturl(),
            default_query=dict(parse_qsl(parts.query)),
            api_key="set by _sign",
            max_retries=0,  # the client's own pause holds back one thread, and cannot be cut short
            timeout=httpx2.Timeout(settings.timeout, connect=min(settings.timeout, 15)),
            http_client=httpx2.Client(
                verify=self._tls(),
                follow_redirects=False,  # a redirect would carry the headers to another host
                trust_env=not near,  # a proxy cannot reach this machine's loopback
                limits=httpx2.Limits(max_connections=settings.concurrency),
                event_hooks={"request": [self._sign]},
            ),
        )

    def post(self, body: dict[str, Any]) -> httpx2.Response:
        """The server's response, whatever its status. Raises `APIConnectionError` for none."""
        try:
            return self._client.post("/chat/completions", body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response

    def close(self) -> None:
        self._client.close()

    def redact(self, text: str, *, shortest: int = 1) -> str:
        """`text` from the server, less any key or header value that it echoes."""
        for value in sorted(self._hidden, key=len, reverse=True):
            if len(value) >= MIN_HIDDEN_IN_REPLY:
                escaped = json.dumps(value)[1:-1]
                for form in (value, quote(value, safe=""), html.escape(value), escaped):
                    text = text.replace(form, "[hidden]").replace(
                        form.replace("/", "\\/"), "[hidden]"
                    )
            elif len(value) >= shortest:
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "[hidden]", text)
        return text

    def _sign(self, request: httpx2.Request) -> None:
        # The client adds headers from OPENAI_* variables whatever the host, so none is kept.
        for name in set(request.headers) - PROTOCOL:
            del request.headers[name]
        request.headers.update(self.headers)

    def _headers(self) -> dict[str, str]:
        settings = self.settings
        headers = {}
        if variable := key_variable(settings):
            headers["authorization"] = f"Bearer {self._secret(variable)}"
        if settings.url == OPENAI:
            headers |= {k.lower(): self._secret(v) for k, v in ACCOUNT.items() if os.getenv(v)}
        for name, value in settings.headers.items():
            headers[name.lower()] = VARIABLE.sub(lambda found: self._secret(found[1]), value)
            self._hidden.add(headers[name.lower()])
        return headers

    def _secret(self, variable: str) -> str:
        value = os.environ.get(variable, "").strip()
        if not sendable(value):
            problem = "holds more than one line of ASCII" if value else "is not set"
            raise UserError(
                f"{self.path}: the endpoint needs the environment variable {variable}, which "
                f"{problem}. Set it: export {variable}=..."
            )
        self._hidden |= {value, value.removeprefix("Bearer ")}
        return value

    def _tls(self) -> ssl.SSLContext | bool:
        authority, certificate, key = map(self._file, ("ca_file", "client_cert", "client_key"))
        if not (authority or certificate):
            return True
        place = "ca_file"
        try:
            context = (
                ssl.create_default_context(cafile=authority)
                if authority
                else httpx2.create_ssl_context()
            )
            if certificate:
                place = "client_cert"
                # Without a password, OpenSSL would wait for one on the terminal.
                context.load_cert_chain(certificate, key, password="")
        except OSError:
            raise UserError(
                f"{self.stated.where('endpoint', place)}: "
                f"`endpoint.{place}` cannot be loaded. Give certificates in PEM "
                "format, and for `client_cert` a matching `client_key` that has no passphrase."
            ) from None
        return context

    def _file(self, key: str) -> Path | None:
        name = getattr(self.settings, key)
        folder = self.stated.file("endpoint", key).parent
        found = project.locate(name, folder, Path.cwd()) if name else None
        if name and not found:
            raise UserError(
                f"{self.stated.where('endpoint', key)}: `endpoint.{key}` names no file. Give a "
                "path from the parameter file's folder."
            )
        return found


def key_variable(settings: Endpoint) -> str | None:
    """Unless it is named, OPENAI_API_KEY goes only where OpenAI's own client would send it."""
    if settings.key_env or "authorization" in map(str.lower, settings.headers):
        return settings.key_env
    if home := os.environ.get("OPENAI_BASE_URL", "").rstrip("/"):
        return "OPENAI_API_KEY" if settings.url == home and os.getenv("OPENAI_API_KEY") else None
    return "OPENAI_API_KEY" if settings.url == OPENAI else None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
