"""Downloads a BERT encoder from Hugging Face, and writes it in llama.cpp's format: to_gguf.py NAME FILE"""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

name, path = sys.argv[1:]
config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
writer = gguf.GGUFWriter(path, "bert")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_layer_norm_eps(config["layer_norm_eps"])
writer.add_causal_attention(False)
writer.add_pooling_type(gguf.PoolingType.MEAN)

tokens = Path(hf_hub_download(name, "vocab.txt")).read_text().removesuffix("\n").split("\n")
writer.add_tokenizer_model("bert")
# llama.cpp marks the starts of words, where BERT marks what goes on.
writer.add_token_list([token[2:] if token.startswith("##") else token if token[0] + token[-1] == "[]" else "▁" + token
                       for token in tokens])
writer.add_token_type_count(config["type_vocab_size"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
for key, tensor in load_file(hf_hub_download(name, "model.safetensors")).items():
    if not key.startswith("pooler") and not key.endswith("position_ids"):
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight", ".bias")), tensor)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
