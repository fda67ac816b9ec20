import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.base import AgentReport, ProviderFailure

ENDED = {"stopReason": "end_turn", "usage": None}
QUOTA = "You exceeded your current quota."


def failure(kind, code, message, **data):
    error = {"code": code, "message": message, "data": data}
    return HARNESSES[kind].failure(AgentReport(None, error, (), ""))


def statuses(*names):
    return [{"_meta": {"codex": {"threadStatus": {"type": name}}}} for name in names]


@pytest.mark.parametrize(
    ("kind", "code", "message", "data", "expected"),
    [
        ("claude", -32603, f"API Error: Request rejected (429) · {QUOTA}", {}, "quota"),
        ("claude", -32603, "Request rejected (429) · Rate limit reached.", {}, "transient"),
        ("claude", -32603, "Request rejected (429)", {"errorKind": "rate_limit"}, "other"),
        ("claude", -32603, "Something broke", {"errorKind": "server_error"}, "transient"),
        ("claude", -32603, "API Error: 400 Prompt is too long", {}, "other"),
        ("claude", -32603, "You've hit your monthly spend limit · resets 3pm", {}, "quota"),
        ("claude", -32603, "You're out of usage credits · resets Jan 2, 9am", {}, "quota"),
        ("claude", -32603, "Your org is out of usage · add funds to continue", {}, "quota"),
        ("claude", -32603, "No more", {"errorKind": "billing_error"}, "quota"),
        ("claude", -32603, "Limited · resets 3pm (UTC)", {"errorKind": "rate_limit"}, "quota"),
        ("claude", -32603, "API Error: 401 OAuth token has expired.", {}, "login"),
        ("claude", -32603, "OAuth token revoked · Please run /login", {}, "login"),
        ("codex", -32603, "Your access token could not be refreshed.", {}, "login"),
        ("claude", -32000, "Authentication required", {}, "login"),
        ("codex", -32603, "Internal error", {"codexErrorInfo": "usageLimitExceeded"}, "quota"),
        ("codex", -32603, "error sending request for url (https://a/oauth/token)", {}, "login"),
        ("codex", -32000, "Authentication required", {}, "login"),
        ("opencode", -32603, "Internal error: Invalid API key.", {}, "authentication"),
        ("opencode", -32603, "Internal error: Overloaded", {}, "transient"),
        ("opencode", -32603, f"Internal error: {QUOTA}", {}, "quota"),
        ("gemini", 429, "You have exhausted your daily quota on this model.", {}, "quota"),
        ("gemini", 429, f"{QUOTA} Limit: requests per minute.", {}, "transient"),
        ("gemini", 429, f"{QUOTA} Limit: RequestsPerDay. Retry in 9s.", {}, "quota"),
        ("gemini", 429, f"{QUOTA} Please retry in 9.5s.", {}, "other"),
        ("gemini", 429, "Rate limit reached.", {}, "transient"),
        ("gemini", 500, "Broken", {}, "transient"),
        ("gemini", 401, QUOTA, {}, "authentication"),
        ("kimi", -32000, "Error code: 403 You've reached your usage limit.", {}, "quota"),
        ("kimi", -32603, "Error code: 403", {}, "other"),
        ("acp", -32603, "could not open the 500 files", {}, "other"),
        ("shell", -32603, "the command exited with status 503", {}, "other"),
    ],
)
def test_an_error_is_classified(kind, code, message, data, expected):
    assert failure(kind, code, message, **data).kind == expected


@pytest.mark.parametrize(
    ("words", "expected", "status"),
    [
        ("exceeded retry limit, last status: 429 Too Many Requests", "transient", 429),
        ("unexpected status 529 <unknown status code>: Overloaded", "transient", 529),
        ("Selected model is at capacity.", "transient", None),
        ("unexpected status 404 Not Found", "other", 404),
    ],
)
def test_a_codex_success_can_be_a_failure(words, expected, status):
    info = [*statuses("active", "systemError"), {"title": "later"}]
    report = AgentReport(ENDED, None, info, f"I will fix the quota exceeded page.\n\n{words}\n\n")
    assert HARNESSES["codex"].failure(report) == ProviderFailure(expected, words, None, status)


def test_a_codex_turn_that_recovers_is_no_failure():
    report = AgentReport(ENDED, None, statuses("systemError", "active", "idle"), QUOTA)
    assert HARNESSES["codex"].failure(report) is None


def test_the_providers_own_words_are_kept():
    error = {"code": -32603, "message": "Internal error", "data": {"message": QUOTA}}
    assert HARNESSES["codex"].failure(AgentReport(None, error, (), "")).message == QUOTA
    body = '{"error": {"message": "Overloaded", "status": "UNAVAILABLE"}}'
    assert failure("gemini", 529, body) == ("transient", "Overloaded", "UNAVAILABLE", 529, None)


@pytest.mark.parametrize(
    ("message", "reset"),
    [
        ("You've hit your limit · resets 3pm (Europe/London)", "3pm (Europe/London)"),
        ("You’ve hit your usage limit. Try again at 3:45 PM.", "3:45 PM"),
        ("You’ve hit your usage limit. Try again in 2 days 3 hours.", "in 2 days 3 hours"),
        ("You’ve hit your usage limit. Try again later.", None),
    ],
)
def test_a_reset_time_is_quoted_and_never_invented(message, reset):
    found = failure("claude", -32603, message)
    assert (found.kind, found.reset_at) == ("quota", reset)


KEYS = st.sampled_from(
    [
        "code",
        "message",
        "data",
        "usage",
        "_meta",
        "inputTokens",
        "outputTokens",
        "totalTokens",
        "modelUsage",
        "costUsdTicks",
        "stopReason",
        "content",
        "text",
        "codex",
        "threadStatus",
        "type",
        "mjolnir.dev/usage-scope",
    ]
)
ANYTHING = st.recursive(
    st.sampled_from([None, True, -1, 0, 429, 10**30, 1.5, "", "turn", "[", "\ud83d"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@given(ANYTHING, ANYTHING)
def test_any_json_is_read_and_an_error_always_has_a_message(result, error):
    for harness in HARNESSES.values():
        report = AgentReport(result, error, [result], "")
        assert harness.is_notice(result) is False
        assert (harness.usage(report) or {}).get("scope") in (None, "turn", "unspecified")
        assert error is None or harness.failure(report).message


@pytest.mark.parametrize(
    ("credential", "kind"),
    [("account", "login"), ("none", "login"), ("api_key", "authentication")],
)
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_bare_demand_to_authenticate_is_judged_by_the_credential(agent, credential, kind):
    error = {"code": -32000, "message": "Authentication required"}
    report = AgentReport(None, error, [], "", credential=credential)
    assert HARNESSES[agent].failure(report).kind == kind
