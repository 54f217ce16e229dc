"""The rows of the paper's results table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Variant:
    """How the student learns, and from whom. The numbers are the paper's, used where a parameter is left unset."""

    scheme: Literal["alone", "distil", "dml", "kdcl_mean", "kdcl_minlogit"]
    partner: Literal["M", "S"] | None = None  # the teacher or peer: the multimodal network, or a second student
    focal: bool = False  # otherwise cross-entropy
    entropy: bool = False  # the teacher's loss includes L_ent
    gan: bool = False
    coupled: bool = False  # the student starts from the teacher's backbone, which then follows it as a moving average

    temperature: float = 1.0
    epochs: int = 20
    teacher_epochs: int = 20
    batch_size: int = 128


_ADVML = Variant(
    scheme="distil",
    partner="M",
    focal=True,
    entropy=True,
    gan=True,
    coupled=True,
    temperature=3.0,
    epochs=10,
    teacher_epochs=10,
    batch_size=32,
)

VARIANTS = {
    "advml": _ADVML,
    "no_ent": replace(_ADVML, entropy=False),
    "no_gan": replace(_ADVML, gan=False),
    "no_ent_no_gan": replace(_ADVML, entropy=False, gan=False),
    "base_ce": Variant(scheme="alone"),
    "base_focal": Variant(scheme="alone", focal=True),
    "kd_ms": Variant(scheme="distil", partner="M", temperature=3.0),
    "kd_ss": Variant(scheme="distil", partner="S", temperature=3.0),
    "dml_ms": Variant(scheme="dml", partner="M"),
    "dml_ss": Variant(scheme="dml", partner="S"),
    "kdcl_mean_ms": Variant(scheme="kdcl_mean", partner="M", temperature=2.0),
    "kdcl_mean_ss": Variant(scheme="kdcl_mean", partner="S", temperature=2.0),
    "kdcl_minlogit_ms": Variant(scheme="kdcl_minlogit", partner="M", temperature=2.0),
    "kdcl_minlogit_ss": Variant(scheme="kdcl_minlogit", partner="S", temperature=2.0),
}
