import pytest

from tests.support.sessions import start_session

# Two single clicks at one spot, the second as soon as another request has slid under it.
CLICK_TWICE = """async (first) => {
  const { x, y } = first.getBoundingClientRect();
  const click = () => {
    const target = document.elementFromPoint(x + 5, y + 5);
    target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
    return target.closest("button")?.textContent;
  };
  const clicked = [click()];
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => first.isConnected || resolve());
    observer.observe(document.body, { childList: true, subtree: true });
  });
  while (document.querySelectorAll(".call").length > 1) await new Promise(requestAnimationFrame);
  return [...clicked, click()];
}"""


@pytest.mark.slow
def test_a_request_that_slides_under_the_pointer_is_not_allowed(tab, daemon, project):
    sessions = [start_session(daemon, project) for _ in range(2)]
    turns = [each.prompt("permit") for each in sessions]
    tab.go()
    allow = tab.page.locator(".question button.primary[aria-disabled=false]")
    allow.nth(1).wait_for()
    first, second = allow.first.evaluate(CLICK_TWICE)
    assert first == second

    tab.page.locator(".question button").last.click()
    answers = [each.wait(turn)["final_message"] for each, turn in zip(sessions, turns, strict=True)]
    assert sorted(answers) == ["allow", "deny"]
