"""The fields and claims that fail most, and the claims of one response in their places."""

from typing import Any

from bsdetector.evaluation.store import ResultStore
from bsdetector_schemas import ConfidenceEvent, ScoredPart

_MOST_LISTED = 15
_MOST_PARTS = 40


def most_failing(store: ResultStore, kind: str) -> list[tuple[Any, ...]]:
    """The fields or claims, by `kind`, that most often score under their response's threshold.

    Each row has the application, the path or text, its failures, its scores, and the id of one failure.
    """
    # Grouping by a hash keeps a million different claims out of memory.
    sql = f"""
        WITH keyed AS (
            SELECT place, hash(CASE kind WHEN 'claim' THEN lower(name) ELSE name END) AS key, failed
            FROM parts WHERE kind = $kind
        ), worst AS (
            SELECT key, count_if(failed) AS failures, count(*) AS scored, min(place) FILTER (failed) AS place
            FROM keyed JOIN (SELECT place, hash(app) AS app FROM results) USING (place)
            GROUP BY app, key HAVING failures > 0 ORDER BY failures DESC, place, key LIMIT {_MOST_LISTED}
        )
        SELECT app, min(name) AS shown, failures, scored, id
        FROM worst JOIN parts USING (place) JOIN results USING (place)
        WHERE kind = $kind AND key = hash(CASE kind WHEN 'claim' THEN lower(name) ELSE name END)
        GROUP BY app, key, failures, scored, id, place ORDER BY failures DESC, place, shown
    """
    return store.query(sql, kind=kind)


def least_confident_parts(event: ConfidenceEvent) -> list[ScoredPart]:
    """The event's parts, worst first, up to the limit."""
    return sorted(event.parts, key=lambda part: part.confidence)[:_MOST_PARTS]


def passages(event: ConfidenceEvent) -> list[tuple[str, str, ScoredPart | None]]:
    """The whole response, cut after each claim: the text before the claim, its own text, and the claim.

    It is empty if the event has no claim or no text.
    """
    text, position = event.response or "", 0
    found: list[tuple[str, str, ScoredPart | None]] = []
    claims = [part for part in least_confident_parts(event) if part.end and text]
    for claim in sorted(claims, key=lambda part: part.start or 0):
        start, end = claim.start or 0, claim.end or 0
        found.append((text[position:start].lstrip(), text[start:end], claim))
        position = max(position, end)
    return [*found, (text[position:].strip(), "", None)] if found and text[position:].strip() else found
