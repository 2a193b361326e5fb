"""Decides what a server's refusal means. It does no I/O and is handed the time."""

import json
import re
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from actors.wire.advice import Advice
from actors.wire.redaction import Redactor, says_itself
from actors.wire.values import field, items, parse
from actors.wire.waits import requested_wait, wait_for_reset
from protocol.answers import Failure, FailureKind, StreamFault
from protocol.messages import Ask
from protocol.plan import Credentials, Target

_MAX_MESSAGE = 20_000

# The ends of two causes, by which a client knows to change its API.
RESPONSES_ONLY = "the model needs the Responses API"
RESPONSES_FOR_TOOLS = "tools need the Responses API"

# Each is searched for in the error's codes and in its message, in lower case.
_QUOTA = (
    r"insufficient_quota|credit_balance_exhausted|spend_limit_(exceeded|reached)|organization_usage_limit_exceeded"
    r"|openrouter_free_tier_daily|free-models-per-day|credit balance is too low|specified (\w+ )?api usage limits"
    r"|credits are depleted"
)
_OVERFLOW = (
    r"exceed_context_size|context_length_exceeded|maximum context length|(prompt|input) is too long"
    r"|(exceed|longer|larger|greater)[^.]{0,60}(context (size|length|window)|maximum model length)"
    r"|context (size|length|window)[^.]{0,30}exceeded|input token count[^.]{0,40}exceeds"
)
_FILTER = (
    r"content_filter|content_policy|bio_policy|content (management )?policy|moderation|was flagged|prohibited_content"
)
_NO_TOOLS = (
    r"--jinja|--enable-auto-tool-choice|support tool use|does not support tools|support the provided .tool_choice"
)
_NO_VISION = (
    r"image input is not supported|(not|n't|no endpoints found that) support (images?|vision|multimodal)\b"
    r"(?![ /](format|type|url|gif|webp|png|jpeg))|is not a multimodal model|at most 0 image"
    r"|image_url is only supported by|data required for image input|unknown variant .image_url"
)
_BAD_KEY = r"invalid_api_key|api_key_invalid|api key not valid|(invalid|incorrect) api key|pass a valid api key"
_NO_MODEL = (
    r"model_not_found|(unknown|invalid|no such|not a valid) model\b|no endpoints found for"
    r"|no router for requested model|could not find (real modelid|suitable inference handler)"
    r"|\bmodels?\b[ :/]*(\S+ )?(is |was )?(not found|does not exist)"
)
_TOO_LARGE = r"request too large for"
_REGION = r"location is not supported|unsupported_country|not available in your (country|region)"
_DATA_POLICY = r"no endpoints [^.]{0,60}data policy"
_ONLY_RESPONSES = r"only (supported|available) (in|on|with|through) (the )?(/?v1/responses|responses api)"
_USE_RESPONSES = r"use (the )?(/?v1/responses|responses api)"
# The server gave up on what the model wrote: Groq's codes, then llama.cpp's and Ollama's words, which come with a 500.
_BROKEN_CODES = ("tool_use_failed", "output_parse_failed", "json_validate_failed")
_BROKEN_OUTPUT = {
    "output not in the expected format": r"(the )?model produced output that does not match|failed to parse input",
    "unparsable tool call": r"error parsing tool call",
    "token repeat limit": r"(prediction aborted, )?token repeat limit reached",
}
_WRONG_PATH = r"unexpected endpoint"
_STREAM = r"\bstream(ing|ed|_options)?\b"
_REFUSAL = r"support|cannot use|not (allowed|implemented|available|permitted)|disabled"
# A setting's flag, and the names that APIs have for it.
_SETTINGS = {
    "temperature": ("--temperature", "temperature"),
    "top_p": ("--top-p", "top_p"),
    "sampling_seed": ("--sampling-seed", "seed"),
    "reasoning_effort": ("--reasoning-effort", r"reasoning_effort|effort|think|thinking"),
    "max_tokens": ("--max-tokens", "max_tokens|max_completion_tokens|max_output_tokens"),
}
_UNWANTED = (
    r"unsupported|not support|n't support|unknown (name|field|param)|unrecogni[sz]ed|unexpected (keyword|field|param)"
    r"|deprecated|not (allowed|permitted)|extra_forbidden|\binvalid\b|only be|cannot (both )?be|\brange\b"
    r"|supports at most|maximum allowed|input should be|must be (between|one of|greater|strictly|in )"
)

# For errors under HTTP 200 that carry a name and no number.
_STATUS_BY_NAME = {
    "image": 400,
    "policy": 400,
    "invalid_prompt": 400,
    "rate_limit": 429,
    "too_many_requests": 429,
    "resource_exhausted": 429,
    "authentication": 401,
    "unauthenticated": 401,
    "payment_required": 402,
    "billing_error": 402,
    "permission": 403,
    "not_found": 404,
    "invalid_request": 400,
    "invalid_argument": 400,
    "badrequest": 400,
    "overloaded": 529,
}
_MAY_MEAN_NO_STREAMING = (400, 405, 415, 422, 501)


