"""Speculative decoding: read a draft in one pass, and keep as much of it as would have been drawn.

Each token is drawn just as without a draft, with the same random number. The draft only says which
logits to have ready, so it can change the time and never the text.
"""

from derail.decoding.batch import Batch
from derail.decoding.drafts import LONGEST_REPEAT, draft
from derail.decoding.request import Request

TOKENS_AT_ONCE = 512  # a larger pass is no cheaper for each token, and its logits fill the memory
MOST_PADDED = 0.25  # of the rows: padding costs as much to read as a draft, and gives nothing
WORTH_A_PASS = 3  # accepted tokens: on a CPU, reading a draft costs up to so many more plain steps
CAUTION = 3  # after a draft that was not worth it, a repeat must be so many tokens longer


class DraftingBatch(Batch):
    """A batch whose step can give each request many tokens."""

    def write(self) -> None:
        drafts = self.drafts()
        if not any(drafts):
            super().write()
            return
        width, given = 1 + max(map(len, drafts)), []
        for request, guesses in zip(self.running, drafts, strict=True):
            request.draft = guesses
            given.append(
                [request.ids[-1], *guesses] + [self.lm.eos_id] * (width - 1 - len(guesses))
            )
        logits = self.lm.read(self.cache, given)  # (B, width, V)

        accepted = [0] * len(self.running)
        rows = list(range(len(self.running)))  # those whose drafts have been right so far
        while rows:
            self.extend([self.running[row] for row in rows], logits[rows, accepted[rows[0]]])
            rows = [row for row in rows if as_drafted(self.running[row])]
            for row in rows:
                accepted[row] += 1
        padding = [width - 1 - len(guesses) for guesses in drafts]
        self.forget([len(g) - count for g, count in zip(drafts, accepted, strict=True)], padding)

        for request, guesses, count in zip(self.running, drafts, accepted, strict=True):
            if count < min(WORTH_A_PASS, len(guesses)):  # as in a list whose lines start alike
                request.shortest_repeat = min(request.shortest_repeat + CAUTION, LONGEST_REPEAT)

    def forget(self, rejected: list[int], padding: list[int]) -> None:
        """The cache has read tokens that are not in the text, and must lose every trace of them."""
        self.lm.rewind(self.cache, [a + b for a, b in zip(rejected, padding, strict=True)])

    def drafts(self) -> list[list[int]]:
        """One for each request, cut to a length that most of them reach. Or none at all."""
        room, spare = self.room(), int(MOST_PADDED * len(self.running))
        found = []
        for request in self.running:
            found.append(draft(request.window, request.shortest_repeat)[:room] if room else [])
            if found.count([]) > spare:
                return []
        length = sorted(map(len, found))[spare]
        return [guesses[:length] for guesses in found]

    def room(self) -> int:
        """The longest draft that takes no request past its last token, or past the context."""
        if not self.lm.rewinds:
            return 0
        return min(
            max(TOKENS_AT_ONCE // len(self.running) - 1, 0),
            *(request.max_tokens - len(request.tokens) - 1 for request in self.running),
            *(self.lm.context_length - request.cached for request in self.running),
        )


def as_drafted(request: Request) -> bool:
    """Whether the token just drawn is the next of its draft. If not, the rest is thrown away."""
    right = not request.finish_reason and request.draft[:1] == request.ids[-1:]
    request.draft = request.draft[1:] if right else []
    return right
