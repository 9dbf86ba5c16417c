"""Credentials reach the server that they are meant for, and nothing else."""

import logging
import ssl
import subprocess
import traceback

import pytest

from endpoint_fixtures import PROMPTS, stored
from mock_server import completion, error
from thin_evidence.asking.collect import collect
from thin_evidence.asking.endpoint.connection import OPENAI, key_variable
from thin_evidence.errors import UserError
from thin_evidence.study.endpoint import Endpoint

pytest_plugins = ["endpoint_fixtures"]

KEY, TOKEN, PLAIN = "sk-made-up/key-0001", "made-up-token-0002", "made-up-team-0003"
SIGNED = {"key_env": "MY_KEY", "headers": {"X-Token": "${MY_TOKEN}", "X-Team": PLAIN}}


@pytest.fixture(autouse=True)
def credentials(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    monkeypatch.setenv("MY_TOKEN", TOKEN)


def test_the_key_and_the_headers_reach_the_server(serve, study_of):
    server = serve()
    collect(study_of(server, SIGNED))
    wanted = {"authorization": f"Bearer {KEY}", "x-token": TOKEN, "x-team": PLAIN}
    assert all(wanted.items() <= request.headers.items() for request in server.requests)


def test_echoed_credentials_reach_no_file_log_or_message(serve, study_of, caplog):
    def echo(request):
        said = " ".join(request.headers.values())
        if request.number >= 4:
            return error(400, said) if request.number % 2 else (500, said)
        status, body = completion(f"{said}\nEquity: 40%", model=f"{request.number} {said}")
        return status, body | {"system_fingerprint": said}

    caplog.set_level(logging.DEBUG)
    study = study_of(serve(echo), SIGNED)
    with pytest.raises(UserError, match="hidden") as raised:
        collect(study)
    assert study.answers["answer"].count() == 4
    files = [path.read_bytes() for path in study.out.rglob("*") if path.is_file()]
    seen = [
        *(data.decode("latin-1") for data in files),
        stored(study).to_csv(),
        caplog.text,
        "".join(traceback.format_exception(raised.value)),
        repr(study.params),
        study.params.model_dump_json(),
    ]
    assert not [text for text in seen if "made-up" in text]


def test_a_part_of_the_key_in_a_401_is_not_shown(serve, study_of):
    server = serve(lambda request: error(401, f"Incorrect key: {KEY[:10]}***"))
    with pytest.raises(UserError, match="401") as raised:
        collect(study_of(server, SIGNED))
    assert "made-up" not in str(raised.value)


def test_a_short_header_value_does_not_corrupt_an_answer(serve, study_of):
    study = study_of(serve(lambda r: completion("Equity: 40%")), {"headers": {"X-Tier": "40"}})
    collect(study)
    assert set(study.answers["answer"]) == {40}


def test_a_new_key_keeps_the_stored_replies(serve, study_of, monkeypatch):
    server = serve()
    collect(study_of(server, SIGNED))
    monkeypatch.setenv("MY_KEY", "another")
    assert collect(study_of(server, SIGNED)) == 0


def test_openai_s_variables_do_not_go_to_another_server(serve, study_of, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Other: {KEY}\nAuthorization: {KEY}")
    server = serve()
    collect(study_of(server))
    assert "authorization" not in server.requests[0].headers
    assert KEY not in str(server.requests[0].headers)


def test_openai_s_key_goes_to_the_server_that_the_environment_pairs_it_with(
    serve, study_of, monkeypatch
):
    paired, other = serve(), serve()
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{paired.url}/")
    collect(study_of(paired))
    collect(study_of(other))
    assert paired.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "authorization" not in other.requests[0].headers


def test_openai_s_own_address_needs_no_key_env():
    assert key_variable(Endpoint(url=f"{OPENAI}/")) == "OPENAI_API_KEY"  # no client is made


def test_a_redirect_is_not_followed(serve, study_of):
    elsewhere = serve()
    server = serve(lambda request: (307, "", {"Location": f"{elsewhere.url}/chat/completions"}))
    with pytest.raises(UserError, match="redirects"):
        collect(study_of(server, SIGNED))
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    "endpoint",
    [
        {"url": "http://me:made-up@127.0.0.1:1/v1"},
        {"url": "http://127.0.0.1:1/v1?key=made-up"},
        {"url": "made-up"},
        {"key_env": "made_up_1"},
        {"api_key": "made-up"},
        {"headers": {"Authorization": "Bearer made-up"}},
        {"headers": {"X-Team": "made-up ${MY_KEY}"}},
        {"headers": "X-Key made-up"},
        {"body": {"api_key": "made-up"}},
    ],
)
def test_a_credential_in_the_file_is_refused_without_an_echo(serve, study_of, endpoint):
    with pytest.raises(UserError, match=r"served\.yml, line \d+") as raised:
        study_of(serve(), endpoint)
    assert "made" not in str(raised.value)


@pytest.mark.parametrize(("value", "problem"), [("", "is not set"), ("made\nup", "one line")])
def test_an_unusable_variable_is_named(serve, study_of, monkeypatch, value, problem):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(UserError, match=f"MY_KEY, which .*{problem}"):
        collect(study_of(serve(), SIGNED))


@pytest.fixture
def tls(tmp_path):
    """A server's context, with self-signed certificates for it and for a client in `tmp_path`."""
    for name in ("server", "client"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 "
            f"-keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    return context


def test_a_private_certificate_is_trusted_only_when_named(serve, study_of, tls):
    server = serve(tls=tls)
    with pytest.raises(UserError, match="endpoint.ca_file"):
        collect(study_of(server))
    assert collect(study_of(server, {"ca_file": "server.pem"})) == PROMPTS


def test_a_client_certificate_is_presented(serve, study_of, tls, tmp_path):
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(tmp_path / "client.pem")
    server = serve(tls=tls)
    with pytest.raises(UserError, match="connection failed"):
        collect(study_of(server, {"ca_file": "server.pem", "retries": 0}))
    files = {"ca_file": "server.pem", "client_cert": "client.pem", "client_key": "client.key"}
    assert collect(study_of(server, files)) == PROMPTS


@pytest.mark.parametrize(("name", "problem"), [("none.pem", "no file"), ("served.yml", "PEM")])
def test_a_wrong_certificate_file_is_explained(serve, study_of, name, problem):
    with pytest.raises(UserError, match=f"endpoint.ca_file.*{problem}"):
        collect(study_of(serve(), {"ca_file": name}))
