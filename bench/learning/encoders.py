"""Turns the benchmark's texts and pictures into vectors, and caches them."""

import csv
import gzip
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Vectors = npt.NDArray[np.float32]

# Each model's name on Hugging Face, and the prefixes that it wants on queries and on passages.
TEXT_MODELS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", "", ""),
    "e5": ("intfloat/e5-small-v2", "query: ", "passage: "),
    "mpnet": ("sentence-transformers/all-mpnet-base-v2", "", ""),
}
IMAGE_MODEL = "timm/resnet18.a1_in1k"
FASHION = Path("/usr/share/datasets/fashion-mnist")
# Pictures taken from Fashion-MNIST's training and test parts.
PICTURES = {"items": ("train", 18_000), "queries": ("t10k", 2_000)}
MAX_TOKENS = 256


def read_column(path: Path, name: str) -> list[str]:
    with path.open(newline="", encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def read_texts(folder: Path) -> dict[str, list[str]]:
    """The texts of the set's items and, if it has any, of its queries."""
    paths = {part: folder / f"{part}.csv" for part in ("items", "queries")}
    return {part: read_column(path, "text") for part, path in paths.items() if path.exists()}


def unit(rows: Any) -> Vectors:
    return np.ascontiguousarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


def load_text_model(encoder: str) -> Any:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(TEXT_MODELS[encoder][0], device="cpu")
    model.max_seq_length = MAX_TOKENS
    return model


def half_precision() -> Any:
    """Multiplies in bfloat16 where that halves the time. Without AVX-512 it is many times slower."""
    import torch

    return torch.autocast("cpu", torch.bfloat16, enabled=torch.backends.cpu.get_cpu_capability() == "AVX512")


def encode(model: Any, texts: list[str]) -> Vectors:
    with half_precision():
        return unit(model.encode(texts, batch_size=64, convert_to_tensor=True).float().numpy())


def embed_texts(folder: Path, encoder: str) -> dict[str, Vectors]:
    _, query, passage = TEXT_MODELS[encoder]
    # Items are passages only where the queries are of another kind.
    prefixes = {"queries": query, "items": passage if (folder / "relevant.csv").exists() else query}
    model = load_text_model(encoder)
    return {part: encode(model, [prefixes[part] + text for text in texts])
            for part, texts in read_texts(folder).items()}


def embed_letters(folder: Path, buckets: int = 1024) -> dict[str, Vectors]:
    """TF-IDF of runs of 3 to 5 letters, hashed into signed buckets."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = read_texts(folder)
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, norm=None).fit(texts["items"])
    codes = np.array([zlib.crc32(gram.encode()) for gram in tfidf.get_feature_names_out()])
    hashing = sparse.csr_matrix((np.where(codes >> 31, 1, -1), (np.arange(len(codes)), codes % buckets)),
                                shape=(len(codes), buckets))
    # The offset gives a direction to a text that has no known run.
    return {part: unit((tfidf.transform(rows) @ hashing).toarray() + 1e-6) for part, rows in texts.items()}


def read_fashion(part: str, kind: str, header: int) -> npt.NDArray[np.uint8]:
    content = gzip.decompress((FASHION / f"{PICTURES[part][0]}-{kind}-ubyte.gz").read_bytes())
    return np.frombuffer(content, np.uint8, offset=header)


def picture_labels(part: str) -> list[str]:
    return [str(label) for label in read_fashion(part, "labels-idx1", 8)[:PICTURES[part][1]]]


def embed_pictures(side: int = 96) -> dict[str, Vectors]:
    import timm
    import torch

    backbone = timm.create_model(f"hf-hub:{IMAGE_MODEL}", pretrained=True, num_classes=0).eval()
    mean, deviation = (torch.tensor(backbone.pretrained_cfg[name]).view(3, 1, 1) for name in ("mean", "std"))

    def features(batch: Any) -> Any:
        enlarged = torch.nn.functional.interpolate(batch / 255, size=side, mode="bilinear")
        with torch.inference_mode(), half_precision():
            return backbone(((enlarged - mean) / deviation).contiguous(memory_format=torch.channels_last)).float()

    pictures = {part: torch.tensor(read_fashion(part, "images-idx3", 16).reshape(-1, 1, 28, 28)[:count])
                for part, (_, count) in PICTURES.items()}
    return {part: unit(torch.cat([features(batch) for batch in rows.split(64)]).numpy())
            for part, rows in pictures.items()}


def vectors_of(data: Path, cache: Path, name: str, encoder: str) -> dict[str, Vectors]:
    """The vectors of a set's items and queries. The encoder `words` stands for those that come with the set."""
    if encoder == "words":
        return {path.stem: np.load(path) for path in (data / name).glob("*.npy")}
    path = cache / "vectors" / f"{name}.{encoder}.npz"
    if not path.exists():
        if encoder == "resnet":
            parts = embed_pictures()
        else:
            parts = embed_letters(data / name) if encoder == "letters" else embed_texts(data / name, encoder)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path.with_suffix(".partial.npz"), **parts)
        path.with_suffix(".partial.npz").rename(path)
    return dict(np.load(path))
