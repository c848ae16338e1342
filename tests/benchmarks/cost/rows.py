"""One line of the results, and how it is judged and printed."""

from dataclasses import dataclass, replace

HEADER = "| Measure | Ours | Peer | Ratio | Target | Result | Notes |\n|---|--:|--:|--:|---|---|---|"


@dataclass(frozen=True)
class Row:
    """`ours` is None for what never happened, which misses any target."""

    measure: str
    unit: str
    ours: float | None
    peer: float | None = None
    note: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def ratio(self):
        # A cost less its baseline can be lost in the noise, and then has no ratio.
        known = self.ours is not None and self.peer is not None
        return self.ours / self.peer if known and self.ours > 0 and self.peer > 0 else None

    def at_most(self, limit):
        met = self.ours is not None and self.ours <= limit
        return replace(self, target=f"at most {limit:g} {self.unit}".strip(), met=met)

    def at_least(self, limit):
        met = self.ours is not None and self.ours >= limit
        return replace(self, target=f"at least {limit:g} {self.unit}".strip(), met=met)

    def ratio_within(self, least=0, most=None):
        met = self.ratio is not None and least <= self.ratio <= (most or self.ratio)
        return replace(
            self, target=f"ratio at most {most:g}" if most else f"ratio at least {least:g}", met=met
        )

    def markdown(self):
        cells = (
            self.measure,
            "none" if self.ours is None else f"{figure(self.ours)} {self.unit}",
            "" if self.peer is None else f"{figure(self.peer)} {self.unit}",
            "" if self.ratio is None else figure(self.ratio),
            self.target,
            {True: "met", False: "**missed**", None: ""}[self.met],
            self.note,
        )
        return f"| {' | '.join(cell.strip() for cell in cells)} |"


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def counts_row(name, truth, ours, peer=None):
    """Each is a dict of jobs by (queue, state). A cost counts only if its side got them all right."""
    return Row(
        f"Jobs counted, {name}",
        "jobs",
        sum(ours.values()),
        None if peer is None else sum(peer.values()),
        target="exact, by queue and state",
        met=ours == truth and (peer is None or peer == truth),
    )
