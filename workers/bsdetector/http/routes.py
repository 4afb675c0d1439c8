"""The `/v1` routes. Their docstrings are shown on the OpenAPI page."""

import asyncio
import hashlib
import logging
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import ClientDisconnect

from bsdetector.http.bodies import Bodies, parsed
from bsdetector.http.delivery import Delivery
from bsdetector.http.errors import Problem, Refused
from bsdetector.http.scoring import Deadline, Scoring
from bsdetector.http.spans import SpanScoring
from bsdetector.inputs import FormatError, Reading, decode_event, read_record, read_traces
from bsdetector.outputs.metrics import Metrics
from bsdetector.settings import Settings
from bsdetector_schemas import ConfidenceEvent, FeedbackEvent, ResponseEvent

log = logging.getLogger(__name__)

PROTOBUF = "application/x-protobuf"
BODY_MODELS = (ResponseEvent, FeedbackEvent)
MAX_RESPONSES = 100

_MAX_BYTES = 16 * 2**20
_MAX_TRACE_BYTES = 64 * 2**20
"""An SDK exports 512 spans at once, and drops them all if they are refused for their size."""
_JSON = "application/json"
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        400: "The body cannot be parsed.",
        401: "The token is missing or wrong.",
        413: "The body is too large.",
        422: "A field or a parameter is wrong.",
        429: "The server is overloaded.",
        503: "The LLM, the NLI model or Kafka is down.",
    }.items()
}
_EXAMPLE = {
    "model": "gpt-4o-mini",
    "prompt": "How long is the warranty?",
    "response": "It lasts 24 months.",
    "context": ["The X200 comes with a 24-month warranty."],
}


class ScoreParameters(BaseModel):
    """The query of `/v1/score`."""

    model_config = ConfigDict(extra="forbid")

    deadline_ms: int | None = Field(
        default=None,
        ge=1,
        le=3_600_000,
        description="Answer within this time, with the signals that are ready.",
    )


def media_type(request: Request) -> str:
    """The request's `Content-Type`, without its parameters."""
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


class Routes:
    """The handlers, and what they share."""

    def __init__(
        self, scoring: Scoring, spans: SpanScoring, delivery: Delivery, settings: Settings, metrics: Metrics
    ) -> None:
        self._scoring = scoring
        self._spans = spans
        self._delivery = delivery
        self._settings = settings
        self._metrics = metrics
        self._bodies = Bodies(settings.max_in_flight)
        self._max_bytes = settings.serve_max_bytes or _MAX_BYTES
        self._secret = settings.own_call_key

    def add_to(self, router: APIRouter) -> None:
        """Registers the routes, with the bodies that they take."""
        post = partial(router.post, responses=_ERRORS)
        score = _body({_JSON: _content(ResponseEvent, _EXAMPLE)})
        post("/v1/score", response_model=ConfidenceEvent, openapi_extra=score)(self.score)
        post("/v1/traces", openapi_extra=_body({PROTOBUF: {}, _JSON: {}}))(self.traces)
        feedback = _body({_JSON: _content(FeedbackEvent, {"id": "r-1", "correct": False})})
        post("/v1/feedback", response_model=FeedbackEvent, openapi_extra=feedback)(self.feedback)

    async def score(self, request: Request, parameters: Annotated[ScoreParameters, Query()]) -> Response:
        """Scores a response event, or a logged call in any format that the responses topic takes.

        A JSON array, or any other body that holds several responses, gets an array of results.
        """
        deadline = Deadline.after(parameters.deadline_ms / 1000) if parameters.deadline_ms else None
        async with self._bodies.read(request, self._max_bytes) as body:
            read = partial(read_record, fallback_id=uuid.uuid4().hex, field_map=self._settings.field_map)
            reading = (await parsed(body, read)).without_own_calls(self._secret)
            responses = _all_responses(reading, request.headers.get("traceparent"))
            async with _cancelled_on_disconnect(request):
                results = await self._scoring.answer(responses, deadline)
            text = ",".join(result.model_dump_json() for result in results)
            is_array = len(results) > 1 or body.lstrip().startswith(b"[")
        return Response(f"[{text}]" if is_array else text, media_type=_JSON)

    async def traces(self, request: Request) -> Response:
        """Receives spans over OTLP/HTTP, in protobuf or JSON, and has their LLM calls scored.

        With Kafka it answers once the broker has them. LLM spans that cannot be read are a partial success.
        """
        async with self._bodies.read(request, self._settings.serve_max_bytes or _MAX_TRACE_BYTES) as body:
            reading = await parsed(body, self._read_traces)
            responses = [each for each in reading.results if isinstance(each, ResponseEvent)]
            errors = [(each.cause, str(each)) for each in reading.results if isinstance(each, FormatError)]
            if self._settings.has_kafka:
                errors += [("too_large", str(each)) for each in await self._delivery.publish(responses)]
            else:
                self._spans.accept(responses)
        for cause, count in (reading.skipped + Counter(cause for cause, _ in errors)).items():
            self._metrics.skipped.labels(cause).inc(count)
        reply = ExportTraceServiceResponse()
        if errors:
            log.warning("an LLM span cannot be scored", extra={"cause": errors[0][0]})
            reply.partial_success.rejected_spans = len(errors)
            reply.partial_success.error_message = errors[0][1]
        if media_type(request) == PROTOBUF:
            return Response(reply.SerializeToString(), media_type=PROTOBUF)
        return Response(MessageToJson(reply, indent=None), media_type=_JSON)

    async def feedback(self, request: Request) -> Response:
        """Records whether a response was right. It answers once Kafka has the feedback."""
        async with self._bodies.read(request, self._max_bytes) as body:
            event = await parsed(body, partial(decode_event, kind=FeedbackEvent))
            event = event.model_copy(update={"timestamp": event.timestamp or datetime.now(UTC)})
            if errors := await self._delivery.publish([event]):
                raise Refused(413, "too_large", str(errors[0]))
        return Response(event.model_dump_json(), media_type=_JSON)

    def _read_traces(self, body: bytes) -> Reading:
        """An export that is sent again gives the same ids."""
        fallback_id = hashlib.sha256(body).hexdigest()[:32]
        try:
            reading = read_traces(body, fallback_id=fallback_id, field_map=self._settings.field_map)
        except FormatError as error:
            raise Refused(400, error.cause, str(error)) from None
        return reading.without_own_calls(self._secret)


def _all_responses(reading: Reading, traceparent: str | None) -> list[ResponseEvent]:
    """The responses, with the present time and the request's trace where they have none of their own."""
    if not reading.results:
        causes = ", ".join(sorted(reading.skipped))
        raise Refused(422, "no_response", f"the body holds no response of a chat model ({causes})")
    if len(reading.results) > MAX_RESPONSES:
        raise Refused(413, "too_large", f"the body holds more than {MAX_RESPONSES} responses")
    responses = []
    for each in reading.results:
        if isinstance(each, FormatError):
            raise each
        defaults = {
            "timestamp": each.timestamp or datetime.now(UTC),
            "traceparent": each.traceparent or (traceparent and traceparent[:512]) or None,
        }
        responses.append(each.model_copy(update=defaults))
    return responses


@asynccontextmanager
async def _cancelled_on_disconnect(request: Request) -> AsyncIterator[None]:
    """Cancels the block and raises `ClientDisconnect` if the client leaves. The body must have been read."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if scope.expired():
            raise ClientDisconnect from None
        raise


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def _content(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    return {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}, "example": example}
