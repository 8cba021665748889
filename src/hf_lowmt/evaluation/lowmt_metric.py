"""The script that `evaluate.load` reads."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from hf_lowmt.evaluation.metrics import parse_metric, score


class LowmtMetric(evaluate.Metric):  # type: ignore[misc]
    """Any of hf-lowmt's metrics, named by the module's config name."""

    def _info(self) -> evaluate.MetricInfo:
        parse_metric(self.config_name)
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description=f"hf-lowmt's {self.config_name}",
            citation="",
            features=[
                datasets.Features(predictions=text, references=references)
                for references in (datasets.List(text), text)
            ],
        )

    def _compute(
        self, predictions: Sequence[str], references: Sequence[str], **options: Any
    ) -> dict[str, object]:
        value, signature = score(self.config_name, predictions, references, **options)
        return {"score": value, "signature": signature}
