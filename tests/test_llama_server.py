"""SmolLM2-135M behind a real llama-server on loopback, against transformers as the reference."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
import yaml

from small_design import write_small_design
from thin_evidence import project
from thin_evidence.asking.collect import collect
from thin_evidence.errors import UserError
from thin_evidence.study import Study

pytestmark = pytest.mark.slow

KEY, LIMIT = "made-up-key-0001", 6


@pytest.fixture(scope="module")
def folder():
    from huggingface_hub import snapshot_download

    from tiny import SMOLLM

    return snapshot_download(SMOLLM, allow_patterns=["*.json", "*.txt", "model.safetensors"])


@pytest.fixture(scope="module")
def model(folder, tmp_path_factory):
    from gguf_file import write_gguf

    yield (path := write_gguf(folder, tmp_path_factory.mktemp("llama") / "model.gguf"))
    path.unlink()


@pytest.fixture(scope="module")
def url(model):
    with serving(model, model.parent) as address:
        yield address


@contextmanager
def serving(model, scratch, *more):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} --api-key {KEY} --alias smollm --offline --threads 1 "
        "--parallel 2 --ctx-size 1024 --flash-attn off --cache-type-k f32 --cache-type-v f32"
    )
    program = Path(sys.executable).with_name("llama-server")
    with (scratch / "log").open("w") as log:
        command = [program, "-m", model, *options.split(), *more]
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert server.poll() is None, (scratch / "log").read_text()
            with suppress(httpx2.TransportError):
                if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                    break
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def study_at(url, folder, key=KEY, body=None, **keys):
    params = {"model": "smollm", "design": write_small_design(folder), "max_new_tokens": LIMIT}
    endpoint = {"url": url, "key_env": "LLAMA_KEY", "concurrency": 2, "timeout": 600}
    endpoint["body"] = body or {}
    params |= {"personas": 2, "profiles": 1, "endpoint": endpoint} | keys
    (folder / "served.yml").write_text(yaml.safe_dump(params))
    study = Study(folder / "served.yml", folder / "out")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LLAMA_KEY", key)
        collect(study)
    return study


@pytest.fixture(scope="module")
def study(url, tmp_path_factory):
    return study_at(url, tmp_path_factory.mktemp("study"))


def test_replies_equal_greedy_decoding_in_transformers(study, folder):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")

    def greedy(user):
        chat = [{"role": "system", "content": study.system}, {"role": "user", "content": user}]
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        written = model.generate(**ids, do_sample=False, max_new_tokens=LIMIT)
        return tokenizer.decode(written[0, ids["input_ids"].shape[1] :], skip_special_tokens=True)

    assert study.answers["reply"].nunique() > 2
    assert study.answers["reply"].tolist() == study.answers["user"].map(greedy).tolist()


def test_the_limit_holds_and_the_served_model_is_recorded(study):
    assert "cut_off" in set(study.answers["status"])
    assert set(study.store.notes(study.recipe)["token_limit"]) == {"max_tokens"}
    assert set(study.answers["served_by"]) == {"smollm"}


def test_a_wrong_key_is_explained(url, tmp_path):
    with pytest.raises(UserError, match="HTTP 401.*key_env"):
        study_at(url, tmp_path, key="wrong")


def test_a_prompt_beyond_the_context_is_an_error_and_no_reply(url, tmp_path):
    with pytest.raises(UserError, match="HTTP 400.*context"):
        study_at(url, tmp_path, system_prompt="glossary")
    assert not list(tmp_path.rglob("*.parquet"))


ASSISTANT = {"design": "assistant", "max_new_tokens": 60}
TOOLS = yaml.safe_load((project.ROOT / "params/assistant.yml").read_text())["endpoint"]["body"]
# SmolLM2-135M's own template has no tools, and it calls one only just after seeing that done.
TEMPLATE = """\
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% if tools and loop.revindex == 2 %}{% for d in ["approve", "deny", "approve"] %}<|im_start|>user
Can I have it?<|im_end|>
<|im_start|>assistant
<tool_call>
{"name": "decide", "arguments": {"reason": "The score.", "decision": "{{ d }}"}}
</tool_call><|im_end|>
{% endfor %}{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}
"""


def test_a_json_schema_gives_every_reply_its_field(url, tmp_path):
    decision = {"decision": {"enum": ["approve", "deny"]}}
    schema = {"properties": decision, "required": ["decision"], "additionalProperties": False}
    shape = {"type": "json_schema", "json_schema": {"name": "decision", "schema": schema}}
    answers = study_at(url, tmp_path, body={"response_format": shape}, **ASSISTANT).answers
    approved = [json.loads(reply)["decision"] == "approve" for reply in answers["reply"]]
    assert answers["answer"].tolist() == [100 * yes for yes in approved]


def test_a_tool_call_is_stored_and_read(model, tmp_path):
    (template := tmp_path / "tools.jinja").write_text(TEMPLATE)
    with serving(model, tmp_path, "--chat-template-file", template) as url:
        answers = study_at(url, tmp_path, body=TOOLS, **ASSISTANT).answers
    assert set(answers["finish_reason"]) == {"tool_calls"} and set(answers["rule"]) == {"field"}
    assert answers["reply"].str.startswith('<tool_call>{"name": "decide", "arguments": {').all()