class _Complaint:
    """An error in any of the shapes that servers give it."""

    def __init__(self, document: Any, prompt: str) -> None:
        if isinstance(document, list) and document:
            document = document[0]
        self.error = error = field(document, "error") or document
        message = field(error, "message") or field(error, "detail") or error or ""
        self.message = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
        # OpenRouter keeps the words of the provider behind it here.
        if isinstance(raw := field(error, "metadata", "raw"), str):
            self.message += f" {raw}"
        self.details = items(field(error, "details"))
        codes = [field(error, name) for name in ("code", "status", "status_code", "type")]
        codes += [field(error, "metadata", "error_type"), field(error, "metadata", "limit_source")]
        codes += [field(error, "details", "error_code"), *(field(detail, "reason") for detail in self.details)]
        self.codes = [str(code).lower() for code in codes if isinstance(code, str | int)]
        self._prompt = prompt

    def says(self, pattern: str) -> bool:
        coded = re.search(pattern, " ".join(self.codes))
        return bool(coded) or says_itself(pattern, self.message[:_MAX_MESSAGE], self._prompt)

    def refuses(self, names: str) -> bool:
        """Whether it objects to a field of the request by one of these names."""
        if re.fullmatch(names, str(field(self.error, "param"))) and self.says("unsupported|unknown_parameter"):
            return True
        # The name and the objection are one phrase, since a question may well speak of temperature or seeds.
        name = rf"\b({names})\b"
        return self.says(rf"{name}.{{0,60}}?({_UNWANTED})|({_UNWANTED}).{{0,40}}?{name}")

    def place_of(self, names: str) -> int:
        """How early it names a field. What is refused comes first, and then the field that it clashes with."""
        if re.fullmatch(names, str(field(self.error, "param"))):
            return -1
        found = re.search(rf"\b({names})\b", self.message[:_MAX_MESSAGE].lower())
        return found.start() if found else _MAX_MESSAGE

    def embedded_status(self) -> int | None:
        numbers = (int(code) for code in self.codes if re.fullmatch(r"[45][0-9][0-9]", code))
        named = (status for code in self.codes for name, status in _STATUS_BY_NAME.items() if name in code)
        return next(numbers, None) or next(named, None)

    def spent_quota(self) -> bool:
        violations = (violation for detail in self.details for violation in items(field(detail, "violations")))
        return self.says(_QUOTA) or any("PerDay" in str(field(violation, "quotaId")) for violation in violations)


def error_document(body: bytes) -> Any:
    """The body as JSON where it is that, and otherwise as text."""
    try:
        return parse(body)
    except ValueError:
        return body.decode(errors="replace")


def broken_output(order: Ask, status: int, document: Any) -> str | None:
    """A finish reason, if the error says that the model's own output was at fault."""
    complaint = _Complaint(document, order.prompt)
    if code := next((code for code in _BROKEN_CODES if code in complaint.codes), None):
        return code
    # With a 4xx, the input that could not be parsed is the request.
    if any(re.fullmatch(r"[34][0-9][0-9]", code) for code in (str(status), *complaint.codes)):
        return None
    for reason, pattern in _BROKEN_OUTPUT.items():
        # Its opening words are the server's own, even if the question has them too.
        if re.match(pattern, complaint.message[:200].lower()) or complaint.says(pattern):
            return reason
    return None


