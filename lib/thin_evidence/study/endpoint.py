"""The `endpoint:` section of a parameter file. It names credentials and never holds one."""

import json
import re
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, field_serializer, field_validator, model_validator

from thin_evidence.config import Quoted, Section
from thin_evidence.replies.store import digest

# Capitals only: many keys are valid identifiers, and one pasted here would be echoed as a name.
NAME = r"[A-Z_][A-Z0-9_]*"
VARIABLE = re.compile(rf"\$\{{({NAME})\}}")
CREDENTIAL = re.compile(rf"((Bearer|Basic|Token|Api-Key) )?{VARIABLE.pattern}", re.IGNORECASE)
DIGEST = re.compile(r"sha256:[0-9a-f]{16}")
SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie|passw", re.IGNORECASE)
SECRET_FIELD = re.compile(r"api[-_]?key|authorization|secret|passw|access_token", re.IGNORECASE)
OWN_FIELDS = {
    "model": "`model`",
    "messages": "`system_prompt` and the design",
    "max_tokens": "`max_new_tokens`",
    "max_completion_tokens": "`max_new_tokens`",
    "temperature": "`endpoint.temperature`",
    "stream": "the audit, which reads whole replies",
    "n": "the audit, which reads one reply to a prompt",
}


# What a function, which has no `url`, takes from the section.
PACING = {"concurrency", "retries", "timeout", "max_prompts", "max_total_tokens", "system_turn"}


class Endpoint(Section):
    url: str | None = None
    alias: str | None = Field(None, min_length=1)
    key_env: str | None = None
    headers: dict[str, str] = {}
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None

    temperature: float | None = Field(0.0, ge=0, le=2)
    body: dict[str, Any] = {}
    system_turn: bool = True

    concurrency: int = Field(8, ge=1, le=256)
    retries: int = Field(7, ge=0, le=100)  # whose pauses outlast a quota of one minute
    timeout: float = Field(120, gt=0, le=86_400)
    max_prompts: int | None = Field(None, ge=1)
    max_total_tokens: int | None = Field(None, ge=1)

    @property
    def request(self) -> dict[str, Any]:
        """The fields that every request carries, besides the model, messages and token limit."""
        temperature = {} if self.temperature is None else {"temperature": self.temperature}
        return temperature | _typed(self.body)

    @property
    def identity(self) -> dict[str, Any]:
        """What may shape a reply. A plain header may choose a route; a credential only rotates."""
        plain = {
            name.lower(): _concealed(value)
            for name, value in self.headers.items()
            if not VARIABLE.search(value)
        }
        stated = {"endpoint": self.alias or self.url, "headers": plain, "request": self.request}
        turns = self.model_dump(include={"system_turn"}, exclude_defaults=True)
        return stated | turns if self.url else turns

    @model_validator(mode="before")
    @classmethod
    def _url_alone(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else data

    @field_validator("url")
    @classmethod
    def _address(cls, url: str | None) -> str:
        url = url or ""
        # No message repeats the URL, which may hold the very secret that it is refused for.
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\s${}]", url.strip()):
            raise ValueError("write the server's base URL, such as http://localhost:8000/v1.")
        if "@" in parts.netloc or any(k != "api-version" for k, _ in parse_qsl(parts.query, True)):
            raise ValueError(
                "the URL is stored with the replies, so it may hold no user, password or query "
                "other than api-version. Put the credential in an environment variable, and name "
                "that in `key_env` or `headers`."
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return parts._replace(netloc=parts.netloc.lower(), path=path, fragment="").geturl()

    @field_validator("key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(NAME, name):
            raise ValueError(
                "give the name of an environment variable, in capitals and without $, such as "
                "GATEWAY_KEY. The key itself belongs in no file."
            )
        return name

    @field_validator("headers", mode="before")
    @classmethod
    def _headers(cls, headers: Any) -> Any:
        if not isinstance(headers, dict) or not all(isinstance(v, str) for v in headers.values()):
            raise ValueError("write one `Name: value` line for each header.")
        for name, value in headers.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not sendable(value):
                raise ValueError("a header's name and value must be plain ASCII on one line.")
            from_variable = VARIABLE.search(value) and CREDENTIAL.fullmatch(value)
            if (SECRET_HEADER.search(name) or "$" in value) and not from_variable:
                raise ValueError(
                    f"take `{name}` from an environment variable with a name in capitals: "
                    f'`{name}: "${{MY_KEY}}"` or `{name}: "Bearer ${{MY_KEY}}"`.'
                )
        return headers

    @field_validator("body")
    @classmethod
    def _extra_fields(cls, body: dict[str, Any]) -> dict[str, Any]:
        for key in body:
            if key in OWN_FIELDS:
                raise ValueError(f"`{key}` is set by {OWN_FIELDS[key]}. Remove it here.")
            if SECRET_FIELD.search(key):
                raise ValueError(f"`{key}` would be stored. Use `key_env` or `headers` for keys.")
        return body

    @model_validator(mode="after")
    def _compatible(self) -> Self:
        if not self.url and (others := self.model_fields_set - PACING):
            raise ValueError(f"`url` is missing, and `{min(others)}` is for a server. Add it.")
        if self.client_key and not self.client_cert:
            raise ValueError("`client_key` needs `client_cert`. Add it.")
        if self.key_env and "authorization" in map(str.lower, self.headers):
            raise ValueError("`key_env` sets the Authorization header. Keep one of the two.")
        return self

    @field_serializer("headers")
    def _without_values(self, headers: dict[str, str]) -> dict[str, str]:
        return {k: v if VARIABLE.search(v) else _concealed(v) for k, v in headers.items()}

    @field_serializer("body")
    def _as_json(self, body: dict[str, Any]) -> dict[str, Any]:
        """So that a study's recorded copy tells the text `1` from the number."""
        fields = _typed(body).items()
        return {k: json.dumps(v) if isinstance(v, str | list | dict) else v for k, v in fields}

    def __repr_args__(self) -> Any:
        return self.model_dump(exclude_unset=True).items()


# For a function whose file has no such section.
USUAL = Endpoint.model_validate({})


def sendable(value: str) -> bool:
    return bool(value) and value.isascii() and value.isprintable() and value == value.strip()


def _concealed(value: str) -> str:
    """Stable under repetition, so that a study's recorded copy finds the same replies."""
    return value if DIGEST.fullmatch(value) else f"sha256:{digest(value.encode())}"


def _typed(value: Any) -> Any:
    """The YAML reader keeps scalars as text, but a server wants 1.0 and false."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, Quoted):
        return str(value)
    if not isinstance(value, str):
        return value
    try:
        return json.loads(
            value.lower() if value in ("True", "False") else value, parse_constant=str
        )
    except ValueError:
        return value
