"""Content parts of Chat Completions, the Responses API and Anthropic's Messages, as chat parts."""

import base64
from contextlib import suppress
from typing import Any

from bsdetector.inputs.json_values import Object, as_object, as_objects, as_string, as_text, pick
from bsdetector_schemas.response import DOCUMENT

MISSING_MEDIA: Object = {"type": "text", "text": "[media that cannot be sent again]"}
"""This part stands for one that the log left out, or that Chat Completions has no form for."""
THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "redacted-reasoning", "reasoning_content")

_TEXT = ("text", "input_text", "output_text")
# Thoughts, what Anthropic's own tools were asked, and search results, whose text is encrypted.
_LEFT_OUT = (*THOUGHTS, "server_tool_use", "mcp_tool_use", "web_search_tool_result")
_AUDIO_FORMATS = {"wav": "wav", "x-wav": "wav", "wave": "wav", "mp3": "mp3", "mpeg": "mp3"}
_CUT_BY_LITELLM = "[base64_data truncated"


def content_parts(content: Any) -> list[Object]:
    """A message's content as parts, without the model's thoughts. A part of unknown type is passed on."""
    if isinstance(content, dict) and content.get("type") in _TEXT:
        content = [content]
    if not isinstance(content, list) or not all(map(_is_part, content)):
        return [] if content is None else [text_part(content)]
    given = (text_part(part) if isinstance(part, str) else part for part in content)
    said = (part for part in given if part["type"] not in _LEFT_OUT and not part.get("thought"))
    pairs = ((_chat_part(part), pick(part, "cache_control")) for part in said)
    return [part if part is MISSING_MEDIA else part | mark for part, mark in pairs]


def has_part(content: Any, *kinds: str) -> bool:
    """Whether a value is a list of parts, among them one of these types."""
    return any(part.get("type") in kinds for part in as_objects(content))


def is_text(part: Object) -> bool:
    """Whether a chat part is text that was really there."""
    return part["type"] == "text" and part is not MISSING_MEDIA


def text_part(text: Any) -> Object:
    """A content part of text."""
    return {"type": "text", "text": as_text(text)}


def image_part(url: Any, **options: Any) -> Object:
    """An image, by its address or as a data URL."""
    return {"type": "image_url", "image_url": {"url": url, **options}} if _is_whole(url) else MISSING_MEDIA


def inline_part(mime_type: Any, data: Any) -> Object:
    """An image, a sound, a PDF or a text, given in base64."""
    kind, _, subtype = as_string(mime_type).partition("/")
    if not _is_whole(data):
        return MISSING_MEDIA
    url = data if data.startswith("data:") else f"data:{mime_type};base64,{data}"
    if kind == "image":
        return image_part(url)
    if kind == "audio" and subtype in _AUDIO_FORMATS:
        return {"type": "input_audio", "input_audio": {"data": data, "format": _AUDIO_FORMATS[subtype]}}
    if kind == "text":
        with suppress(ValueError):
            return _document(base64.b64decode(url.partition(",")[2], validate=True).decode())
    return _file({"file_data": url, "filename": "document.pdf"}) if subtype == "pdf" else MISSING_MEDIA


def _file(source: Object) -> Object:
    if as_string(source.get("file_data")).startswith("data:text/"):
        return inline_part("text/plain", source["file_data"])
    if not _is_whole(source.get("file_data") or source.get("file_id")):
        return MISSING_MEDIA
    return {"type": "file", "file": pick(source, "file_data", "file_id", "filename")}


def _document(*texts: Any, content: Any = None) -> Object:
    lines = (*texts, *(part.get("text") for part in content_parts(content)))
    return text_part("\n".join(filter(None, map(as_text, lines)))) | {DOCUMENT: True}


def _is_part(item: Any) -> bool:
    return isinstance(item, str) or isinstance(as_object(item).get("type"), str)


def _is_whole(data: Any) -> bool:
    return isinstance(data, str) and bool(data) and _CUT_BY_LITELLM not in data[:200]


def _chat_part(part: Object) -> Object:
    match part:
        case {"type": kind} if kind in (*_TEXT, "refusal") and part is not MISSING_MEDIA:
            text = part.get("refusal" if kind == "refusal" else "text", part.get("content"))
            return _document(text) if part.get(DOCUMENT) is True else text_part(text)
        case {"type": "search_result"} | {"type": "document", "source": {"type": "text" | "content"}}:
            source = as_object(part.get("source")) or part
            content = source.get("data") or source.get("content")
            return _document(part.get("title"), part.get("context"), content=content)
        case {"type": "document", "document": dict(document)}:
            return _document(document.get("data", document))
        case {"type": "text-plain", "text": str(text)}:
            return _document(part.get("title"), text)
        case {"type": "web_fetch_tool_result", "content": {"content": {"type": "document"} as document}}:
            return _chat_part(dict(document))
        case {"type": str(kind)} if kind.endswith("_tool_result"):
            return _document(content=part.get("content"))
        case {"type": "tool_call"}:
            return part | {"type": "tool_use"}
        case {"type": "image_url", "image_url": dict(image)}:
            return image_part(image.get("url"), **pick(image, "detail"))
        case {"type": "image_url" | "input_image"}:
            # The Responses API demands a detail, and "auto" is the default of both.
            options = {} if part.get("detail") == "auto" else pick(part, "detail")
            return image_part(part.get("image_url"), **options)
        case {"type": "input_audio", "audio_url": str(url)}:
            header, _, data = url.partition(";base64,")
            return inline_part(header.removeprefix("data:"), data)
        case {"type": "input_audio"} if not _is_whole(as_object(part.get("input_audio")).get("data")):
            return MISSING_MEDIA
        case {"type": "file" | "input_file"}:
            return _file(as_object(part.get("file")) or part)
        case {"type": "image", "source": {"type": "url", "url": url}}:
            return image_part(url)
        case {"type": "image" | "document", "source": dict(source)}:
            return inline_part(source.get("media_type"), source.get("data"))
        case {"type": "input_video" | "computer_screenshot"}:
            return MISSING_MEDIA
    return part