class Diagnoser:
    """Makes one target's failures. None of them holds a key, and only `detail` may hold words of the question."""

    def __init__(self, target: Target, credentials: Credentials) -> None:
        self.redactor = Redactor(credentials)
        self.advice = Advice(target, credentials)
        self._sampling = target.sampling
        self._model_name = rf"(?<![\w/.-]){re.escape(target.model.lower())}(?![\w/-])"

    def failure(
        self, kind: FailureKind, cause: str, detail: str = "", advice: str = "", fault: StreamFault | None = None
    ) -> Failure:
        return Failure(kind, cause, self.redactor.detail(detail), advice, stream_fault=fault)

    def foreign(self, cause: str, detail: str) -> Failure:
        return self.failure("foreign", cause, detail, self.advice.foreign())

    def refusal(self, order: Ask, status: int, headers: Mapping[str, str], document: Any, now: float) -> Failure:
        """What an error status, or an error under a successful one, means. Header names are in lower case."""
        if 300 <= status < 400:
            advice = self.advice.redirect(self.redactor.address(headers.get("location", ""), order.prompt))
            return Failure("fatal", f"HTTP {status}: redirect", advice=advice)

        complaint = _Complaint(document, order.prompt)
        cause = f"HTTP {status}"
        embedded = status < 300
        if embedded:
            code = complaint.embedded_status()
            cause = f"error {code} in the reply" if code else "error in the reply"
            status = code or status
        wait = requested_wait(headers, complaint.error, now)
        if wait is None and status == 429:
            wait = wait_for_reset(headers, complaint.error, now)

        kind, reason, advice = self._explain(status, complaint, named_wait=wait is not None)
        flag = self._refused_flag(complaint, order) if status in (400, 422) and not reason else None
        if flag:
            kind, reason, advice = "fatal", f"{flag} refused", self.advice.setting_refused(flag)
        fault = None
        if order.stream and not reason and kind in ("rejected", "transient", "unavailable"):
            fault = _stream_fault(status, complaint)
        # An error page of a web server says nothing that the status does not.
        if advice and kind != "rejected" and complaint.message.strip()[:1] not in ("", "<"):
            advice += f' (The server said: "{self.redactor.quote(complaint.message, order.prompt)}")'
        return Failure(
            kind,
            f"{cause}: {reason}" if reason else cause,
            self.redactor.detail(complaint.message),
            advice,
            retry_after_s=wait if kind == "throttled" else None,
            stream_fault=fault,
            refuses_temperature=flag == "--temperature",
        )

    def _refused_flag(self, complaint: _Complaint, order: Ask) -> str | None:
        """The flag of a setting that was sent, and that the server will refuse with every question."""
        sent = [("--extra-body", re.escape(name.lower())) for name in json.loads(self._sampling.extra_body or "{}")]
        for setting, (flag, names) in _SETTINGS.items():
            omitted = getattr(self._sampling, setting) is None or (setting == "temperature" and order.omit_temperature)
            # Some models refuse an effort only beside tools, which leaves the other questions to be answered.
            with_tools = setting == "reasoning_effort" and re.search(r"\btool(s|_choice)\b", complaint.message)
            if not omitted and not with_tools:
                sent.append((flag, names))
        refused = [(flag, complaint.place_of(names)) for flag, names in sent if complaint.refuses(names)]
        return min(refused, key=itemgetter(1))[0] if refused else None

    def _explain(self, status: int, complaint: _Complaint, *, named_wait: bool) -> tuple[FailureKind, str, str]:
        """The kind, the reason where there is more to say than the status, and the advice."""
        if status == 401:
            return "fatal", "key refused", self.advice.bad_key()
        if status == 402 and named_wait:
            return "throttled", "", ""
        if status == 402 or complaint.spent_quota():
            return "fatal", "credit or quota spent", self.advice.quota_spent()
        if status in (413, 429) and complaint.says(_TOO_LARGE):
            return "rejected", "larger than the rate limit allows", self.advice.over_rate_limit()
        if status == 429:
            return "throttled", "", ""
        if complaint.says(_NO_VISION):
            return "rejected", "the model takes no images", self.advice.no_vision()
        if status < 500 and (explained := self._explain_unserved(complaint)):
            return explained
        if complaint.says(_OVERFLOW):
            return "rejected", "context overflow", ""
        if status < 500 and (complaint.says(_FILTER) or field(complaint.error, "metadata", "flagged_input")):
            return "rejected", "content filter", ""
        if complaint.says(_NO_TOOLS):
            return "rejected", "tools are not enabled on the server", ""
        if named_wait:
            return "throttled", "", ""
        if status in (502, 503, 529):
            return "unavailable", "", ""
        if status >= 500 or status in (408, 409, 425):
            return "transient", "", ""
        if complaint.says(_BAD_KEY):
            return "fatal", "key refused", self.advice.bad_key()
        if status == 403:
            return "fatal", "access refused", self.advice.forbidden()
        if status == 407:
            return "fatal", "proxy login needed", self.advice.proxy_login()
        if complaint.says(_NO_MODEL) or (status == 404 and self._names_model(complaint)):
            return "fatal", "unknown model", self.advice.unknown_model()
        if status == 404 or complaint.says(_WRONG_PATH):
            return "not_found", "no such path", self.advice.not_found()
        return "rejected" if status >= 400 else "transient", "", ""

    def _explain_unserved(self, complaint: _Complaint) -> tuple[FailureKind, str, str] | None:
        """The model exists, but not by this API, or not for this user."""
        if complaint.says(_USE_RESPONSES) and complaint.says(r"function tools|\btools? (are|is|with)\b"):
            return "rejected", RESPONSES_FOR_TOOLS, self.advice.needs_responses()
        if complaint.says(_ONLY_RESPONSES) or complaint.says(_USE_RESPONSES):
            return "fatal", RESPONSES_ONLY, self.advice.needs_responses()
        if complaint.says(_REGION):
            return "fatal", "region not served", self.advice.region()
        if complaint.says(_DATA_POLICY):
            return "fatal", "no host meets the data policy", self.advice.data_policy()
        return None

    def _names_model(self, complaint: _Complaint) -> bool:
        message = complaint.message[:_MAX_MESSAGE].lower()
        return isinstance(complaint.error, dict) and "model" in message and bool(re.search(self._model_name, message))


def _stream_fault(status: int, complaint: _Complaint) -> StreamFault | None:
    about_streaming = complaint.says(_STREAM) or field(complaint.error, "param") in ("stream", "stream_options")
    # A server fault such as "the stream broke" is no refusal to stream.
    if about_streaming and (400 <= status < 500 or status == 501 or complaint.says(_REFUSAL)):
        return "rejected"
    return "suspected" if status in _MAY_MEAN_NO_STREAMING else None
