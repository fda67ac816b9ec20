"""How decisive an agent sounds, from the hedging in its recent messages."""

import re

from attrs import frozen

from mjolnir.replies.phrases import fold

LOW = 50
# An older one has decayed to under a millionth of its weight.
MESSAGES_THAT_COUNT = 100

_PHRASES = {
    # It admits that it does not know.
    3.0: "not sure|not certain|not entirely sure|not quite sure|not confident|unsure|uncertain"
    "|i don't know|i do not know|no idea|can't tell|cannot tell|hard to say|hard to tell"
    "|i'm guessing|just a guess|i don't understand|i'm confused",
    # The task can be read in more than one way.
    2.5: "could mean|might mean|may mean|ambiguous|unclear|not clear|could be interpreted"
    "|could refer to|might refer to|open to interpretation",
    # It takes something back.
    2.0: "my mistake|i was wrong|i made a mistake|i misread|i misunderstood|scratch that"
    "|on second thought|let me reconsider|let me rethink|actually, wait|wait, actually"
    "|that didn't work|i apologize",
    # It lists options in place of choosing.
    1.5: "alternatively|another option|another approach|one option|another possibility"
    "|on the other hand|we could either|or we could|or maybe",
    1.0: "maybe|perhaps|possibly|probably|presumably|might|i think|i guess|i believe|i suspect"
    "|i assume|seems|seem to|appears to|hopefully|could be",
    # It asks the user, which is not doubt.
    0.0: "not sure if you want|not sure whether you want|if you're not sure|if you're unsure"
    "|if anything is unclear|you might want|you might prefer|maybe you'd like",
}
_WEIGHTS = {phrase: weight for weight, text in _PHRASES.items() for phrase in text.split("|")}
_HEDGE = re.compile(rf"\b(?:{'|'.join(sorted(_WEIGHTS, key=len, reverse=True))})\b")
_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*`", re.DOTALL)
_DECAY = 0.5 ** (1 / 5)


@frozen
class Confidence:
    weight: float = 0
    words: float = 0

    def after(self, message: str) -> "Confidence":
        words = fold(_NOT_PROSE.sub(" ", message)).split()
        if not words:
            return self
        text = " ".join(words)
        # Most messages have none, which plain searches show several times sooner.
        found = _HEDGE.findall(text) if any(map(text.__contains__, _WEIGHTS)) else []
        weight = sum(_WEIGHTS[phrase] for phrase in found)
        return Confidence(
            self.weight * _DECAY + min(weight, 0.1 * max(len(words), 30)),
            self.words * _DECAY + len(words),
        )

    @property
    def score(self) -> int | None:
        if not self.words:
            return None
        # Halves go up, which round() would not do.
        return max(0, int(100.5 - 2000 * self.weight / (self.words + 40)))
