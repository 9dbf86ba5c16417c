"""Tiny random models of real architectures, with a small tokenizer of their own."""

from functools import cache
from pathlib import Path

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from thin_evidence import project

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<{{ m.role }}>\n{{ m.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}<assistant>\n{% endif %}"
)
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 4096,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAST = {
    "llama": ("llama", SHAPE | {"rope_parameters": LLAMA3_ROPE}),
    "qwen2": ("qwen2", SHAPE),
    "qwen3": ("qwen3", SHAPE),
    "mistral": ("mistral", SHAPE),
    "gemma": ("gemma", SHAPE),
    "granite": ("granite", SHAPE | {"attention_multiplier": 0.2, "residual_multiplier": 0.5}),
    "olmo2": ("olmo2", SHAPE),
    "gpt2": ("gpt2", {"n_embd": 32, "n_layer": 3, "n_head": 4, "n_positions": 2048}),
}
PLAIN = {
    "sliding window": ("mistral", SHAPE | {"sliding_window": 16}),
    "soft-capping": ("gemma2", SHAPE | {"attn_logit_softcapping": 2.0}),
    "hybrid layers": (
        "lfm2",
        SHAPE | {"layer_types": ["full_attention", "conv", "full_attention"]},
    ),
    "layers of different shapes": (
        "gemma4_text",
        SHAPE
        | {"layer_types": ["sliding_attention", "full_attention"] * 2, "num_hidden_layers": 4}
        | {"global_head_dim": 16, "num_kv_shared_layers": 2, "sliding_window": 4096}
        | {"vocab_size_per_layer_input": 1024, "hidden_size_per_layer_input": 8},
    ),
}
# Their embeddings are not simply called: one is a subclass, and the other's weight is read.
UNUSUAL = {
    "gemma3": ("gemma3_text", SHAPE),
    "llama4": ("llama4_text", SHAPE | {"intermediate_size_mlp": 64, "num_local_experts": 2}),
}


@cache
def _trained(digits):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(rf"\d{{1,{digits}}}"), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1000,
        special_tokens=["<s>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = [project.DESIGNS / "investment.yml", project.PROMPTS / "short.txt"]
    numbers = [str(n) for n in range(101)] * 20
    tokenizer.train_from_iterator([*(path.read_text() for path in texts), *numbers], trainer)
    # Like Llama's, it adds a BOS token although its template writes one too.
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return tokenizer.to_str()


def tiny_tokenizer(template=TEMPLATE, digits=1):
    """`digits=1` spells numbers digit by digit, as SmolLM2 does; `digits=3` as Llama 3 does."""
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_trained(digits)),
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )


def save_tiny(folder, kind="llama", *, seed=0, template=TEMPLATE, digits=1, **settings):
    tokenizer = tiny_tokenizer(template, digits)
    model_type, shape = (FAST | PLAIN | UNUSUAL)[kind]
    # Large weights, so that a reply depends on every token of its prompt.
    shared = {"initializer_range": 0.25, "tie_word_embeddings": False, "vocab_size": len(tokenizer)}
    ids = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(model_type, **shape | shared | ids | settings)
    torch.manual_seed(seed)
    transformers.logging.disable_progress_bar()
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)
