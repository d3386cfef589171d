"""Figures, set against what they must reach and what we aim for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    #: None for a figure that is only reported.
    must: float | None
    aim: float
    more_is_better: bool = False

    def reaches(self, target: float | None) -> bool:
        if target is None:
            return True
        return self.value >= target if self.more_is_better else self.value <= target

    def __str__(self) -> str:
        if self.must is None:
            must, verdict = "-", "aim met" if self.reaches(self.aim) else ""
        else:
            must, verdict = f"{self.must:g}", "aim met" if self.reaches(self.aim) else "must met"
        verdict = verdict if self.reaches(self.must) else "SHORT"
        return f"{self.name:62} {self.value:8.2f} {self.unit:5} must {must:4} aim {self.aim:<4g} {verdict}"


def show(name: str, result: object) -> None:
    print(f"  {name:52} {result}", flush=True)


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]
